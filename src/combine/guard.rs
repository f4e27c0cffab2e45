//! Answers what guards, computed constants and prices ask about the program.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::catalog::{Catalog, Conditions, Kind};
use super::cost::{Cost, Source, Supplies};
use super::egraph::{Body, Edge, Nature, Tables};
use super::import::Imported;
use super::program::Program;
use super::rewrite::Rewrite;
use super::saturate::Slot;
use crate::float::{DenormalSet, Flags};
use crate::ir::{Constant, Graph, OpId, Type};
use crate::lang::eval::Facts;
use crate::lang::{CostRule, Expr, Number, Pattern, PatternKind, Query, Value, VarId};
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
fn by_type(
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

fn is_one_of(op: Option<OpId>, ops: &Value) -> Value {
    Value::Bool(matches!((op, ops), (Some(op), Value::List(ops)) if ops.contains(&Value::Op(op))))
}

fn class_name(class: Option<Symbol>) -> Value {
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

    /// The operator that computes an edge in the input, or in the rule that made its class.
    fn op(&self, edge: Edge) -> Option<OpId> {
        match self.tables.first_body(edge.class()) {
            _ if self.tables.literal(edge).is_some() => None,
            _ if edge.negated() => self.input.program.negation,
            Some(Body::Apply(super::egraph::Application { kind, .. }) | Body::Phi(kind, _)) => {
                Some(self.tables.catalog[kind].op)
            }
            _ => None,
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
            Query::DefinedBy => is_one_of(self.op(edge), arguments.get(1)?),
            Query::Class => class_name(class.setting.class),
            Query::Same => Value::Bool(arguments[0] == *arguments.get(1)?),
            _ => return general(),
        })
    }
}

/// An instruction whose price is wanted. A subject is the position of an operand, or [`RESULT`].
pub struct Priced<'a> {
    pub program: &'a Program<'a>,
    pub catalog: &'a Catalog,
    pub kind: &'a Kind,
    pub grants: Flags,
    pub supplies: &'a Supplies,
}

const RESULT: u32 = u32::MAX;

struct PricedBy<'a> {
    priced: &'a Priced<'a>,
    root: &'a crate::lang::Application,
}

impl Priced<'_> {
    /// The price by a rule, if the instruction has its types and flags and its guard holds.
    pub fn price(&self, rule: &CostRule) -> Option<Cost> {
        let root = rule.pattern.application()?;
        let shapes =
            std::iter::once(&rule.pattern).chain(&root.operands).map(|pattern| pattern.shape);
        let types = std::iter::once(self.kind.ty).chain(self.kind.operand_types);
        let (facts, evaluator) = (PricedBy { priced: self, root }, self.program.evaluator());
        let mut instance = rule.generics.instance();
        let applies = self.grants.contains(root.flags)
            && shapes.zip(types).all(|(shape, ty)| instance.bind(shape, ty))
            && rule.guard.as_ref().is_none_or(|guard| evaluator.holds(guard, &facts));
        let amount = |value: &Value| match *value {
            Value::Number(Number::Int(amount)) => {
                Some(u64::try_from(amount).ok()?.min(Cost::ILLEGAL.instructions - 1))
            }
            _ => None,
        };
        match &evaluator.value(applies.then_some(&rule.price)?, &facts)? {
            Value::List(parts) if parts.is_empty() => Some(Cost::ILLEGAL),
            Value::List(parts) => {
                Some(Cost { instructions: amount(&parts[0])?, bytes: amount(parts.get(1)?)? })
            }
            count => amount(count)
                .map(|count| Cost { instructions: count, bytes: Cost::DEFAULT.bytes * count }),
        }
    }
}

impl Facts for PricedBy<'_> {
    /// A variable inside an operand stands for that operand.
    fn variable(&self, variable: VarId) -> Option<Value> {
        let binds = |pattern: &Pattern| match &pattern.kind {
            PatternKind::Variable(bound, _) => *bound == variable,
            PatternKind::Apply(application) => application.name == Some(variable),
            _ => false,
        };
        let position = self.root.operands.iter().position(|operand| operand.walk().any(binds));
        Some(Value::Subject(position.map_or(RESULT, |position| position as u32)))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let Priced { catalog, kind, supplies, .. } = self.priced;
        let ty = |subject: u32| {
            Some(kind.operand_types.get(subject as usize).copied().unwrap_or(kind.ty))
        };
        let supply = |index: usize| {
            if let Value::Subject(subject) = *arguments.get(index)? {
                supplies.get(subject as usize)
            } else {
                None
            }
        };
        let source = || supply(0).map_or(Source::Register, |supply| supply.source);
        Some(match (query, source()) {
            (Query::Literal, Source::Literal(literal)) => {
                let (ty, constant) = catalog.literal(literal);
                Value::Constant(ty, constant.clone())
            }
            (Query::IsLiteral, source) => Value::Bool(matches!(source, Source::Literal(_))),
            (Query::IsConstant, source) => {
                Value::Bool(matches!(source, Source::Literal(_) | Source::Symbolic))
            }
            (Query::Modified, source) => {
                Value::Bool(supply(0)?.negated || matches!(source, Source::Producer(_)))
            }
            (Query::Dies, _) => Value::Bool(supply(0)?.dies),
            (Query::Class, _) => class_name(supply(0).map_or(kind.class, |supply| supply.class)),
            (Query::Same, Source::Literal(_)) => Value::Bool(source() == supply(1)?.source),
            (Query::Same, _) => Value::Bool(supply(0)?.identity == supply(1)?.identity),
            _ => return by_type(&catalog.conditions, query, arguments, ty),
        })
    }
}
