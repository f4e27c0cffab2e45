//! Finds which block and instruction of the old function each one of the new function is.
//!
//! llc renumbers registers and blocks as it reads them, so names only break ties. Blocks are
//! matched by walking both graphs from the entry. Instructions that nothing uses are matched by what they
//! look like, and the rest by following operands back from those.
//!
//! The match is a search, but what it returns is verified: it is one to one, partners are the same
//! apart from names, and their operands come from partners.

use std::hash::{Hash, Hasher};

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::layout::is_phi;
use super::roles::Sinking;
use super::sites::{Site, Sites};
use super::ssa::{Ssa, virtual_register};
use crate::ir::*;
use crate::machine::motion::{Identity, mismatch};
use crate::machine::{Code, Finding};
use crate::source::Symbol;

/// How far back a fingerprint looks through operands.
const FINGERPRINT_DEPTH: u32 = 2;

pub struct Correspondence {
    /// For each new block.
    pub sites: IndexVec<BlockId, Site>,
    /// For each new instruction, but those for debugging and plain branches.
    pub origins: IndexVec<InstId, Option<InstId>>,
    /// The trivial copies of the old function that are gone.
    pub coalesced: Vec<InstId>,
}

/// What to make of a register that has the same name in both functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Ignored,
    BreakTies,
}

pub fn correspond(
    old: &Ssa,
    new: &Ssa,
    old_sites: &Sites,
    sinking: &Sinking,
    names: Names,
) -> Result<Correspondence, Finding> {
    let sites = match_blocks(old.code, new.code, old_sites)?;
    let own_sites = old.code.function.blocks.indices().map(Site::Block).collect();
    let mut matcher = Matcher {
        old: Side::new(old, own_sites, sinking),
        new: Side::new(new, sites, sinking),
        bypassed: index_vec![false; old.code.function.insts.len()],
        pending: Vec::new(),
        names,
    };
    // Dead code goes later, when what it reads can tell one piece from another. Dead copies go
    // last, since they may be gone.
    matcher.match_unused(|side, inst| {
        is_phi(side.ssa.code, inst) || side.ssa.results(inst).next().is_none()
    })?;
    matcher.match_unused(|side, inst| {
        side.ssa.trivial_copy(inst).is_none() && !side.is_needed(inst)
    })?;
    matcher.match_unused(|side, inst| side.ssa.result_uses(inst).next().is_none())?;
    matcher.finish()
}

fn match_blocks(
    old: &Code,
    new: &Code,
    old_sites: &Sites,
) -> Result<IndexVec<BlockId, Site>, Finding> {
    let differs = |block: BlockId| {
        mismatch(new.function.blocks[block].span, "control flow has changed at this block")
    };
    let mut sites: IndexVec<BlockId, Option<Site>> = index_vec![None; new.function.blocks.len()];
    let mut taken = index_vec![false; old.function.blocks.len()];
    let mut new_roots = new.cfg().blocks();
    // The entries are the first roots. Unreachable blocks follow, in the order of the text.
    for root in old.cfg().blocks() {
        let mut pending = Vec::new();
        if !taken[root] {
            let missing = || mismatch(old.function.blocks[root].span, "this block is gone");
            pending
                .push((root, new_roots.find(|&block| sites[block].is_none()).ok_or_else(missing)?));
        }
        while let Some((was, is)) = pending.pop() {
            if sites[is] == Some(Site::Block(was)) {
                continue;
            }
            let (old_next, new_next) = (old.cfg().successors(was), new.cfg().successors(is));
            if sites[is].is_some() || taken[was] || old_next.len() != new_next.len() {
                return Err(differs(is));
            }
            (sites[is], taken[was]) = (Some(Site::Block(was)), true);
            for (&to, &next) in old_next.iter().zip(new_next) {
                let splits =
                    old_sites.is_critical(was, to) && new.cfg().predecessors(next).len() == 1;
                match *new.cfg().successors(next) {
                    [after] if splits && sites[next].is_none() => {
                        sites[next] = Some(Site::Edge(was, to));
                        pending.push((to, after));
                    }
                    _ => pending.push((to, next)),
                }
            }
        }
    }
    sites.into_iter_enumerated().map(|(block, site)| site.ok_or_else(|| differs(block))).collect()
}

/// One of the two functions.
struct Side<'a> {
    ssa: &'a Ssa<'a>,
    sites: IndexVec<BlockId, Site>,
    sources: IndexVec<VReg, VReg>,
    /// Whether anything but a trivial copy reads the register, or a copy of it.
    needed: IndexVec<VReg, bool>,
    /// The instructions that must have a partner.
    insts: Vec<InstId>,
    /// For an instruction that has a partner: the old one of the two.
    origins: IndexVec<InstId, Option<InstId>>,
}

