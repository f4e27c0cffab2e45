//! What the rules of a subtarget say about sinking.

use crate::ir::InstId;
use crate::lang::eval::NoFacts;
use crate::lang::{Check, Entity, Event, Expr, ExprKind, SINKING_DEFINITIONS, Value, VarId};
use crate::machine::{Code, Match, Model, Scope, Subject};
use crate::source::Symbol;

/// The variable of a `sink` check that stands for the new place.
const PLACE: VarId = VarId::from_raw_unchecked(2);

pub struct Sinking<'r> {
    /// The checks that ask only about the instruction, and then those that ask where it goes.
    pub(super) checks: [Vec<Check>; 2],
    /// `def jump()`: the unconditional branch. Without one, no edge is split.
    pub(super) jump: Option<Symbol>,
    /// `def opposite_branches()`: pairs of opcodes that branch on opposite conditions.
    opposites: Vec<[Symbol; 2]>,
    /// `ops Cheap`
    cheap: &'r [Value],
    /// A call of `def in_prologue($inst)`.
    in_prologue: Option<Expr>,
}

impl<'r> Sinking<'r> {
    pub fn new(model: &Model<'r>) -> Sinking<'r> {
        let [jump, opposite_branches, in_prologue] = SINKING_DEFINITIONS;
        let value = |name| model.evaluator().value(&call(model, name, 0)?, &NoFacts);
        let text = |value: &Value| if let Value::Text(text) = value { Some(*text) } else { None };
        let pair = |value: &Value| match value {
            Value::List(pair) if pair.len() == 2 => Some([text(&pair[0])?, text(&pair[1])?]),
            _ => None,
        };
        let opposites = match value(opposite_branches) {
            Some(Value::List(pairs)) => pairs.iter().filter_map(pair).collect(),
            _ => Vec::new(),
        };
        let checks = model.specialised_checks(Event::Sink, &NoFacts);
        Sinking {
            checks: <(_, _)>::into(checks.into_iter().partition(|check| !asks_about_place(check))),
            jump: value(jump).as_ref().and_then(text),
            opposites,
            cheap: model.set("Cheap").unwrap_or_default(),
            in_prologue: call(model, in_prologue, 1),
        }
    }

    /// With no checks nothing is known to be legal, so nothing sinks.
    pub fn is_possible(&self) -> bool {
        self.checks.iter().any(|checks| !checks.is_empty())
    }

    pub(super) fn opposite(&self, branch: Symbol) -> Option<Symbol> {
        self.opposites
            .iter()
            .find_map(|pair| Some(pair[1 - pair.iter().position(|it| *it == branch)?]))
    }

    /// Whether it is a branch that may be added, dropped or reversed when an edge is split.
    pub(super) fn is_plain_branch(&self, code: &Code, inst: InstId) -> bool {
        let opcode = code.function.insts[inst].opcode;
        self.jump == Some(opcode) || self.opposite(opcode).is_some()
    }

    pub(super) fn is_cheap(&self, code: &Code, inst: InstId) -> bool {
        code.model.is_in(code.opcode(inst), self.cheap)
    }

    pub(super) fn can_be_in_prologue(&self, scope: &Scope, inst: InstId) -> bool {
        let holds = |test| Match::new(scope, &[Subject::Inst(inst).into()]).holds(test);
        self.in_prologue.as_ref().is_some_and(holds)
    }
}

/// A call of the definition with this name and arity, on the first variables.
fn call(model: &Model, name: &str, arity: usize) -> Option<Expr> {
    let declared = model.rules.names.get(name.into(), model.subtarget.target)?;
    let Entity::Definition(id) = declared.entity else { return None };
    let at = |kind| Expr { kind, span: declared.span };
    let arguments = (0..arity).map(|index| at(ExprKind::Variable(VarId::new(index))));
    (model.rules.definitions[id].arity == arity)
        .then(|| at(ExprKind::Call(id, arguments.collect())))
}

fn asks_about_place(check: &Check) -> bool {
    let mut parts = check.forbids.iter().flat_map(|forbid| &forbid.guards).flat_map(Expr::walk);
    parts.any(|part| matches!(part.kind, ExprKind::Variable(PLACE)))
}
