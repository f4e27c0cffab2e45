//! Checks that a function computes what another does, apart from encodings and moves.
//!
//! Conversions, zeros, and copies and spills of the registers that hold fragile values are *glue*.
//! All other instructions must correspond one to one, in order, each as some form of its partner,
//! and must read the same values. To compare two values, both graphs are walked back through glue
//! until they meet corresponding results. A pair of joins is assumed equal while its inputs are
//! compared, which is induction on the length of the run.
//!
//! The walk carries the conversions that are still owed, as a word in which a conversion cancels
//! its inverse. It must be empty where the values are computed. Rounding is not modelled, and moves
//! are taken to keep every bit: whether they can is for the validation rules to say. Nothing here
//! is shared with the search in [`super::repair`] but the table of forms.

use index_vec::{IndexVec, index_vec};
use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::flow::{Def, Hand, NodeId, Usage};
use super::repair::{Encoding, EncodingId, Encodings, Recipe};
use super::{Code, Finding, Generic};
use crate::ir::{BlockId, InstId, Operand, OperandFlags, OperandKind};
use crate::lang::{Unit, Verdict};
use crate::source::{Diagnostic, Span, Symbol};

/// No correct program owes more conversions than this.
const LONGEST_DEBT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Conversion {
    encoding: EncodingId,
    to_stable: bool,
}

/// The conversions that turn the new value into the old one, last applied first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Debt(SmallVec<[Conversion; LONGEST_DEBT]>);

impl Debt {
    fn add_new(&mut self, conversion: Conversion) {
        if self.0.last() == Some(&Conversion { to_stable: !conversion.to_stable, ..conversion }) {
            self.0.pop();
        } else {
            self.0.push(conversion);
        }
    }

    fn add_old(&mut self, conversion: Conversion) {
        if self.0.first() == Some(&conversion) {
            self.0.remove(0);
        } else {
            self.0.insert(0, Conversion { to_stable: !conversion.to_stable, ..conversion });
        }
    }
}

#[derive(Clone)]
enum Role {
    /// Has this place among the instructions that are not glue.
    Work(u32),
    /// Converts this value, last conversion first.
    Converts(NodeId, SmallVec<[Conversion; 2]>),
    Glue,
}

struct Side<'a> {
    code: &'a Code<'a>,
    encodings: Option<&'a Encodings<'a>>,
    roles: IndexVec<InstId, Role>,
    work: Vec<InstId>,
    /// For each node: the first that is not glue, going back, and the conversions on the way.
    sources: IndexVec<NodeId, (NodeId, Debt)>,
}

impl<'a> Side<'a> {
    fn new(code: &'a Code<'a>, encodings: Option<&'a Encodings<'a>>) -> Result<Self, Diagnostic> {
        let mut side =
            Side { code, encodings, roles: index_vec![], work: Vec::new(), sources: index_vec![] };
        for inst in code.function.insts.indices() {
            let role = side
                .conversion(inst)?
                .or(side.is_glue(inst).then_some(Role::Glue))
                .unwrap_or_else(|| {
                    side.work.push(inst);
                    Role::Work(side.work.len() as u32 - 1)
                });
            side.roles.push(role);
        }
        for node in code.values().nodes.indices() {
            let source = side.source(node);
            side.sources.push(source);
        }
        Ok(side)
    }

    fn each_encoding(&self) -> impl Iterator<Item = (EncodingId, &'a Encoding<'a>)> {
        self.encodings.into_iter().flat_map(|encodings| encodings.list.iter_enumerated())
    }

    fn is_glue(&self, inst: InstId) -> bool {
        let (values, opcode) = (self.code.values(), self.code.opcode(inst));
        let moves = |node: NodeId| {
            matches!(values.nodes[node].def, Def::Handed(_, hand) if hand != Hand::Selected)
                && values.inputs(node).len() == 1
        };
        let in_file = |operand: &Operand| {
            self.code.physical(operand).is_some_and(|register| {
                self.encodings.and_then(|it| it.number(register.units[0])).is_some()
            })
        };
        let is_zero = self.each_encoding().any(|(_, it)| it.from_stable.zero == Some(opcode.name));
        matches!(
            opcode.generic,
            Some(Generic::Debug | Generic::Bundle | Generic::Kill | Generic::ImplicitDef)
        ) || is_zero
            || (values.made_by(inst).next().is_some_and(moves)
                && self.code.function.operands_of(inst).iter().any(in_file))
    }

