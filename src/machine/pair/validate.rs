//! Checks the pairs that a function already has.

use itertools::{Itertools, iproduct};

use super::legality::Judge;
use super::split::sequence;
use super::table::{Half, Pairing};
use crate::ir::{Dialect, InstId, OperandKind, Traits};
use crate::lang::Verdict;
use crate::machine::{Code, Finding};
use crate::source::Span;

/// What a finding is called if no encoding has room for the two halves.
const SLOTS: &str = "pair_slots";

/// The findings of the `pair` checks, in the order of the text.
pub fn validate_pairs(code: &Code, pairing: &Pairing) -> Vec<Finding> {
    let (judge, mut findings) = (Judge::new(code, pairing), Vec::new());
    for (id, inst) in code.function.insts.iter_enumerated().filter(|_| pairing.is_declared()) {
        let is_assembly = code.function.dialect == Dialect::Asm;
        let is_pair = if is_assembly {
            inst.traits.contains(Traits::OPENS_BUNDLE)
        } else {
            pairing.is_dual(code, id)
        };
        if is_pair && !pairing.is_possible() {
            let message = "this is a dual-issue pair, and the cpu is not known to have any";
            let finding =
                Finding::new("no_rules".into(), Verdict::Undecided, inst.span, message.to_owned());
            return vec![Finding {
                help: vec!["name the cpu with `-mcpu=CPU`".to_owned()],
                ..finding
            }];
        } else if is_pair {
            findings.extend(if is_assembly {
                judge.in_assembly(id, id + 1)
            } else {
                judge.in_mir(id)
            });
        }
    }
    findings
}

fn about_slots(verdict: Verdict, span: Span, message: impl Into<String>) -> Vec<Finding> {
    vec![Finding::new(SLOTS.into(), verdict, span, message.into())]
}

impl Judge<'_> {
    fn in_mir(&self, inst: InstId) -> Vec<Finding> {
        let found = &self.code.function.insts[inst];
        match self.pairing.decode(self.code, inst) {
            Some(halves) => {
                let mut findings = self.findings(halves);
                if let Some(first) =
                    findings.first_mut().filter(|_| sequence(self.code, halves).is_none())
                {
                    first.help.push(
                        "each half reads the other's destination, so `repair` cannot split them"
                            .to_owned(),
                    );
                }
                findings
            }
            None => {
                let message =
                    format!("this cpu has no pair `{}` with these operands", found.opcode);
                about_slots(Verdict::Error, found.span, message)
            }
        }
    }

    /// The assembler picks an encoding that fits, so the kindest verdict counts.
    fn in_assembly(&self, x: InstId, y: InstId) -> Vec<Finding> {
        let (code, function) = (self.code, self.code.function);
        let span = function.insts[x].span.to(function.insts[y].span);
        let is_readable = |inst| {
            let mut operands = function.operands_of(inst).iter();
            code.decl(inst).is_some() && operands.all(|operand| operand.kind != OperandKind::Other)
        };
        if !is_readable(x) || !is_readable(y) {
            return about_slots(
                Verdict::Undecided,
                span,
                "an opcode or operand of this pair is not known",
            );
        }
        let [xs, ys] = [x, y].map(|inst| self.pairing.halves_of(code, inst).collect_vec());
        let fitting = iproduct!(xs, ys).map(<[Half; 2]>::from).filter(|&halves| Half::fit(halves));
        let errors = |findings: &Vec<Finding>| {
            findings.iter().filter(|it| it.verdict == Verdict::Error).count()
        };
        let mut findings =
            fitting.map(|halves| self.findings(halves)).min_by_key(errors).unwrap_or_else(|| {
                about_slots(
                    Verdict::Error,
                    span,
                    "no encoding of this cpu has these two as X and Y",
                )
            });
        if let Some(pass) = self.pairing.encodings[0].dual.pass {
            let help = format!(
                "assembly cannot be repaired: write MIR with `llc -stop-after={pass}`, run \
                 `satcomb repair` on it, and resume with `-start-after={pass}`"
            );
            findings.iter_mut().for_each(|finding| finding.help.push(help.clone()));
        }
        findings
    }
}
