//! Which operator an instruction is, and how an operator is written.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Dialect, Element, NewOperandKind, OpId, Operand, OperandKind, Type};
use crate::lang::{Op, Pattern, RuleSet, Shape, Slot, TargetId};
use crate::source::{Symbol, intern};

/// An opcode, with the predicate or the intrinsic that narrows it down.
type Key = (Symbol, Option<Symbol>);

/// The operators of one target as one dialect spells them.
pub struct Spellings<'a> {
    pub(in crate::combine) rules: &'a RuleSet,
    read: FxHashMap<Key, SmallVec<[OpId; 2]>>,
    written: IndexVec<OpId, Vec<Spelling>>,
    /// The operators that some rule matches at a type that is no float.
    matched_without_floats: FxHashSet<(OpId, Element)>,
    pub(in crate::combine) fixed: super::Opcodes,
}

#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    pub opcode: Symbol,
    qualifier: Option<Qualifier>,
}

#[derive(Clone, Copy, Debug)]
enum Qualifier {
    Predicate(Symbol),
    /// `stem` is what readers give. In `template`, a `*` stands for the overloaded types.
    Intrinsic {
        stem: Symbol,
        template: &'static str,
    },
}

impl Spelling {
    /// Reads `fadd`, `fcmp olt`, `@llvm.fma.*` or `G_INTRINSIC llvm.name`.
    fn new(text: &'static str) -> Spelling {
        let intrinsic = |name: &'static str| {
            let template = name.trim_start_matches('@');
            let stem = template.split_once(".*").map_or(template, |(stem, _)| stem).into();
            Some(Qualifier::Intrinsic { stem, template })
        };
        let (opcode, qualifier) = match text.split_once(' ') {
            None if text.starts_with('@') => ("call", intrinsic(text)),
            None => (text, None),
            Some((opcode, name)) if name.contains('.') => (opcode, intrinsic(name)),
            Some((opcode, name)) => (opcode, Some(Qualifier::Predicate(name.into()))),
        };
        Spelling { opcode: opcode.into(), qualifier }
    }

    fn key(self) -> Key {
        let (Qualifier::Predicate(name) | Qualifier::Intrinsic { stem: name, .. }) =
            match self.qualifier {
                Some(qualifier) => qualifier,
                None => return (self.opcode, None),
            };
        (self.opcode, Some(name))
    }

    /// The operand that comes between the result and the others, given their types in that order.
    pub fn qualifier(self, op: &Op, types: impl Iterator<Item = Type>) -> Option<NewOperandKind> {
        Some(match self.qualifier? {
            Qualifier::Predicate(name) => NewOperandKind::Predicate(name),
            Qualifier::Intrinsic { template, .. } => {
                let mut seen = SmallVec::<[Shape; 4]>::new();
                let overloaded = shapes(op).zip(types).filter(|&(shape, ty)| {
                    let is_fixed =
                        matches!((shape.element, shape.lanes), (Slot::Fixed(_), Slot::Fixed(_)));
                    let is_new = !seen.contains(&shape);
                    seen.push(shape);
                    is_new && !is_fixed && ty.element != Element::Int(1)
                });
                let suffix = overloaded.map(|(_, ty)| ty).join(".");
                NewOperandKind::Intrinsic(intern(&template.replace('*', &suffix)))
            }
        })
    }
}

impl<'a> Spellings<'a> {
    pub fn new(rules: &'a RuleSet, dialect: Dialect, target: Option<TargetId>) -> Self {
        let applies = |owner: Option<TargetId>| owner.is_none() || owner == target;
        let spellings_of = |op: &Op| {
            let here = op.spellings.iter().filter(|(of, _)| *of == dialect && applies(op.target));
            here.map(|(_, text)| Spelling::new(text.as_str())).collect_vec()
        };
        let written: IndexVec<OpId, _> = rules.ops.iter().map(spellings_of).collect();
        let mut read = FxHashMap::<_, SmallVec<_>>::default();
        for (op, spellings) in written.iter_enumerated() {
            spellings.iter().for_each(|spelling| read.entry(spelling.key()).or_default().push(op));
        }
        let matched_without_floats = matched_without_floats(rules, dialect, applies).collect();
        Spellings {
            rules,
            read,
            written,
            matched_without_floats,
            fixed: super::Opcodes::new(dialect),
        }
    }

    /// Whether a function with no floats has nothing to combine, whatever its target.
    pub fn need_floats(rules: &RuleSet, dialect: Dialect) -> bool {
        matched_without_floats(rules, dialect, |_| true).next().is_none()
    }

    /// The operators that an instruction may be, and its operands after the qualifier.
    pub(super) fn candidates<'o>(
        &self,
        opcode: Symbol,
        operands: &'o [Operand],
    ) -> (&[OpId], &'o [Operand]) {
        let qualifier = qualifier(operands);
        let ops = self.read.get(&(opcode, qualifier)).map_or(&[][..], |ops| ops);
        (ops, &operands[usize::from(qualifier.is_some())..])
    }

    /// Whether `op` takes these types, result first, and a rule could care about it there.
    pub(super) fn admits(&self, op: OpId, types: &[Type]) -> bool {
        let wanted = types.iter().any(|ty| ty.format().is_some())
            || self.matched_without_floats.contains(&(op, types[0].element));
        wanted && self.rules.ops[op].instance(types[1..].iter().copied(), types[0]).is_some()
    }

    /// How to write `op`: as the instruction with this opcode and operands does, if that is `op` too.
    pub fn written(&self, op: OpId, like: Option<(Symbol, &[Operand])>) -> Spelling {
        let all = &self.written[op];
        let key =
            like.map(|(opcode, operands)| (opcode, qualifier(operands.get(1..).unwrap_or(&[]))));
        let same = all.iter().find(|spelling| Some(spelling.key()) == key);
        *same.or(all.first()).expect("the combiner emits only operators that can be written")
    }
}

fn qualifier(operands: &[Operand]) -> Option<Symbol> {
    match operands.first()?.kind {
        OperandKind::Intrinsic(name) | OperandKind::Predicate(name) => Some(name),
        _ => None,
    }
}

/// Of the result, then of the parameters.
pub(super) fn shapes(op: &Op) -> impl Iterator<Item = Shape> {
    [op.result].into_iter().chain(op.params.iter().map(|param| param.shape))
}

/// Each operator of the dialect that a rule has on either side with no float among its types, and
/// the element type of its result there.
fn matched_without_floats<'a>(
    rules: &'a RuleSet,
    dialect: Dialect,
    applies: impl Fn(Option<TargetId>) -> bool,
) -> impl Iterator<Item = (OpId, Element)> {
    rules.rules.iter().filter(move |rule| applies(rule.target)).flat_map(move |rule| {
        let others = |pattern: &'a Pattern| {
            rule.generics
                .elements_of(&pattern.shape)
                .iter()
                .filter(|element| !matches!(element, Element::Float(_)))
        };
        let patterns = rule.left.walk().chain(rule.right.walk());
        let applications = patterns.filter_map(|pattern| Some((pattern, pattern.application()?)));
        applications
            .filter(move |(_, apply)| {
                apply.operands.iter().all(|operand| others(operand).next().is_some())
                    && rules.ops[apply.op].spellings.iter().any(|(of, _)| *of == dialect)
            })
            .flat_map(move |(pattern, apply)| others(pattern).map(|&element| (apply.op, element)))
    })
}