/// A part of an instruction that does not depend on names.
#[derive(PartialEq, Hash)]
enum Feature<'a> {
    Opcode(Symbol, crate::float::Flags, Traits),
    Operand(Value<'a>, OperandFlags, Option<Symbol>),
    Memory(Access, u32),
}

#[derive(PartialEq, Hash)]
enum Value<'a> {
    Virtual(Option<Symbol>, Type),
    Constant(&'a Constant),
    Block(BlockId),
    Other(Identity),
}

impl<'a> Side<'a> {
    fn new(ssa: &'a Ssa<'a>, sites: IndexVec<BlockId, Site>, sinking: &Sinking) -> Side<'a> {
        let all = ssa.code.function.insts.indices();
        let insts = all
            .filter(|&inst| !ssa.code.is_debug(inst) && !sinking.is_plain_branch(ssa.code, inst));
        let origins = index_vec![None; ssa.code.function.insts.len()];
        let (insts, sources) = (insts.collect_vec(), ssa.sources());
        let mut needed = index_vec![false; sources.len()];
        for &inst in insts.iter().filter(|&&inst| ssa.trivial_copy(inst).is_none()) {
            ssa.inputs(inst).for_each(|input| needed[sources[input]] = true);
        }
        Side { ssa, sites, sources, needed, insts, origins }
    }

    fn function(&self) -> &'a Function {
        self.ssa.code.function
    }

    fn features(&self, inst: InstId) -> impl Iterator<Item = Feature<'a>> {
        let function = self.function();
        let Inst { opcode, flags, traits, .. } = function.insts[inst];
        let kept = OperandFlags::DEF | OperandFlags::IMPLICIT | OperandFlags::UNDEF;
        let operands = function.operands_of(inst).iter().map(move |operand| {
            Feature::Operand(self.value(inst, operand), operand.flags & kept, operand.subregister)
        });
        let memory = function.memory_of(inst).iter();
        let memory = memory.map(|memory| Feature::Memory(memory.access, memory.address_space));
        std::iter::once(Feature::Opcode(opcode, flags, traits)).chain(operands).chain(memory)
    }

    fn value(&self, inst: InstId, operand: &Operand) -> Value<'a> {
        let (code, function) = (self.ssa.code, self.function());
        match operand.kind {
            OperandKind::Virtual(vreg) => {
                Value::Virtual(function.vregs[vreg].class, function.vregs[vreg].ty)
            }
            OperandKind::Constant(_, constant) => Value::Constant(&function.constants[constant]),
            OperandKind::Block(block) => Value::Block(match self.sites[block] {
                Site::Edge(_, to) if !is_phi(code, inst) => to,
                site => site.block(),
            }),
            _ => Value::Other(code.identity(operand)),
        }
    }

    fn fingerprint(&self, inst: InstId, depth: u32) -> u64 {
        let mut hasher = FxHasher::default();
        if let Some(origin) = self.origins[inst] {
            origin.hash(&mut hasher);
            return hasher.finish();
        }
        self.features(inst).take(16).for_each(|feature| feature.hash(&mut hasher));
        let inputs = self.ssa.inputs(inst).take(if depth == 0 { 0 } else { 3 });
        for def in inputs.filter_map(|input| self.ssa.def(self.sources[input])) {
            self.fingerprint(def.inst, depth - 1).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn is_needed(&self, inst: InstId) -> bool {
        self.ssa.results(inst).any(|result| self.needed[result])
    }

    /// The unmatched instructions that pass the test.
    fn roots(&self, test: fn(&Side, InstId) -> bool) -> Vec<Root> {
        let function = self.function();
        let root = |&inst: &InstId| {
            let name = self
                .ssa
                .results(inst)
                .next()
                .map(|result| Clue::Name(function.machine.vreg_names[result]));
            let site = Clue::Site(self.sites[function.insts[inst].block]);
            Root {
                inst,
                fingerprint: self.fingerprint(inst, FINGERPRINT_DEPTH),
                clues: [name, Some(site), Some(Clue::Any)],
            }
        };
        self.insts
            .iter()
            .filter(|&&inst| self.origins[inst].is_none() && test(self, inst))
            .map(root)
            .collect()
    }
}

/// An instruction that no user can lead to.
struct Root {
    inst: InstId,
    fingerprint: u64,
    /// What chooses among those with one fingerprint, best first.
    clues: [Option<Clue>; 3],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Name(VRegName),
    Site(Site),
    Any,
}

struct Matcher<'a> {
    old: Side<'a>,
    new: Side<'a>,
    /// The old copies whose users now read their sources.
    bypassed: IndexVec<InstId, bool>,
    /// Old and new partners whose operands have not been followed yet.
    pending: Vec<(InstId, InstId)>,
    names: Names,
}

