//! Finds the pure values of a function: from a [`Function`] to a [`Graph`].
//!
//! An instruction becomes a value if its spelling and types are those of an operator, and it either
//! involves a float or is something that a rule matches. Everything else stays outside: what it
//! defines is an input of the graph, and what it reads is a root. So does all unreachable code,
//! where an instruction may read itself.

mod generic;
mod layout;
mod spellings;
mod survey;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub(super) use layout::{Opcodes, Room};
pub use spellings::Spellings;
use survey::Survey;
pub(super) use survey::{Role, definitions};

use crate::float::Flags;
use crate::ir::{
    BlockId, Constant, Def, Function, Graph, InstId, Operand, OperandFlags, OperandKind, Place,
    Root, Setting, Side, Type, VReg, Value, ValueId,
};
use crate::source::{Span, intern};

/// The function defines a register twice, or says that it has left SSA form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotSsa;

/// A graph, and what ties it to its function.
pub struct Lifted<'a> {
    pub graph: Graph,
    pub(super) survey: Survey<'a>,
    pub(super) origins: IndexVec<ValueId, Origin>,
    /// The value in each register, if the graph has it.
    pub(super) values: IndexVec<VReg, Option<ValueId>>,
    /// The operands that are roots.
    pub(super) reads: Vec<Read>,
    literals: FxHashMap<(Type, Constant), ValueId>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Register(VReg),
    /// A constant that is written where it is read.
    Text(Span),
    /// A constant that any number of registers may hold.
    Carriers,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    /// An index into [`Graph::roots`].
    pub root: usize,
    pub inst: InstId,
    /// An index into [`Function::operands_of`].
    pub operand: usize,
}

/// The graph of a function, or `None` if no instruction in it is an operator.
pub fn lift<'a>(
    function: &'a Function,
    spellings: &'a Spellings<'a>,
) -> Result<Option<Lifted<'a>>, NotSsa> {
    let mut survey = Survey::new(function, spellings)?;
    let operators =
        survey.roles.iter().filter(|role| matches!(role, Role::Apply(_) | Role::Phi(_))).count();
    if operators == 0 {
        return Ok(None);
    }
    let graph = Graph {
        dialect: function.dialect,
        env: function.env,
        legalized: function.machine.property(intern("legalized")) == Some(intern("true")),
        values: IndexVec::with_capacity(operators + operators / 2 + 4),
        loop_depths: std::mem::take(&mut survey.loop_depths),
        ..Graph::default()
    };
    let mut lifted = Lifted {
        origins: IndexVec::with_capacity(graph.values.raw.capacity()),
        graph,
        survey,
        values: index_vec![None; function.vregs.len()],
        reads: Vec::new(),
        literals: FxHashMap::default(),
    };
    lifted.add_arguments();
    lifted.add_instructions();
    lifted.add_edges_and_roots();
    Ok(Some(lifted))
}

