//! Where each virtual register is defined and used.

use index_vec::{IndexVec, index_vec};

use crate::ir::{InstId, Operand, OperandKind, VReg};
use crate::machine::{Code, Generic};

/// An operand, by its index among those of its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention {
    pub inst: InstId,
    pub index: usize,
}

pub struct Ssa<'a> {
    pub code: &'a Code<'a>,
    defs: IndexVec<VReg, Option<Mention>>,
    /// Linked lists of uses: the first for each register, then the next for each operand.
    first_uses: IndexVec<VReg, Option<u32>>,
    uses: Vec<(Mention, Option<u32>)>,
    /// What each register is called once copies have been coalesced.
    names: IndexVec<VReg, VReg>,
}

pub fn virtual_register(operand: &Operand) -> Option<VReg> {
    match operand.kind {
        OperandKind::Virtual(vreg) => Some(vreg),
        _ => None,
    }
}

impl<'a> Ssa<'a> {
    /// Fails with an operand that defines a register for the second time, or only in part.
    pub fn new(code: &'a Code<'a>) -> Result<Ssa<'a>, &'a Operand> {
        let function = code.function;
        let mut ssa = Ssa {
            code,
            defs: index_vec![None; function.vregs.len()],
            first_uses: index_vec![None; function.vregs.len()],
            uses: Vec::new(),
            names: function.vregs.indices().collect(),
        };
        let in_headers = |&inst: &InstId| code.opcode(inst).generic == Some(Generic::Bundle);
        for inst in function.insts.indices().filter(|inst| !in_headers(inst)) {
            for (index, operand) in function.operands_of(inst).iter().enumerate() {
                let Some(vreg) = virtual_register(operand) else { continue };
                if !operand.is_def() {
                    let next = ssa.first_uses[vreg].replace(ssa.uses.len() as u32);
                    ssa.uses.push((Mention { inst, index }, next));
                } else if ssa.defs[vreg].replace(Mention { inst, index }).is_some()
                    || operand.subregister.is_some()
                {
                    return Err(operand);
                }
            }
        }
        Ok(ssa)
    }

    pub fn operand(&self, mention: Mention) -> &'a Operand {
        &self.code.function.operands_of(mention.inst)[mention.index]
    }

    pub fn name(&self, vreg: VReg) -> VReg {
        self.names[vreg]
    }

    pub fn def(&self, vreg: VReg) -> Option<Mention> {
        self.defs[self.names[vreg]]
    }

    /// Debug instructions included.
    pub fn all_uses(&self, vreg: VReg) -> impl Iterator<Item = Mention> + Clone {
        let entry = |at: Option<u32>| at.map(|at| self.uses[at as usize]);
        let first = entry(self.first_uses[self.names[vreg]]);
        std::iter::successors(first, move |&(_, next)| entry(next)).map(|(mention, _)| mention)
    }

    pub fn uses(&self, vreg: VReg) -> impl Iterator<Item = Mention> + Clone {
        self.all_uses(vreg).filter(|mention| !self.code.is_debug(mention.inst))
    }

    pub fn has_one_use(&self, vreg: VReg) -> bool {
        self.uses(vreg).take(2).count() == 1
    }

    fn registers(
        &self,
        inst: InstId,
        defined: bool,
    ) -> impl Iterator<Item = VReg> + Clone + use<'a> {
        let operands = self.code.function.operands_of(inst).iter();
        operands.filter(move |operand| operand.is_def() == defined).filter_map(virtual_register)
    }

    pub fn results(&self, inst: InstId) -> impl Iterator<Item = VReg> + Clone + use<'a> {
        self.registers(inst, true)
    }

    pub fn inputs(&self, inst: InstId) -> impl Iterator<Item = VReg> + Clone + use<'a> {
        self.registers(inst, false)
    }

    pub fn result_uses(&self, inst: InstId) -> impl Iterator<Item = Mention> + Clone {
        self.results(inst).flat_map(|vreg| self.uses(vreg))
    }

    /// The result and the source, if the instruction copies a whole register within its class.
    pub fn trivial_copy(&self, inst: InstId) -> Option<(VReg, VReg)> {
        let function = self.code.function;
        let [result, source, ..] = function.operands_of(inst) else { return None };
        let is_plain = self.code.opcode(inst).generic == Some(Generic::Copy)
            && !self.code.is_bundled(inst)
            && source.subregister.is_none()
            && source.reads_register();
        let (result, source) =
            (virtual_register(result).filter(|_| is_plain)?, virtual_register(source)?);
        let kind = |vreg: VReg| (function.vregs[vreg].class, function.vregs[vreg].ty);
        (kind(result) == kind(source) && result != source).then_some((result, source))
    }

    /// Takes out trivial copies, so that their users read their sources.
    pub fn coalesce(&mut self, copies: &[InstId]) {
        let mut is_gone = index_vec![false; self.code.function.insts.len()];
        for &copy in copies {
            let (result, source) =
                self.trivial_copy(copy).expect("only trivial copies are coalesced");
            (self.names[result], is_gone[copy]) = (source, true);
        }
        shorten(&mut self.names);
        self.first_uses.iter_mut().for_each(|first| *first = None);
        for at in 0..self.uses.len() {
            let (mention, _) = self.uses[at];
            if let Some(vreg) =
                virtual_register(self.operand(mention)).filter(|_| !is_gone[mention.inst])
            {
                self.uses[at].1 = self.first_uses[self.names[vreg]].replace(at as u32);
            }
        }
    }

    /// For each register, the first in its chain of trivial copies.
    pub fn sources(&self) -> IndexVec<VReg, VReg> {
        let source = |vreg| self.def(vreg).and_then(|def| self.trivial_copy(def.inst));
        let mut sources =
            self.defs.indices().map(|vreg| source(vreg).map_or(vreg, |copy| copy.1)).collect();
        shorten(&mut sources);
        sources
    }
}

/// Makes each register point to the end of its chain. A circle, which only bad input has, is cut.
fn shorten(next: &mut IndexVec<VReg, VReg>) {
    let mut path = Vec::new();
    for mut vreg in next.indices() {
        while next[vreg] != vreg {
            path.push(vreg);
            let here = vreg;
            vreg = std::mem::replace(&mut next[here], here);
        }
        path.drain(..).for_each(|passed| next[passed] = vreg);
    }
}