impl Matcher<'_> {
    fn match_unused(&mut self, test: fn(&Side, InstId) -> bool) -> Result<(), Finding> {
        let (old_roots, new_roots) = (self.old.roots(test), self.new.roots(test));
        for clue in usize::from(self.names == Names::Ignored)..3 {
            let key = |side: &Side, root: &Root| {
                root.clues[clue]
                    .filter(|_| side.origins[root.inst].is_none())
                    .map(|it| (it, root.fingerprint))
            };
            let mut unmatched: FxHashMap<_, SmallVec<[InstId; 2]>> = FxHashMap::default();
            for root in old_roots.iter().rev() {
                key(&self.old, root)
                    .into_iter()
                    .for_each(|key| unmatched.entry(key).or_default().push(root.inst));
            }
            for root in &new_roots {
                if let Some(partner) =
                    key(&self.new, root).and_then(|key| unmatched.get_mut(&key)?.pop())
                {
                    self.bind(partner, root.inst)?;
                }
            }
        }
        while let Some((old, new)) = self.pending.pop() {
            self.follow_operands(old, new)?;
        }
        Ok(())
    }

    fn bind(&mut self, old: InstId, new: InstId) -> Result<(), Finding> {
        match (self.old.origins[old], self.new.origins[new]) {
            (_, Some(origin)) if origin == old => {}
            (None, None) if self.old.features(old).eq(self.new.features(new)) => {
                (self.old.origins[old], self.new.origins[new]) = (Some(old), Some(old));
                self.pending.push((old, new));
            }
            _ => return Err(self.differs(old, new, "this instruction has changed")),
        }
        Ok(())
    }

    fn follow_operands(&mut self, old: InstId, new: InstId) -> Result<(), Finding> {
        let operands =
            self.old.function().operands_of(old).iter().zip(self.new.function().operands_of(new));
        for (was, is) in operands.filter(|(was, _)| !was.is_def()) {
            let (Some(mut was), Some(is)) = (virtual_register(was), virtual_register(is)) else {
                continue;
            };
            if self.new.sources[is] == is {
                was = self.bypass_copies(was);
            }
            match (self.old.ssa.def(was), self.new.ssa.def(is)) {
                (None, None) => {}
                (Some(was), Some(is))
                    if was.index == is.index && self.bind(was.inst, is.inst).is_ok() => {}
                _ => {
                    return Err(self.differs(old, new, "this instruction reads a different value"));
                }
            }
        }
        Ok(())
    }

    fn bypass_copies(&mut self, copied: VReg) -> VReg {
        let mut vreg = copied;
        while let Some(copy) =
            self.old.ssa.def(vreg).map(|def| def.inst).filter(|&inst| !self.bypassed[inst])
            && let Some((_, source)) = self.old.ssa.trivial_copy(copy)
        {
            (self.bypassed[copy], vreg) = (true, source);
        }
        self.old.sources[copied]
    }

    fn differs(&self, old: InstId, new: InstId, message: &str) -> Finding {
        mismatch(self.new.function().insts[new].span, message)
            .step(self.old.function().insts[old].span, "was")
    }

    fn finish(self) -> Result<Correspondence, Finding> {
        let Matcher { old, new, bypassed, .. } = self;
        // What nothing uses is the cause, so look from the end.
        if let Some(&added) = new.insts.iter().rfind(|&&inst| new.origins[inst].is_none()) {
            let span = new.function().insts[added].span;
            return Err(mismatch(
                span,
                "this instruction, or one of its inputs, is new or has changed",
            ));
        }
        let coalesced =
            old.insts.iter().copied().filter(|&inst| old.origins[inst].is_none()).collect_vec();
        if let Some(&gone) = coalesced.iter().rfind(|&&inst| old.ssa.trivial_copy(inst).is_none()) {
            return Err(mismatch(old.function().insts[gone].span, "this instruction is gone"));
        }
        if let Some(&copy) =
            old.insts.iter().find(|&&inst| bypassed[inst] && old.origins[inst].is_some())
        {
            let span = old.function().insts[copy].span;
            return Err(mismatch(
                span,
                "this copy is still there, but some of its users bypass it",
            ));
        }
        Ok(Correspondence { sites: new.sites, origins: new.origins, coalesced })
    }
}
