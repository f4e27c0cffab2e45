//! Runs the `pair` checks on two halves.

use std::cell::RefCell;

use itertools::Itertools;
use smallvec::SmallVec;

use super::table::{Half, Pairing, Source};
use crate::ir::OperandKind;
use crate::lang::eval::Facts;
use crate::lang::{Check, Event, MachineQuery, Number, PairQuery, Query, Value, VarId};
use crate::machine::{Code, Finding, Match, Model, Observer, Scope, Subject};
use crate::source::{Span, Symbol};

/// X and Y, in a kind of subject that [`Scope`] leaves free.
const HALVES: [Value; 2] = [Value::Subject(3), Value::Subject(3 + Subject::KINDS)];

/// The checks that can fail in an encoding, with all that is known of it worked out.
pub(super) fn checks_for(model: &Model, encoding: Symbol) -> Vec<Check> {
    struct Known(Symbol);

    impl Facts for Known {
        fn variable(&self, variable: VarId) -> Option<Value> {
            HALVES.get(variable.index()).cloned()
        }

        fn query(&self, query: Query, _: &[Value]) -> Option<Value> {
            (query == Query::Pair(PairQuery::Encoding)).then_some(Value::Text(self.0))
        }
    }

    model.specialised_checks(Event::Pair, &Known(encoding))
}

/// Judges pairs in one function.
pub(super) struct Judge<'a> {
    pub code: &'a Code<'a>,
    pub pairing: &'a Pairing<'a>,
    scope: Scope<'a>,
    /// The highest register that the function names, in each file that was asked about.
    highest: RefCell<Vec<(Symbol, Option<u32>)>>,
}

impl<'a> Judge<'a> {
    pub fn new(code: &'a Code<'a>, pairing: &'a Pairing<'a>) -> Judge<'a> {
        Judge { code, pairing, scope: Scope::new(code), highest: RefCell::default() }
    }

    fn checks(&self, [x, _]: [Half; 2]) -> &'a [Check] {
        &self.pairing.encodings[x.form.encoding].checks
    }

    /// Whether no check objects, not even with a warning.
    pub fn allows(&self, halves: [Half; 2]) -> bool {
        let pair = Pair { judge: self, halves };
        self.checks(halves).iter().all(|check| Match::of(check, &pair, &HALVES).is_none())
    }

    pub fn findings(&self, halves: [Half; 2]) -> Vec<Finding> {
        let pair = Pair { judge: self, halves };
        let finding = |check| Some(Match::of(check, &pair, &HALVES)?.finding(check));
        self.checks(halves).iter().filter_map(finding).collect()
    }

    /// Debug instructions and live-in lists do not count, since they make the wave no larger.
    fn highest_register(&self, prefix: Symbol) -> Option<u32> {
        let mut known = self.highest.borrow_mut();
        if let Some(&(_, highest)) = known.iter().find(|(file, _)| *file == prefix) {
            return highest;
        }
        let (code, files) = (self.code, &self.code.model.registers().files);
        let insts = code.function.insts.indices().filter(|&inst| !code.is_debug(inst));
        let registers = insts
            .flat_map(|inst| code.function.operands_of(inst))
            .filter_map(|it| code.physical(it));
        let in_file = registers
            .filter(|it| it.file.is_some_and(|file| files[files[file].base].prefix == prefix));
        let highest = in_file.map(|register| register.indices.end - 1).max();
        known.push((prefix, highest));
        highest
    }
}

struct Pair<'a> {
    judge: &'a Judge<'a>,
    halves: [Half<'a>; 2],
}

