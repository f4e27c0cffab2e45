//! Runs the checks on each instruction, and on each register that is read.
//!
//! Most guards look only at an opcode and at the flows that an operand is in. If such a check passes
//! once, it passes wherever those are the same, so most operands cost one look-up.

use std::sync::{Arc, RwLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::flow::{Fact, Usage};
use super::{Code, Finding, Generic, Match, Scope, Subject};
use crate::ir::InstId;
use crate::lang::{Check, Event, RegisterFileId};
use crate::source::Symbol;

/// All that a guard can have learnt without its answer being situational.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Situation {
    Inst(Symbol),
    Read {
        opcode: Symbol,
        declared: bool,
        index: usize,
        implicit: bool,
        register: Option<(Option<RegisterFileId>, usize)>,
        facts: SmallVec<[Fact; 2]>,
    },
}

/// For each situation: the checks that may fail in it, by their places among those of the event.
type Suspects = FxHashMap<Situation, Arc<[usize]>>;

/// What the functions of one subtarget have shown so far.
#[derive(Default)]
pub(super) struct Experience(RwLock<Suspects>);

struct Validator<'a> {
    scope: Scope<'a>,
    shared: &'a Experience,
    /// The part of that which this function has needed.
    suspects: Suspects,
    findings: Vec<Finding>,
}

/// The findings of the `instruction` and `read` checks, in the order of the text.
pub fn validate(code: &Code) -> Vec<Finding> {
    let [on_inst, on_read] =
        [Event::Instruction, Event::Read].map(|event| Vec::from_iter(code.model.checks_on(event)));
    let mut validator = Validator {
        scope: Scope::new(code),
        shared: &code.model.experience,
        suspects: Suspects::default(),
        findings: Vec::new(),
    };
    for inst in code.function.insts.indices() {
        if matches!(code.opcode(inst).generic, Some(Generic::Debug | Generic::Bundle)) {
            continue;
        }
        if !on_inst.is_empty() {
            validator.run(&on_inst, Subject::Inst(inst), Situation::Inst(code.opcode(inst).name));
        }
        for operand in code.operand_range(inst).filter(|_| !on_read.is_empty()) {
            if code.values().usage(operand) == Usage::Read {
                validator.run(
                    &on_read,
                    Subject::Operand(operand),
                    Situation::of_read(code, inst, operand),
                );
            }
        }
    }
    validator.findings
}

impl Situation {
    fn of_read(code: &Code, inst: InstId, operand: usize) -> Situation {
        let (index, read) =
            (operand - code.operand_range(inst).start, &code.function.operands[operand]);
        let held = code.values().parts(operand).iter().flat_map(|&node| code.facts().of(node));
        Situation::Read {
            opcode: code.opcode(inst).name,
            declared: code.decl(inst).is_some(),
            index,
            implicit: read.is_implicit(),
            register: code.physical(read).map(|register| (register.file, register.units.len())),
            facts: held.map(|held| held.fact).collect(),
        }
    }
}

impl Validator<'_> {
    fn run(&mut self, checks: &[&Check], subject: Subject, situation: Situation) {
        let (scope, subjects) = (&self.scope, [subject.into()]);
        let may_fail = |check: &&Check| {
            scope.take_situational();
            Match::of(check, scope, &subjects).is_some() || scope.take_situational()
        };
        let suspects = self.suspects.entry(situation).or_insert_with_key(|situation| {
            let known = self.shared.0.read().expect("no reader panics").get(situation).cloned();
            known.unwrap_or_else(|| {
                let found: Arc<[usize]> =
                    itertools::Itertools::positions(checks.iter(), may_fail).collect();
                self.shared
                    .0
                    .write()
                    .expect("no writer panics")
                    .insert(situation.clone(), Arc::clone(&found));
                found
            })
        });
        for check in suspects.iter().map(|&place| checks[place]) {
            self.findings
                .extend(Match::of(check, scope, &subjects).map(|found| found.finding(check)));
        }
    }
}
