//! Finds the matches of a rule, and answers its guard's questions from the graph.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use index_vec::IndexVec;
use rustc_hash::FxHasher;

use super::values::Values;
use crate::float::{DenormalMode, DenormalSet, Env, Flags, NszReading};
use crate::ir::{Constant, Def, Dialect, OpId, Type, ValueId};
use crate::lang::eval::{Evaluator, Facts};
use crate::lang::{
    Binds, DefinitionId, Number, Pattern, PatternKind, Query, Rule, RuleId, RuleSet, Shape, Value,
    VarId,
};
use crate::source::{Span, Symbol};

/// What each opaque predicate is taken to answer, about any value. One not listed has no answer.
pub type Assumptions = Vec<(DefinitionId, Value)>;

/// The subject that stands for a user outside the graph.
const OUTSIDE: u32 = u32::MAX;

/// The facts, other than the subtarget, that no rule can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Circumstances {
    pub env: Env,
    pub dialect: Dialect,
    pub nsz: NszReading,
    pub phase: Option<Symbol>,
}

impl Circumstances {
    /// Answers a question about the function, or about a subject of type `ty`.
    pub fn answer(&self, query: Query, arguments: &[Value], ty: Option<Type>) -> Option<Value> {
        Some(Value::Bool(match (query, arguments) {
            (Query::Type, _) => return ty.map(Value::Type),
            (Query::Dialect, _) => return Some(Value::Text(self.dialect.to_string().into())),
            (Query::Phase, [Value::Text(name)]) => self.phase == Some(*name),
            (Query::FunctionFlag, [Value::Text(name)]) => {
                self.env.flags.contains(Flags::from_word(name.as_str())?)
            }
            (Query::NszFreesResult, _) => self.nsz == NszReading::Result,
            (Query::FlushesDenormals, _) => ty?.format().is_some_and(|format| {
                let modes = self.env.denormals(format);
                [modes.input, modes.output] == [DenormalMode::PreserveSign; 2]
            }),
            _ => return None,
        }))
    }

    /// Whether the rule holds for a value of this type, on hardware with these denormal modes.
    pub fn allow(&self, rule: &Rule, ty: Type, hardware: DenormalSet) -> bool {
        ty.format().is_none_or(|format| {
            let modes = self.env.denormals(format);
            let possible = modes.input.possible(hardware) | modes.output.possible(hardware);
            !self.env.strict && rule.denormals.unwrap_or(DenormalSet::IEEE).contains(possible)
        })
    }
}

#[derive(Clone)]
pub struct Match {
    pub rule: RuleId,
    /// What the applications of the left side matched, the root first.
    pub instructions: Vec<ValueId>,
    variables: IndexVec<VarId, Option<ValueId>>,
    types: Vec<(Shape, Type)>,
    /// The value of each literal and computed constant of the results, in order.
    pub constants: Vec<Constant>,
    /// A hash of the constants and use counts that the rule asked for.
    pub observed: u64,
}

impl Match {
    pub fn value(&self, variable: VarId) -> ValueId {
        self.variables[variable].expect("the left side binds every variable")
    }

    pub fn ty(&self, shape: Shape) -> Type {
        self.types
            .iter()
            .find(|(own, _)| *own == shape)
            .expect("every shape of the rule has a type")
            .1
    }
}

pub struct Matcher<'a> {
    pub evaluator: Evaluator<'a>,
    pub circumstances: &'a Circumstances,
    pub assumptions: &'a Assumptions,
    pub values: &'a Values,
}

impl<'a> Matcher<'a> {
    /// The first match at `root` whose guard holds, after passing over `skip` of them.
    pub fn find(
        &self,
        id: RuleId,
        root: ValueId,
        skip: &mut usize,
        refusal: &mut Option<(RuleId, Span)>,
    ) -> Option<Match> {
        let rule = &self.evaluator.rules.rules[id];
        if self.values.uses(root) == 0
            || self.values.graph.values[root].def.op() != Some(rule.left.application()?.op)
        {
            return None;
        }
        let variables = rule.variables.iter().map(|_| None).collect();
        let empty = Match {
            rule: id,
            instructions: Vec::new(),
            variables,
            types: Vec::new(),
            constants: Vec::new(),
            observed: 0,
        };
        let mut choices = vec![(empty, vec![(&rule.left, root)])];
        while let Some((mut found, mut pending)) = choices.pop() {
            let fits = std::iter::from_fn(|| {
                let (pattern, value) = pending.pop()?;
                Some(self.advance(pattern, value, &mut found, &mut pending, &mut choices))
            })
            .all(|fits| fits);
            if fits && self.complete(rule, &mut found, refusal).is_some() {
                match skip.checked_sub(1) {
                    Some(fewer) => *skip = fewer,
                    None => return Some(found),
                }
            }
        }
        None
    }

