//! The dual-issue encodings of a subtarget, and instructions seen as their halves.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::legality::checks_for;
use crate::ir::{InstId, OperandKind};
use crate::lang::eval::NoFacts;
use crate::lang::{Check, Dual, HalfDecl, HalfPart, Unit};
use crate::machine::{Code, Model, Opcode};
use crate::source::{Symbol, intern};

pub struct Pairing<'r> {
    /// In the order of the rules, which is the order of preference.
    pub(super) encodings: Vec<Encoding<'r>>,
    /// What the opcodes of the target's pairs start with, on any cpu.
    prefixes: Vec<&'r str>,
    forms: Vec<Form<'r>>,
    /// Indices into `forms`, by the opcode of the single instruction.
    by_opcode: FxHashMap<Symbol, SmallVec<[usize; 2]>>,
    /// The same, by the encoding and the name of the half.
    by_name: FxHashMap<(usize, &'r str), SmallVec<[usize; 2]>>,
}

pub(super) struct Encoding<'r> {
    pub dual: &'r Dual,
    pub checks: Vec<Check>,
}

/// One way for an opcode to be a half.
pub(super) struct Form<'r> {
    pub decl: &'r HalfDecl,
    pub encoding: usize,
    /// Whether it can be X, and whether it can be Y.
    pub sides: [bool; 2],
    pub single: Arc<Opcode>,
    /// The units of the registers that it reads implicitly.
    pub implicit_units: Vec<Unit>,
    /// Those of the registers that every form of this half reads, and so the pair's opcode does.
    pub shared_reads: Vec<Symbol>,
}

/// An instruction, or half of one, as a form sees it.
#[derive(Clone, Copy)]
pub(super) struct Half<'a> {
    pub form: &'a Form<'a>,
    pub inst: InstId,
    /// In a dual instruction: the function's operands that are its result and its first source.
    within: Option<(usize, usize)>,
}

/// Where a half gets an operand.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// Counts the operands of the whole function.
    Operand(usize),
    Given(OperandKind),
}

impl Source {
    pub fn kind(self, code: &Code) -> OperandKind {
        match self {
            Source::Operand(index) => code.function.operands[index].kind,
            Source::Given(kind) => kind,
        }
    }
}