    fn conversion(&self, inst: InstId) -> Result<Option<Role>, Diagnostic> {
        let (values, operands) = (self.code.values(), self.code.operand_range(inst));
        if self.code.operand_type(inst, 0).is_none() {
            return Ok(None);
        }
        let value =
            |index: usize| values.parts(operands.start + index).iter().copied().exactly_one().ok();
        let opcode = self.code.opcode(inst).name;
        for (id, encoding) in self.each_encoding() {
            let Recipe { opcode: widens, zero, .. } = encoding.from_stable;
            let is_zero = |index| value(index).is_some_and(|node| self.is_zero(node));
            let source = match zero {
                _ if opcode == encoding.to_stable.opcode => Some(1),
                _ if self.stable_form(opcode)?.0 != widens => None,
                Some(_) => [(1, 2), (2, 1)]
                    .into_iter()
                    .find(|&(_, other)| is_zero(other))
                    .map(|(source, _)| source),
                None => Some(1),
            };
            let Some((index, node)) = source.and_then(|index| Some((index, value(index)?))) else {
                continue;
            };
            let widening = (opcode != encoding.to_stable.opcode)
                .then_some(Conversion { encoding: id, to_stable: false });
            return Ok(Some(Role::Converts(
                node,
                widening.into_iter().chain(self.view(inst, index)).collect(),
            )));
        }
        Ok(None)
    }

    /// Every instruction is seen as its form with stable operands, which implies this conversion.
    fn view(&self, inst: InstId, index: usize) -> Option<Conversion> {
        self.encodings?
            .of_operand(self.code, inst, index)
            .map(|encoding| Conversion { encoding, to_stable: true })
    }

    /// The opcode of that form, and where each of its operands is in this one.
    fn stable_form(&self, opcode: Symbol) -> Result<(Symbol, Vec<usize>), Diagnostic> {
        let forms = self.encodings.map(|encodings| encodings.forms(opcode)).transpose()?;
        let form = forms.as_ref().and_then(|forms| forms.by_stable_operands.last()?.as_ref());
        Ok(form
            .and_then(|form| Some((form.opcode?, form.operands.clone())))
            .unwrap_or((opcode, Vec::new())))
    }

    fn is_zero(&self, node: NodeId) -> bool {
        let facts = self.code.facts();
        !facts.of(node).is_empty()
            && self.each_encoding().any(|(_, it)| facts.always(node, it.neutral))
    }

    /// Steps back through glue. A node follows its inputs, so their sources are known.
    fn source(&self, node: NodeId) -> (NodeId, Debt) {
        let values = self.code.values();
        let def = values.nodes[node].def;
        let (input, own) = match (def, def.inst().map(|inst| &self.roles[inst])) {
            (Def::Handed(..), Some(Role::Glue)) => (values.inputs(node)[0], &[][..]),
            (Def::Computed { operand: 0, .. }, Some(Role::Converts(input, own))) => {
                (*input, &own[..])
            }
            _ => return (node, Debt::default()),
        };
        let (source, earlier) = &self.sources[input];
        let mut passed = Debt::default();
        own.iter().chain(&earlier.0).for_each(|&conversion| passed.add_new(conversion));
        if passed.0.len() > LONGEST_DEBT { (node, Debt::default()) } else { (*source, passed) }
    }

    /// What must be the same for two nodes that are not glue to correspond.
    fn identity(&self, node: NodeId) -> Option<Identity> {
        let info = &self.code.values().nodes[node];
        let place = |inst: InstId| {
            if let Role::Work(place) = self.roles[inst] {
                Some(InstId::from_raw(place))
            } else {
                None
            }
        };
        Some(Identity::Inside(match info.def {
            Def::Undefined => return None,
            Def::Entry => return Some(Identity::Entry(self.code.unit_name(info.unit?))),
            Def::Joined => return Some(Identity::Joined(info.block)),
            Def::Clobbered(inst) => Def::Clobbered(place(inst)?),
            Def::Handed(inst, hand) => Def::Handed(place(inst)?, hand),
            Def::Computed { inst, operand, part } => {
                Def::Computed { inst: place(inst)?, operand, part }
            }
        }))
    }
}