    /// Matches one node of a pattern. The commuted way to go on is left in `choices`.
    fn advance(
        &self,
        pattern: &'a Pattern,
        id: ValueId,
        found: &mut Match,
        pending: &mut Goals<'a>,
        choices: &mut Vec<(Match, Goals<'a>)>,
    ) -> bool {
        let values = &self.values.graph.values;
        let value = &values[id];
        found.types.push((pattern.shape, value.ty));
        let mut bind = |variable: VarId| *found.variables[variable].get_or_insert(id) == id;
        match (&pattern.kind, &value.def) {
            (PatternKind::Variable(variable, Binds::Anything), _)
            | (PatternKind::Variable(variable, _), Def::Constant(_))
            | (PatternKind::Variable(variable, Binds::Constant), Def::Symbolic) => bind(*variable),
            (PatternKind::Literal(number), Def::Constant(Constant::Splat(lane))) => {
                number.at(value.ty.element) == Some(*lane)
            }
            (PatternKind::Apply(wanted), Def::Apply(op, operands)) if wanted.op == *op => {
                let root = found.instructions.first().map_or(value, |&root| &values[root]);
                let fits = (value.flags | self.circumstances.env.flags).contains(wanted.flags)
                    && [0, root.setting.state].contains(&value.setting.state)
                    && wanted.name.is_none_or(bind);
                found.instructions.push(id);
                let goals =
                    |operands: &[ValueId]| wanted.operands.iter().zip(operands.to_vec()).rev();
                if let Some((a, b)) = self.evaluator.rules.ops[*op].commutes.filter(|_| fits) {
                    let mut swapped = operands.clone();
                    swapped.swap(a, b);
                    choices.push((
                        found.clone(),
                        pending.iter().copied().chain(goals(&swapped)).collect(),
                    ));
                }
                pending.extend(goals(operands));
                fits
            }
            _ => false,
        }
    }

    /// Checks the types and the guard, and works out the types and constants of the results.
    fn complete(
        &self,
        rule: &Rule,
        found: &mut Match,
        refusal: &mut Option<(RuleId, Span)>,
    ) -> Option<()> {
        let Evaluator { rules, subtarget } = self.evaluator;
        let results = || rule.results().flat_map(Pattern::walk);
        let mut instance = rule.generics.instance();
        found.types.iter().all(|&(shape, ty)| instance.bind(shape, ty)).then_some(())?;
        for pattern in results() {
            found.types.push((pattern.shape, instance.ty(pattern.shape)?));
        }
        let hardware =
            subtarget.target.map_or(DenormalSet::all(), |target| rules.targets[target].denormals);
        let allowed =
            found.types.iter().all(|&(_, ty)| self.circumstances.allow(rule, ty, hardware));
        (allowed && results().all(|pattern| can_write(rules, pattern, self.circumstances.dialect)))
            .then_some(())?;

        let facts = Answers { matcher: self, found, observed: RefCell::default() };
        let mut parts = rule.guard.iter().flat_map(super::conjuncts);
        if let Some(failed) = parts.find(|part| !self.evaluator.holds(part, &facts)) {
            *refusal = Some((found.rule, failed.span));
            return None;
        }
        let constants = results().filter_map(|pattern: &Pattern| match &pattern.kind {
            PatternKind::Literal(number) => {
                Some(number.at(found.ty(pattern.shape).element).map(Constant::Splat))
            }
            PatternKind::Computed(expr) => {
                Some(self.evaluator.constant(expr, found.ty(pattern.shape), &facts))
            }
            _ => None,
        });
        let constants = constants.collect::<Option<Vec<_>>>()?;
        found.observed = facts.observed.into_inner().finish();
        found.constants = constants;
        Some(())
    }
}

/// Parts of a pattern, each with the value that it must match.
type Goals<'a> = Vec<(&'a Pattern, ValueId)>;

fn can_write(rules: &RuleSet, pattern: &Pattern, dialect: Dialect) -> bool {
    let spelled = |op: OpId| rules.ops[op].spellings.iter().any(|(own, _)| *own == dialect);
    dialect == Dialect::Expr || pattern.application().is_none_or(|it| spelled(it.op))
}

struct Answers<'a> {
    matcher: &'a Matcher<'a>,
    found: &'a Match,
    observed: RefCell<FxHasher>,
}

impl Answers<'_> {
    fn observe<T: Hash>(&self, fact: T) -> T {
        fact.hash(&mut *self.observed.borrow_mut());
        fact
    }
}

impl Facts for Answers<'_> {
    fn variable(&self, variable: VarId) -> Option<Value> {
        Some(Value::Subject(self.found.variables[variable]?.raw()))
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        let Matcher { values, circumstances, .. } = self.matcher;
        let id = match arguments.first() {
            Some(Value::Subject(OUTSIDE)) => {
                return matches!(query, Query::DefinedBy | Query::IsConstant | Query::IsLiteral)
                    .then_some(Value::Bool(false));
            }
            Some(&Value::Subject(id)) => ValueId::from_raw(id),
            _ => return circumstances.answer(query, arguments, None),
        };
        let value = &values.graph.values[id];
        Some(match (query, &value.def, &arguments[1..]) {
            (Query::Literal, Def::Constant(constant), _) => {
                Value::Constant(value.ty, self.observe(constant).clone())
            }
            (Query::IsLiteral, def, _) => Value::Bool(matches!(def, Def::Constant(_))),
            (Query::IsConstant, def, _) => {
                Value::Bool(matches!(def, Def::Constant(_) | Def::Symbolic))
            }
            (Query::DefinedBy, def, [Value::List(ops)]) => {
                Value::Bool(def.op().is_some_and(|op| ops.contains(&Value::Op(op))))
            }
            (Query::Uses, ..) => Value::Number(Number::Int(self.observe(values.uses(id)).into())),
            (Query::Users, ..) => {
                self.observe(values.uses(id));
                Value::List(
                    values
                        .users(id)
                        .map(|user| Value::Subject(user.map_or(OUTSIDE, ValueId::raw)))
                        .collect(),
                )
            }
            (Query::Class, ..) => Value::Text(value.setting.class.unwrap_or_else(|| "".into())),
            _ => return circumstances.answer(query, arguments, Some(value.ty)),
        })
    }

    fn opaque(&self, definition: DefinitionId, _: &[Value]) -> Option<Value> {
        self.matcher
            .assumptions
            .iter()
            .find(|(own, _)| *own == definition)
            .map(|(_, value)| value.clone())
    }
}