impl<'r> Pairing<'r> {
    pub fn new(model: &Model<'r>) -> Pairing<'r> {
        let (evaluator, machine) = (model.evaluator(), model.machine);
        let applies =
            |dual: &&Dual| dual.guard.as_ref().is_none_or(|guard| evaluator.holds(guard, &NoFacts));
        let encoding = |dual: &'r Dual| Encoding { dual, checks: checks_for(model, dual.name) };
        let mut pairing = Pairing {
            encodings: machine.duals.iter().filter(applies).map(encoding).collect(),
            prefixes: machine.duals.iter().map(|dual| dual.spelling[0].as_str()).unique().collect(),
            forms: Vec::new(),
            by_opcode: FxHashMap::default(),
            by_name: FxHashMap::default(),
        };
        for (encoding, decl) in itertools::iproduct!(0..pairing.encodings.len(), &machine.halves) {
            pairing.add_form(model, encoding, decl);
        }
        pairing
    }

    fn add_form(&mut self, model: &Model<'r>, encoding: usize, decl: &'r HalfDecl) {
        let dual = self.encodings[encoding].dual;
        let sides = dual.sides.each_ref().map(|names| names.contains(&decl.name));
        if decl.dual != dual.name || sides == [false; 2] {
            return;
        }
        let namesakes =
            model.machine.halves.iter().filter(|it| (it.dual, it.name) == (decl.dual, decl.name));
        let is_shared = |name: &Symbol| namesakes.clone().all(|other| other.reads.contains(name));
        let registers = decl.reads.iter().filter_map(|&name| model.registers().find(name));
        self.by_opcode.entry(decl.opcode).or_default().push(self.forms.len());
        self.by_name.entry((encoding, decl.name.as_str())).or_default().push(self.forms.len());
        self.forms.push(Form {
            decl,
            encoding,
            sides,
            single: model.opcode(decl.opcode),
            implicit_units: registers.flat_map(|register| register.units).collect(),
            shared_reads: decl.reads.iter().copied().filter(is_shared).collect(),
        });
    }

    /// Whether the subtarget can issue pairs.
    pub fn is_possible(&self) -> bool {
        !self.encodings.is_empty()
    }

    /// Whether the target has pairs on any cpu.
    pub(super) fn is_declared(&self) -> bool {
        !self.prefixes.is_empty()
    }

    /// Whether the instruction is a pair, though perhaps not one that this cpu has.
    pub(super) fn is_dual(&self, code: &Code, inst: InstId) -> bool {
        let opcode = code.function.insts[inst].opcode;
        code.function.operands_of(inst).get(1).is_some_and(|second| second.is_def())
            && self.prefixes.iter().any(|prefix| opcode.as_str().starts_with(prefix))
    }

    /// The halves that a single instruction can be, best encoding first.
    pub(super) fn halves_of<'a>(
        &'a self,
        code: &Code,
        inst: InstId,
    ) -> impl Iterator<Item = Half<'a>> {
        let forms = self.by_opcode.get(&code.function.insts[inst].opcode).into_iter().flatten();
        let operands = code.function.operands_of(inst);
        let fits = move |form: &&Form| {
            let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
            explicit == form.decl.operand_count
                && operands[0].is_def()
                && form
                    .decl
                    .dropped
                    .iter()
                    .all(|&at| operands[at].kind == OperandKind::Immediate(0))
        };
        forms.map(|&form| &self.forms[form]).filter(fits).map(move |form| Half {
            form,
            inst,
            within: None,
        })
    }

    /// X and Y, if the instruction is a pair in one of the subtarget's encodings.
    pub(super) fn decode<'a>(&'a self, code: &Code, inst: InstId) -> Option<[Half<'a>; 2]> {
        let opcode = code.function.insts[inst].opcode.as_str();
        let operands = code.function.operands_of(inst);
        self.encodings.iter().enumerate().find_map(|(encoding, Encoding { dual, .. })| {
            let [prefix, infix, suffix] = &dual.spelling;
            let (x, y) = opcode.strip_prefix(prefix)?.strip_suffix(suffix)?.split_once(infix)?;
            let form = |name, side: usize| {
                Some(&self.forms[self.by_name.get(&(encoding, name))?[0]])
                    .filter(|form| form.sides[side])
            };
            let (x, y) = (form(x, 0)?, form(y, 1)?);
            let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
            let (start, x_count) = (code.operand_range(inst).start, x.decl.parts.len());
            (explicit == x_count + y.decl.parts.len()).then(|| {
                let x = Half { form: x, inst, within: Some((start, start + 2)) };
                let y = Half { form: y, inst, within: Some((start + 1, start + 1 + x_count)) };
                [x, y].map(|half| Half { form: self.plainest_form(code, half), ..half })
            })
        })
    }

    /// The first form of this half whose instruction can express it.
    pub(super) fn plainest_form<'a>(&'a self, code: &Code, half: Half<'a>) -> &'a Form<'a> {
        let forms = self.by_name[&(half.form.encoding, half.form.decl.name.as_str())].iter();
        let expresses = |form: &&Form| {
            form.decl.parts.iter().enumerate().all(|(at, (_, part))| match *part {
                HalfPart::Given(kind) => half.source(code, at).kind(code) == kind,
                HalfPart::Operand(_) => true,
            })
        };
        forms.map(|&form| &self.forms[form]).find(expresses).unwrap_or(half.form)
    }

    pub(super) fn dual_opcode(&self, [x, y]: [Half; 2]) -> Symbol {
        let [prefix, infix, suffix] = &self.encodings[x.form.encoding].dual.spelling;
        intern(
            &[prefix, x.form.decl.name.as_str(), infix, y.form.decl.name.as_str(), suffix].concat(),
        )
    }
}

impl Half<'_> {
    /// Whether one encoding has room for these as X and Y.
    pub fn fit([x, y]: [Half; 2]) -> bool {
        x.form.encoding == y.form.encoding && x.form.sides[0] && y.form.sides[1]
    }

    /// The operand at this place in the half. The result is first.
    pub fn source(&self, code: &Code, at: usize) -> Source {
        match (self.within, self.form.decl.parts[at].1) {
            (Some((result, _)), _) if at == 0 => Source::Operand(result),
            (Some((_, first)), _) => Source::Operand(first + at - 1),
            (None, HalfPart::Operand(index)) => {
                Source::Operand(code.operand_range(self.inst).start + index)
            }
            (None, HalfPart::Given(kind)) => Source::Given(kind),
        }
    }

    pub fn sources(&self, code: &Code) -> impl Iterator<Item = Source> + Clone {
        (0..self.form.decl.parts.len()).map(|at| self.source(code, at))
    }

    pub fn named(&self, code: &Code, name: Symbol) -> Option<Source> {
        let HalfDecl { parts, implied, .. } = self.form.decl;
        match parts.iter().position(|(part, _)| *part == name) {
            Some(at) => Some(self.source(code, at)),
            None => {
                implied.iter().find(|(part, _)| *part == name).map(|&(_, kind)| Source::Given(kind))
            }
        }
    }

    /// The explicit operands of the single instruction of `form`, which is a form of this half.
    pub fn as_single(&self, code: &Code, form: &Form) -> SmallVec<[Source; 9]> {
        let zero = Source::Given(OperandKind::Immediate(0));
        let mut operands = smallvec::smallvec![zero; form.decl.operand_count];
        for (at, (_, part)) in form.decl.parts.iter().enumerate() {
            if let HalfPart::Operand(index) = *part {
                operands[index] = self.source(code, at);
            }
        }
        operands
    }
}