#[derive(PartialEq)]
enum Identity {
    Entry(Result<Unit, Symbol>),
    Joined(BlockId),
    /// Instructions are numbered as if there were no glue.
    Inside(Def),
}

struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
    assumed: FxHashSet<(NodeId, NodeId, Debt)>,
    findings: Vec<Finding>,
}

/// What shows that `new` may compute something other than `old`. An error is a fault of the rules.
pub fn same_values(
    old: &Code,
    new: &Code,
    encodings: Option<&Encodings>,
) -> Result<Vec<Finding>, Diagnostic> {
    let (old, new) = (Side::new(old, encodings)?, Side::new(new, encodings)?);
    let mut comparison =
        Comparison { old, new, assumed: FxHashSet::default(), findings: Vec::new() };
    let (before, after) = (comparison.old.code, comparison.new.code);
    if before.cfg().block_count() != after.cfg().block_count()
        || !before.cfg().edges().eq(after.cfg().edges())
    {
        comparison.report(
            after.function.span,
            "the control flow has changed",
            Some(before.function.span),
        );
        return Ok(comparison.findings);
    }
    let mut orders = Vec::new();
    for pair in comparison.old.work.clone().into_iter().zip_longest(comparison.new.work.clone()) {
        let (here, message, there) = match pair {
            EitherOrBoth::Both(old, new) => match comparison.align(old, new)? {
                Some(order) => {
                    orders.push((old, new, order));
                    continue;
                }
                None => (
                    after.function.insts[new].span,
                    "this is not a form of the instruction that stood here",
                    Some(old),
                ),
            },
            EitherOrBoth::Left(old) => {
                (after.function.span, "an instruction is missing", Some(old))
            }
            EitherOrBoth::Right(new) => {
                (after.function.insts[new].span, "this instruction is new", None)
            }
        };
        comparison.report(here, message, there.map(|old| before.function.insts[old].span));
        return Ok(comparison.findings);
    }
    for (old, new, order) in orders {
        order.into_iter().for_each(|indices| comparison.operands(old, new, indices));
    }
    Ok(comparison.findings)
}

type Order = SmallVec<[[usize; 2]; 6]>;