impl Lifted<'_> {
    /// The register that holds a value of the graph, unless it is a constant.
    pub fn register(&self, value: ValueId) -> Option<VReg> {
        match self.origins.get(value)? {
            Origin::Register(vreg) => Some(*vreg),
            _ => None,
        }
    }

    /// Where the text has the name of a value, or the constant that it is.
    pub fn span(&self, value: ValueId) -> Option<Span> {
        match *self.origins.get(value)? {
            Origin::Register(vreg) => Some(self.survey.function.vregs[vreg].span),
            Origin::Text(span) => Some(span),
            Origin::Carriers => None,
        }
    }

    fn entry(&self) -> Place {
        let block = self.survey.order[0];
        let inst = InstId::from_raw(self.survey.function.blocks[block].insts.start);
        Place { block, inst, side: Side::Entry }
    }

    fn add_arguments(&mut self) {
        for vreg in self.survey.function.vregs.indices() {
            if self.survey.is_read[vreg] && self.survey.definitions[vreg].is_none() {
                self.add_register(vreg, Def::Input { followable: true }, self.entry());
            }
        }
    }

    fn add_instructions(&mut self) {
        let function = self.survey.function;
        for index in 0..self.survey.order.len() {
            let block = self.survey.order[index];
            for inst in function.insts_of(block) {
                self.add_instruction(Place { block, inst, side: Side::At });
            }
        }
    }

    fn add_instruction(&mut self, place: Place) {
        let function = self.survey.function;
        let (inst, operands) = (&function.insts[place.inst], function.operands_of(place.inst));
        let def = match self.survey.roles[place.inst] {
            Role::Carrier => return,
            Role::Outside => {
                for vreg in operands.iter().filter(|operand| operand.is_def()).filter_map(register)
                {
                    if self.survey.is_read[vreg] {
                        let followable =
                            self.survey.rooms[place.block].can_follow(function, place.inst);
                        self.add_register(vreg, Def::Input { followable }, place);
                    }
                }
                return;
            }
            Role::Phi(op) => Def::Phi(op, Vec::new()),
            Role::Apply(op) => {
                let count = self.survey.spellings.rules.ops[op].params.len();
                Def::Apply(
                    op,
                    operands[operands.len() - count..].iter().map(|o| self.read(o)).collect(),
                )
            }
        };
        let result = register(&operands[0]).expect("an operator defines a register");
        let value = self.add_register(result, def, place);
        self.graph.values[value].flags = inst.flags;
        self.graph.values[value].setting.accuracy = inst.accuracy;
    }

    fn add_register(&mut self, vreg: VReg, def: Def, place: Place) -> ValueId {
        let value = self.add(def, self.survey.types[vreg], place, Origin::Register(vreg));
        self.graph.values[value].setting.class = self.survey.function.vregs[vreg].class;
        *self.values[vreg].insert(value)
    }

    fn add(&mut self, def: Def, ty: Type, place: Place, origin: Origin) -> ValueId {
        self.origins.push(origin);
        self.graph.values.push(Value {
            def,
            ty,
            flags: Flags::empty(),
            place,
            setting: Setting::default(),
        })
    }

    fn add_literal(&mut self, ty: Type, constant: Constant, origin: Origin) -> ValueId {
        let next = self.graph.values.next_idx();
        let value = *self.literals.entry((ty, constant.clone())).or_insert(next);
        if value == next {
            self.add(Def::Constant(constant), ty, self.entry(), origin)
        } else {
            value
        }
    }

    /// The value of an operand of an operator.
    fn read(&mut self, operand: &Operand) -> ValueId {
        let text = Origin::Text(operand.span);
        match operand.kind {
            OperandKind::Constant(ty, id) => {
                self.add_literal(ty, self.survey.function.constants[id].clone(), text)
            }
            OperandKind::Symbolic(ty) => self.add(Def::Symbolic, ty, self.entry(), text),
            _ => {
                let source = self.survey.sources
                    [register(operand).expect("the survey checked the operands")];
                self.values[source].unwrap_or_else(|| {
                    let constant = self.survey.constants[&source].clone();
                    let value =
                        self.add_literal(self.survey.types[source], constant, Origin::Carriers);
                    *self.values[source].insert(value)
                })
            }
        }
    }

    /// The value in a register, if the graph has it.
    pub(super) fn held_in(&self, vreg: VReg) -> Option<ValueId> {
        self.values[self.survey.sources[vreg]]
    }

    fn add_edges_and_roots(&mut self) {
        let function = self.survey.function;
        for (id, inst) in function.insts.iter_enumerated() {
            match self.survey.roles[id] {
                Role::Phi(op) => {
                    let inputs = edges(function, id).unique_by(|(_, _, from)| *from).map(
                        |(_, input, from)| Root {
                            value: self.read(input),
                            place: self.survey.rooms[from].exit(),
                        },
                    );
                    let def = Def::Phi(op, inputs.collect());
                    let phi =
                        register(&function.operands_of(id)[0]).and_then(|vreg| self.values[vreg]);
                    self.graph.values[phi.expect("the PHI has been added")].def = def;
                }
                Role::Outside if self.survey.spellings.fixed.is_phi(inst.opcode) => {
                    self.add_phi_roots(id)
                }
                Role::Outside => {
                    let place = Place { block: inst.block, inst: id, side: Side::Before };
                    for (operand, read) in function.operands_of(id).iter().enumerate() {
                        if let Some(value) = self.root_value(read) {
                            self.reads.push(Read {
                                root: self.graph.roots.len(),
                                inst: id,
                                operand,
                            });
                            self.graph.roots.push(Root { value, place });
                        }
                    }
                }
                Role::Apply(_) | Role::Carrier => {}
            }
        }
    }

    /// A predecessor that is listed twice has one root, since it must have one value.
    fn add_phi_roots(&mut self, inst: InstId) {
        let mut roots = FxHashMap::default();
        for (operand, input, from) in edges(self.survey.function, inst) {
            if let Some(value) = self.root_value(input) {
                let root = *roots.entry(from).or_insert_with(|| {
                    self.graph.roots.push(Root { value, place: self.survey.rooms[from].exit() });
                    self.graph.roots.len() - 1
                });
                self.reads.push(Read { root, inst, operand });
            }
        }
    }

    fn root_value(&self, operand: &Operand) -> Option<ValueId> {
        let vreg = register(operand)
            .filter(|_| !operand.flags.intersects(OperandFlags::DEF | OperandFlags::DEBUG))?;
        self.held_in(vreg).filter(|&value| self.register(value).is_some())
    }
}

pub(super) fn register(operand: &Operand) -> Option<VReg> {
    if let OperandKind::Virtual(vreg) = operand.kind { Some(vreg) } else { None }
}

/// The virtual register that an instruction defines first, and its other operands.
pub(super) fn result_and_rest(function: &Function, inst: InstId) -> Option<(VReg, &[Operand])> {
    let (first, rest) = function.operands_of(inst).split_first()?;
    Some((register(first).filter(|_| first.is_def())?, rest))
}

/// Each input of a PHI, with its index among the operands and the block that it comes from.
pub(super) fn edges(
    function: &Function,
    phi: InstId,
) -> impl Iterator<Item = (usize, &Operand, BlockId)> {
    let pairs = function.operands_of(phi).iter().enumerate().tuple_windows();
    pairs.filter_map(|((index, input), (_, edge))| match edge.kind {
        OperandKind::Block(from) => Some((index, input, from)),
        _ => None,
    })
}
