//! The machine rules of one subtarget, arranged for look-up by opcode.

use std::sync::{Arc, OnceLock, RwLock};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::flow::FlowSet;
use crate::ir::{Dialect, NewOperand, NewOperandKind, SlotId};
use crate::lang::eval::{Evaluator, NoFacts};
use crate::lang::*;
use crate::source::Symbol;

/// The opcodes that every target has, and that mean something here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generic {
    Copy,
    Phi,
    RegSequence,
    ImplicitDef,
    /// Changes what is live, and emits no code.
    Kill,
    Bundle,
    Debug,
    InlineAsm,
}

impl Generic {
    fn of(opcode: &str) -> Option<Generic> {
        Some(match opcode {
            "COPY" => Generic::Copy,
            "PHI" | "G_PHI" => Generic::Phi,
            "REG_SEQUENCE" => Generic::RegSequence,
            "IMPLICIT_DEF" | "G_IMPLICIT_DEF" => Generic::ImplicitDef,
            "KILL" | "FAKE_USE" => Generic::Kill,
            "BUNDLE" => Generic::Bundle,
            "INLINEASM" | "INLINEASM_BR" => Generic::InlineAsm,
            _ if opcode.starts_with("DBG_") => Generic::Debug,
            _ => return None,
        })
    }
}

bitflags::bitflags! {
    /// The `ops` sets that the algorithms know by name.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Roles: u8 {
        const LOADS = 1 << 0;
        const STORES = 1 << 1;
        const SIDE_EFFECTS = 1 << 2;
        const CALLS = 1 << 3;
        const RETURNS = 1 << 4;
        const TERMINATORS = 1 << 5;
        /// Control never reaches the next instruction.
        const BARRIERS = 1 << 6;
        /// The rules say all that it does. Any other role implies this one.
        const KNOWN = 1 << 7;
    }
}

const ROLE_NAMES: [(&str, Roles); 8] = [
    ("Loads", Roles::LOADS),
    ("Stores", Roles::STORES),
    ("SideEffects", Roles::SIDE_EFFECTS),
    ("Calls", Roles::CALLS),
    ("Returns", Roles::RETURNS),
    ("Terminators", Roles::TERMINATORS),
    ("Barriers", Roles::BARRIERS),
    ("Known", Roles::KNOWN),
];

/// All that the rules say about an opcode.
#[derive(Debug)]
pub struct Opcode {
    pub name: Symbol,
    pub generic: Option<Generic>,
    pub decl: Option<Arc<InstDecl>>,
    pub roles: Roles,
    /// The flows that pass from its first input to its results.
    pub through: FlowSet,
    /// The indices of the flow sources that name it with `from`.
    pub(super) sources: Vec<usize>,
    /// For each declared operand: the flows that a result of its type is in.
    pub(super) typed_flows: Vec<FlowSet>,
    /// Whether each of [`Model::lists`] holds it, once that has been asked.
    lists: Vec<OnceLock<bool>>,
}

impl Opcode {
    /// The operands with which this declared load or store moves `value` from or to a slot.
    pub fn slot_access(&self, value: NewOperand, slot: SlotId) -> Vec<NewOperand> {
        let decl = self.decl.as_ref().expect("a spill is declared");
        let (Some(Transfer::Loads { value: at, address })
        | Some(Transfer::Stores { value: at, address })) = decl.transfer
        else {
            unreachable!("a spill is declared to load or store")
        };
        let mut operands =
            vec![NewOperand::read(NewOperandKind::Immediate(0)); decl.operands.len()];
        operands[address.base].kind = NewOperandKind::Slot(slot);
        operands[at] = value;
        operands
    }
}

/// A member of a list of opcodes.
enum Member {
    Name(Symbol),
    Pattern(NamePattern),
}

pub struct Model<'r> {
    pub rules: &'r RuleSet,
    pub subtarget: Subtarget,
    pub machine: &'r MachineRules,
    /// The checks that are enabled for this target, in the order of the text.
    pub checks: Vec<&'r Check>,
    pub(super) sources: Vec<&'r FlowSource>,
    /// For each register file: the room that one of its units takes on the stack.
    pub unit_bytes: IndexVec<RegisterFileId, Option<u32>>,
    /// The distinct lists that are written in the rules. Each opcode is matched against one once.
    lists: Vec<(&'r [Value], OnceLock<Vec<Member>>)>,
    /// Finds one of those by the address of any copy.
    list_at: FxHashMap<usize, usize>,
    opcodes: RwLock<FxHashMap<Symbol, Arc<Opcode>>>,
    pub(super) experience: super::validate::Experience,
}

