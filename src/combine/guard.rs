//! Answers what guards and computed constants ask about the program.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::catalog::Conditions;
use super::egraph::{Application, Body, Edge, Nature, Tables};
use super::import::Imported;
use super::program::Program;
use super::rewrite::Rewrite;
use super::saturate::Slot;
use crate::float::{DenormalSet, Flags};
use crate::ir::{Constant, Graph, OpId, Type};
use crate::lang::eval::Facts;
use crate::lang::{Expr, Number, Query, Value, VarId};
use crate::source::Symbol;

/// The function that is being saturated.
pub struct Input<'a> {
    pub program: &'a Program<'a>,
    pub graph: &'a Graph,
    pub imported: Imported,
    /// Whether to count what each rule does.
    pub counts: bool,
    /// The users that each edge has in the input. Few rules ask.
    users: OnceCell<FxHashMap<Edge, Vec<Value>>>,
}

/// The subject that stands for a user outside the graph.
const OUTSIDE: u32 = u32::MAX;

impl<'a> Input<'a> {
    pub fn new(program: &'a Program<'a>, graph: &'a Graph, counts: bool) -> Input<'a> {
        Input { program, graph, imported: Imported::default(), counts, users: OnceCell::new() }
    }

    fn users(&self, edge: Edge) -> Option<&Vec<Value>> {
        let Imported { edges, reads, .. } = &self.imported;
        let find = || {
            let mut users: FxHashMap<Edge, Vec<Value>> = FxHashMap::default();
            let inside =
                self.graph.values.iter().zip(edges).flat_map(|(user, edge)| {
                    user.def.operands().map(|operand| (operand, edge.raw()))
                });
            for (value, user) in inside.chain(reads.iter().map(|read| (read.value, OUTSIDE))) {
                users.entry(edges[value]).or_default().push(Value::Subject(user));
            }
            users
        };
        self.users.get_or_init(find).get(&edge)
    }
}

/// Answers a query that needs no more than the function's conditions and a subject's type.
pub fn by_type(
    conditions: &Conditions,
    query: Query,
    arguments: &[Value],
    ty: impl Fn(u32) -> Option<Type>,
) -> Option<Value> {
    Some(match (query, arguments) {
        (Query::Type, &[Value::Subject(subject)]) => Value::Type(ty(subject)?),
        (Query::FlushesDenormals, &[Value::Subject(subject)]) => {
            Value::Bool(conditions.denormals(ty(subject)?.format()?) == DenormalSet::PRESERVE_SIGN)
        }
        (Query::FunctionFlag, [Value::Text(flag)]) => {
            Value::Bool(conditions.env.flags.contains(Flags::from_word(flag.as_str())?))
        }
        (Query::Dialect, []) => Value::Text(Symbol::from(conditions.dialect.to_string())),
        (Query::Phase, [Value::Text(phase)]) if phase.as_str() == "legalized" => {
            Value::Bool(conditions.legalized)
        }
        // `nsz` matches only where the result is free, and the e-graph runs all other phases at once.
        (Query::NszFreesResult | Query::Phase, _) => Value::Bool(true),
        _ => return None,
    })
}

pub fn class_name(class: Option<Symbol>) -> Value {
    Value::Text(class.unwrap_or_else(|| "".into()))
}

struct Types<'a> {
    conditions: &'a Conditions,
    rewrite: &'a Rewrite<'a>,
    types: &'a [Type],
}

impl Facts for Types<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(self.rewrite.variables[variable].0 as u32))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        by_type(self.conditions, query, arguments, |register| {
            self.types.get(register as usize).copied()
        })
    }
}

/// Whether a rewrite's guard holds at a root with these types: the result's, then the operands'.
/// There is no answer if it depends on more than that.
pub fn decide_by_types(
    program: &Program,
    conditions: &Conditions,
    rewrite: &Rewrite,
    types: &[Type],
) -> Option<bool> {
    let Some(guard) = &rewrite.rule.guard else { return Some(true) };
    Some(
        program.evaluator().value(guard, &Types { conditions, rewrite, types })?
            == Value::Bool(true),
    )
}

/// The variables of a match. A subject is an edge.
pub struct Bound<'a> {
    pub tables: &'a Tables,
    pub input: &'a Input<'a>,
    pub rewrite: &'a Rewrite<'a>,
    pub slots: &'a [Slot],
}

impl Bound<'_> {
    pub fn holds(&self, guard: &Expr) -> bool {
        self.input.program.evaluator().holds(guard, self)
    }

    pub fn constant(&self, expr: &Expr, ty: Type) -> Option<Constant> {
        self.input.program.evaluator().constant(expr, ty, self)
    }

    /// Whether the operator computes an edge in the input, or in the rule that made its class. A
    /// negation is also computed by whatever the sign rules make of it.
    fn is_defined_by(&self, edge: Edge, op: OpId) -> bool {
        let catalog = &self.tables.catalog;
        match self.tables.first_body(edge.class()) {
            _ if self.tables.literal(edge).is_some() => false,
            _ if edge.negated() && Some(op) == self.input.program.negation => true,
            Some(Body::Apply(Application { kind, .. }) | Body::Phi(kind, _)) if edge.negated() => {
                catalog
                    .orbit(kind)
                    .variants
                    .iter()
                    .any(|variant| variant.negated && variant.op == op)
            }
            Some(Body::Apply(Application { kind, .. }) | Body::Phi(kind, _)) => {
                catalog[kind].op == op
            }
            _ => false,
        }
    }
}

impl Facts for Bound<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        let (register, negated) = self.rewrite.variables[variable];
        Some(Value::Subject(self.slots[register].edge.negate_if(negated).raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let class = |subject: u32| self.tables.classes.get(Edge::from_raw(subject).class());
        let general = || {
            by_type(&self.tables.catalog.conditions, query, arguments, |subject| {
                Some(class(subject)?.ty)
            })
        };
        let Some(&Value::Subject(subject)) = arguments.first() else { return general() };
        let edge = Edge::from_raw(subject);
        let Some(class) = class(subject) else {
            return (query == Query::DefinedBy).then_some(Value::Bool(false));
        };
        Some(match query {
            Query::Literal => {
                let (ty, constant) = self.tables.catalog.literal(self.tables.literal(edge)?);
                Value::Constant(ty, constant.clone())
            }
            Query::IsLiteral => Value::Bool(matches!(class.nature, Nature::Literal(_))),
            Query::IsConstant => {
                Value::Bool(matches!(class.nature, Nature::Literal(_) | Nature::Symbolic))
            }
            // An edge that the input lacks is as shared as its negation is.
            Query::Uses => {
                Value::Number(Number::Int(match class.uses[usize::from(edge.negated())] {
                    0 => class.readers.max(1).into(),
                    uses => uses.into(),
                }))
            }
            Query::Users => Value::List(self.input.users(edge)?.as_slice().into()),
            Query::DefinedBy => {
                let Value::List(ops) = arguments.get(1)? else { return None };
                Value::Bool(
                    ops.iter()
                        .any(|op| matches!(*op, Value::Op(op) if self.is_defined_by(edge, op))),
                )
            }
            Query::Class => class_name(class.setting.class),
            Query::Same => Value::Bool(arguments[0] == *arguments.get(1)?),
            _ => return general(),
        })
    }
}