impl Comparison<'_> {
    fn report(&mut self, span: Span, message: &str, was: Option<Span>) {
        let finding = Finding::new("same_values".into(), Verdict::Error, span, message.to_owned());
        self.findings
            .push(was.into_iter().fold(finding, |finding, span| finding.step(span, "was")));
    }

    /// Which operands of the two instructions stand for each other, if one is a form of the other.
    fn align(&self, old: InstId, new: InstId) -> Result<Option<Order>, Diagnostic> {
        let (before, after) = (self.old.code.function, self.new.code.function);
        let (was, is) = (before.operands_of(old), after.operands_of(new));
        let outline = |inst: &crate::ir::Inst| (inst.block, inst.flags, inst.operands.len());
        if outline(&before.insts[old]) != outline(&after.insts[new]) {
            return Ok(None);
        }
        let mut order: Order = (0..was.len()).map(|index| [index; 2]).collect();
        let mut opcode = after.insts[new].opcode;
        if before.insts[old].opcode != opcode {
            let (old_form, new_form) =
                (self.old.stable_form(before.insts[old].opcode)?, self.new.stable_form(opcode)?);
            if old_form.0 != new_form.0 || old_form.1.len().max(new_form.1.len()) > was.len() {
                return Ok(None);
            }
            opcode = new_form.0;
            for (side, places) in [old_form.1, new_form.1].into_iter().enumerate() {
                order.iter_mut().zip(places).for_each(|(pair, place)| pair[side] = place);
            }
        }
        let same = |&[old, new]: &[usize; 2]| was[old].kind == is[new].kind;
        let commutes =
            self.new.code.model.machine.insts.get(&opcode).and_then(|decl| decl.commutes);
        if let Some((first, second)) =
            commutes.filter(|&(first, second)| first.max(second) < order.len())
        {
            let swapped =
                [[order[first][0], order[second][1]], [order[second][0], order[first][1]]];
            if swapped.iter().filter(|pair| same(pair)).count()
                > [order[first], order[second]].iter().filter(|pair| same(pair)).count()
            {
                [order[first], order[second]] = swapped;
            }
        }
        let usage =
            |index| self.new.code.values().usage(self.new.code.operand_range(new).start + index);
        let fits = |&[old, new]: &[usize; 2]| {
            let renamable =
                usage(new) == Usage::Read && was[old].is_register() && !is[new].is_implicit();
            let role = OperandFlags::DEF | OperandFlags::IMPLICIT;
            was[old].flags & role == is[new].flags & role
                && (renamable || self.is_same(&was[old], &is[new]))
        };
        Ok(order.iter().all(fits).then_some(order))
    }

    fn is_same(&self, old: &Operand, new: &Operand) -> bool {
        let (before, after) = (self.old.code.function, self.new.code.function);
        match (old.kind, new.kind) {
            (OperandKind::Virtual(_), OperandKind::Virtual(_)) => {
                old.subregister == new.subregister
            }
            (OperandKind::Slot(old), OperandKind::Slot(new)) => {
                before.machine.slots[old] == after.machine.slots[new]
            }
            (OperandKind::Constant(a, old), OperandKind::Constant(b, new)) => {
                (a, &before.constants[old]) == (b, &after.constants[new])
            }
            (old, new) => old == new,
        }
    }

    fn operands(&mut self, old: InstId, new: InstId, [old_index, new_index]: [usize; 2]) {
        let (before, after) = (self.old.code, self.new.code);
        let (was, is) = (
            before.operand_range(old).start + old_index,
            after.operand_range(new).start + new_index,
        );
        if before.values().usage(was) != Usage::Read {
            return;
        }
        let mut debt = Debt::default();
        self.old.view(old, old_index).into_iter().for_each(|conversion| debt.add_old(conversion));
        self.new.view(new, new_index).into_iter().for_each(|conversion| debt.add_new(conversion));
        let (old_parts, new_parts) = (before.values().parts(was), after.values().parts(is));
        let pairs = old_parts.iter().zip(new_parts).map(|(&old, &new)| (old, new, debt.clone()));
        if old_parts.len() != new_parts.len() || !self.equal(pairs.collect()) {
            let spans = (after.function.operands[is].span, before.function.operands[was].span);
            self.report(spans.0, "this operand may not have the value that it had", Some(spans.1));
        }
    }

    fn equal(&mut self, mut pending: Vec<(NodeId, NodeId, Debt)>) -> bool {
        let (before, after) = (self.old.code.values(), self.new.code.values());
        while let Some((old, new, mut debt)) = pending.pop() {
            if self.old.code.facts().of(old).is_empty() {
                continue;
            }
            let (&(old, ref undone), &(new, ref done)) =
                (&self.old.sources[old], &self.new.sources[new]);
            undone.0.iter().for_each(|&conversion| debt.add_old(conversion));
            done.0.iter().for_each(|&conversion| debt.add_new(conversion));
            if self.old.is_zero(old) && self.new.is_zero(new)
                || self.old.code.facts().of(old).is_empty()
            {
                continue;
            }
            let passes_on = matches!(before.nodes[old].def, Def::Joined | Def::Handed(..));
            let corresponds =
                self.old.identity(old).is_some_and(|it| Some(it) == self.new.identity(new));
            if !corresponds || debt.0.len() > if passes_on { LONGEST_DEBT } else { 0 } {
                return false;
            }
            if passes_on && self.assumed.insert((old, new, debt.clone())) {
                if before.inputs(old).len() != after.inputs(new).len() {
                    return false;
                }
                pending.extend(
                    before
                        .inputs(old)
                        .iter()
                        .zip(after.inputs(new))
                        .map(|(&old, &new)| (old, new, debt.clone())),
                );
            }
        }
        true
    }
}