impl<'r> Model<'r> {
    pub fn new(rules: &'r RuleSet, subtarget: &Subtarget) -> Model<'r> {
        let (machine, evaluator) =
            (rules.machine(subtarget.target), Evaluator::new(rules, subtarget));
        let unit_bytes =
            |file: &RegisterFile| match evaluator.value(file.bytes.as_ref()?, &NoFacts)? {
                Value::Number(Number::Int(bytes @ 1..=0xffff)) => {
                    Some((bytes as u32).div_ceil(file.units_each))
                }
                _ => None,
            };
        let mut model = Model {
            rules,
            subtarget: subtarget.clone(),
            machine,
            checks: rules
                .checks
                .iter()
                .filter(|check| check.enabled && evaluator.admits(check.target, None))
                .collect(),
            sources: machine
                .sources
                .iter()
                .filter(|source| evaluator.admits(None, source.scope.as_ref()))
                .collect(),
            unit_bytes: machine.registers.files.iter().map(unit_bytes).collect(),
            lists: Vec::new(),
            list_at: FxHashMap::default(),
            opcodes: RwLock::default(),
            experience: Default::default(),
        };
        model.gather_lists();
        model
    }

    fn gather_lists(&mut self) {
        let forbids = self.checks.iter().flat_map(|&check| &check.forbids);
        let bodies = self.rules.definitions.iter().flat_map(|definition| &definition.body);
        let exprs =
            forbids.clone().flat_map(|forbid| &forbid.guards).chain(bodies).flat_map(Expr::walk);
        let in_guards = exprs.filter_map(|expr| {
            if let Some(Value::List(list)) = expr.value() { Some(list) } else { None }
        });
        let in_patterns = forbids.flat_map(|forbid| forbid.opcodes.iter().flatten());
        let sets = self.rules.sets.iter().map(|set| &set.members[..]);
        let mut by_ends = FxHashMap::<_, usize>::default();
        for list in sets
            .chain(in_guards.chain(in_patterns).map(|list| &list[..]))
            .filter(|list| !list.is_empty())
        {
            let name =
                |value: &Value| if let Value::Text(name) = value { Some(*name) } else { None };
            let twin = by_ends
                .entry((list.len(), name(&list[0]), name(&list[list.len() - 1])))
                .or_insert(self.lists.len());
            if self.lists.get(*twin).is_none_or(|(other, _)| *other != list) {
                *twin = self.lists.len();
                self.lists.push((list, OnceLock::new()));
            }
            self.list_at.insert(list.as_ptr().addr(), *twin);
        }
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.rules, &self.subtarget)
    }

    pub fn registers(&self) -> &'r Registers {
        &self.machine.registers
    }

    pub fn checks_on(&self, event: Event) -> impl Iterator<Item = &'r Check> + Clone {
        self.checks.iter().copied().filter(move |check| check.event == event)
    }

    /// The `ops` set of this name, for [`Self::is_in`].
    pub fn set(&self, name: &str) -> Option<&'r [Value]> {
        let declared = self.rules.names.get(crate::source::intern(name), self.subtarget.target)?;
        let Entity::Ops(set) = declared.entity else { return None };
        self.evaluator().admits(declared.target, None).then(|| &self.rules.sets[set].members[..])
    }

    /// Whether a list of operators, names and patterns holds the opcode.
    pub fn is_in(&self, opcode: &Opcode, list: &[Value]) -> bool {
        let Some(&known) = self.list_at.get(&list.as_ptr().addr()) else {
            return holds(&self.members(list), opcode.name);
        };
        *opcode.lists[known].get_or_init(|| {
            holds(self.lists[known].1.get_or_init(|| self.members(list)), opcode.name)
        })
    }

    /// This takes a lock. [`super::Code::opcode`] does not.
    pub fn opcode(&self, name: Symbol) -> Arc<Opcode> {
        let known = self.opcodes.read().expect("no reader panics").get(&name).cloned();
        known.unwrap_or_else(|| {
            let opcode = Arc::new(self.describe(name));
            self.opcodes.write().expect("no writer panics").entry(name).or_insert(opcode).clone()
        })
    }

    pub(super) fn entry_flows(&self) -> FlowSet {
        self.flows(|origin| matches!(origin, Origin::Entry))
    }

    fn flows(&self, wanted: impl Fn(&Origin) -> bool) -> FlowSet {
        self.sources
            .iter()
            .filter(|source| wanted(&source.origin))
            .map(|source| source.flow)
            .collect()
    }

    fn describe(&self, name: Symbol) -> Opcode {
        let opcode = Opcode {
            name,
            generic: Generic::of(name.as_str()),
            decl: self.machine.insts.get(&name).cloned(),
            roles: Roles::empty(),
            through: FlowSet::default(),
            sources: Vec::new(),
            typed_flows: Vec::new(),
            lists: vec![OnceLock::new(); self.lists.len()],
        };
        let has_role = |name| self.set(name).is_some_and(|set| self.is_in(&opcode, set));
        let roles = ROLE_NAMES
            .iter()
            .filter(|(name, _)| has_role(name))
            .map(|&(_, role)| role | Roles::KNOWN);
        let through = self
            .flows(|origin| matches!(origin, Origin::Through(list) if self.is_in(&opcode, list)));
        let names_it = |source: &&FlowSource| matches!(&source.origin, Origin::Opcodes(list) if self.is_in(&opcode, list));
        let sources = itertools::Itertools::positions(self.sources.iter(), names_it).collect();
        let typed = |operand: &OperandDecl| {
            self.flows(|origin| matches!(origin, Origin::Type(element) if operand.ty.is_some_and(|ty| ty.element == *element)))
        };
        let typed_flows = opcode.decl.iter().flat_map(|decl| &decl.operands).map(typed).collect();
        let roles = roles.collect();
        Opcode { roles, through, sources, typed_flows, ..opcode }
    }

    fn members(&self, list: &[Value]) -> Vec<Member> {
        let mut members = Vec::new();
        for value in list {
            match value {
                Value::Text(text) if text.as_str().contains(['{', '*']) => {
                    members.extend(NamePattern::new(text.as_str()).map(Member::Pattern));
                }
                Value::Text(name) => members.push(Member::Name(*name)),
                Value::Op(op) => {
                    let spellings = self.rules.ops[*op]
                        .spellings
                        .iter()
                        .filter(|(dialect, _)| *dialect == Dialect::Machine);
                    members.extend(spellings.map(|&(_, name)| Member::Name(name)));
                }
                Value::List(inner) => members.extend(self.members(inner)),
                _ => {}
            }
        }
        members
    }
}

fn holds(members: &[Member], opcode: Symbol) -> bool {
    let text = opcode.as_str();
    members.iter().any(|member| match member {
        Member::Name(name) => *name == opcode,
        Member::Pattern(pattern) => pattern.matches(text),
    })
}