impl Pair<'_> {
    fn half(&self, value: &Value) -> Option<Half<'_>> {
        let &Value::Subject(number) = value else { return None };
        (number % Subject::KINDS == 3).then(|| self.halves[(number / Subject::KINDS) as usize])
    }

    fn pair_query(&self, query: PairQuery, arguments: &[Value]) -> Option<Value> {
        let code = self.judge.code;
        let number = |number: usize| Value::Number(Number::Int(number as i64));
        Some(match (query, arguments) {
            (PairQuery::Encoding, [half]) => {
                Value::Text(self.judge.pairing.encodings[self.half(half)?.form.encoding].dual.name)
            }
            (PairQuery::Named, [half, Value::List(names)]) => {
                let named = |name: &Value| {
                    if let Value::Text(name) = name { self.field(half, *name) } else { None }
                };
                Value::List(names.iter().filter_map(named).collect::<SmallVec<[_; 4]>>()[..].into())
            }
            (PairQuery::Distinct, [operands]) => {
                let mut kinds = SmallVec::new();
                gather_kinds(code, operands, &mut kinds)?;
                number(kinds.len())
            }
            (PairQuery::HighestRegister, [Value::Text(file)]) => {
                number(self.judge.highest_register(*file)? as usize)
            }
            _ => return None,
        })
    }

    /// What [`Scope`] would answer if the half were an instruction of its own.
    fn half_query(&self, half: Half, query: Query, rest: &[Value]) -> Option<Value> {
        let code = self.judge.code;
        let operands = |range: std::ops::Range<usize>, registers_only: bool| {
            let sources = half.sources(code).take(range.end).skip(range.start);
            let is_register =
                |source: &Source| matches!(source.kind(code), OperandKind::Physical(_));
            Value::List(
                sources.filter(|it| !registers_only || is_register(it)).map(value_of).collect(),
            )
        };
        Some(match (query, rest) {
            (Query::DefinedBy, [Value::List(opcodes)]) => {
                Value::Bool(code.model.is_in(&half.form.single, opcodes))
            }
            (Query::Machine(MachineQuery::Opcode), []) => Value::Text(half.form.single.name),
            (Query::Machine(MachineQuery::Operands), []) => operands(0..usize::MAX, false),
            (Query::Machine(MachineQuery::Inputs), []) => operands(1..usize::MAX, false),
            (Query::Machine(MachineQuery::Reads), []) => operands(1..usize::MAX, true),
            (Query::Machine(MachineQuery::Writes), []) => operands(0..1, true),
            _ => {
                let arguments =
                    [Subject::Inst(half.inst).into()].into_iter().chain(rest.iter().cloned());
                return self.judge.scope.query(query, &arguments.collect_vec());
            }
        })
    }
}

/// A given operand is a plain number, or the name of a register.
fn value_of(source: Source) -> Value {
    match source {
        Source::Operand(index) => Subject::Operand(index).into(),
        Source::Given(OperandKind::Immediate(number)) => Value::Number(Number::Int(number)),
        Source::Given(OperandKind::Physical(name)) => Value::Text(name),
        Source::Given(_) => unreachable!("rules can give only numbers and registers"),
    }
}

/// Adds what a value or a nest of lists stands for, without repeats.
fn gather_kinds(code: &Code, value: &Value, kinds: &mut SmallVec<[OperandKind; 6]>) -> Option<()> {
    let kind = match (value, Subject::of(value)) {
        (Value::List(items), _) => {
            return items.iter().try_for_each(|item| gather_kinds(code, item, kinds));
        }
        (&Value::Number(Number::Int(number)), _) => OperandKind::Immediate(number),
        (&Value::Text(name), _) => OperandKind::Physical(name),
        (_, Some(Subject::Operand(index))) => code.function.operands[index].kind,
        _ => return None,
    };
    if !kinds.contains(&kind) {
        kinds.push(kind);
    }
    Some(())
}

impl Observer for Pair<'_> {
    fn code(&self) -> &Code<'_> {
        self.judge.code
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        match (query, arguments.first().and_then(|first| self.half(first))) {
            (Query::Pair(query), _) => self.pair_query(query, arguments),
            (_, Some(half)) => self.half_query(half, query, &arguments[1..]),
            (_, None) => self.judge.scope.query(query, arguments),
        }
    }

    fn field(&self, subject: &Value, name: Symbol) -> Option<Value> {
        self.half(subject)?.named(self.judge.code, name).map(value_of)
    }

    fn describe(&self, subject: &Value) -> Option<String> {
        let half = self.half(subject).map(|half| half.form.single.name.to_string());
        half.or_else(|| self.judge.scope.describe(subject))
    }

    /// A finding is about the whole pair.
    fn span(&self, _: &Value) -> Option<Span> {
        let [x, y] = self.halves.map(|half| self.judge.code.function.insts[half.inst].span);
        Some(x.to(y))
    }
}
