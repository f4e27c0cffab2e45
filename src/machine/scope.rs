//! Answers the questions that guards ask about a machine function.

use std::cell::Cell;

use super::flow::{FlowSet, Held, Usage};
use super::{Code, Observer};
use crate::float::Flags;
use crate::ir::{BlockId, Constant, Element, InstId, Lane, Operand, OperandKind, Traits, Type};
use crate::lang::{MachineQuery, Number, Query, Value};
use crate::source::{Span, Symbol, intern};

/// What a [`Value::Subject`] stands for here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Inst(InstId),
    /// Counts the operands of the whole function.
    Operand(usize),
    Block(BlockId),
}

impl Subject {
    /// Subjects are numbered modulo this. A pass may use the remainders from 3 up for its own.
    pub const KINDS: u32 = 8;

    pub fn of(value: &Value) -> Option<Subject> {
        let &Value::Subject(number) = value else { return None };
        let index = (number / Self::KINDS) as usize;
        match number % Self::KINDS {
            0 => Some(Subject::Inst(InstId::new(index))),
            1 => Some(Subject::Operand(index)),
            2 => Some(Subject::Block(BlockId::new(index))),
            _ => None,
        }
    }
}

impl From<Subject> for Value {
    fn from(subject: Subject) -> Value {
        let (kind, index) = match subject {
            Subject::Inst(inst) => (0, inst.raw()),
            Subject::Operand(operand) => (1, operand as u32),
            Subject::Block(block) => (2, block.raw()),
        };
        Value::Subject(index * Subject::KINDS + kind)
    }
}

pub struct Scope<'a> {
    code: &'a Code<'a>,
    /// False while the flows themselves are being worked out.
    knows_flows: bool,
    /// The operand that was last asked about, with its instruction.
    recent: Cell<(usize, InstId)>,
    /// The fact that last decided a question about flows.
    witness: Cell<Option<Held>>,
    /// Set by any answer that depends on more than an opcode, the place and width of an operand,
    /// and that operand's facts.
    situational: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let recent = Cell::new((usize::MAX, InstId::new(0)));
        Scope {
            code,
            knows_flows: true,
            recent,
            witness: Cell::new(None),
            situational: Cell::new(false),
        }
    }

    pub(super) fn without_flows(code: &'a Code<'a>) -> Self {
        Scope { knows_flows: false, ..Scope::new(code) }
    }

    /// Whether any answer was situational since this was last asked.
    pub(super) fn take_situational(&self) -> bool {
        self.situational.take()
    }

    pub fn inst_of(&self, operand: usize) -> InstId {
        if self.recent.get().0 != operand {
            let insts = &self.code.function.insts.raw;
            self.recent.set((
                operand,
                InstId::new(insts.partition_point(|inst| inst.operands.end as usize <= operand)),
            ));
        }
        self.recent.get().1
    }

    /// The instruction that a value is, or is an operand of.
    fn inst(&self, value: &Value) -> Option<InstId> {
        match Subject::of(value)? {
            Subject::Inst(inst) => Some(inst),
            Subject::Operand(operand) => Some(self.inst_of(operand)),
            Subject::Block(_) => None,
        }
    }

    fn operand(&self, value: &Value) -> Option<(usize, &'a Operand)> {
        let Subject::Operand(index) = Subject::of(value)? else { return None };
        Some((index, &self.code.function.operands[index]))
    }

    fn operands(&self, inst: &Value, wanted: impl Fn(&Operand) -> bool) -> Option<Value> {
        let operands = self
            .code
            .operand_range(self.inst(inst)?)
            .filter(|&index| wanted(&self.code.function.operands[index]));
        Some(Value::List(operands.map(|index| Subject::Operand(index).into()).collect()))
    }

    /// The declared type of an operand, or else an integer as wide as its register.
    fn ty(&self, value: &Value) -> Option<Type> {
        let (index, operand) = self.operand(value)?;
        let inst = self.inst_of(index);
        self.code.operand_type(inst, index - self.code.operand_range(inst).start).or_else(|| {
            let bytes =
                self.code.file_of(operand).and_then(|file| self.code.model.unit_bytes[file.base]);
            let bits = bytes
                .zip(self.code.physical(operand))
                .map(|(bytes, register)| 8 * bytes as usize * register.units.len());
            self.situational
                .set(self.situational.get() || !matches!(operand.kind, OperandKind::Physical(_)));
            Some(match (operand.kind, bits.and_then(|bits| bits.try_into().ok())) {
                (OperandKind::Virtual(vreg), _) => self.code.function.vregs[vreg].ty,
                (OperandKind::Constant(ty, _), _) => ty,
                (_, bits) => bits.map_or(Type::OPAQUE, |bits| Type::scalar(Element::Int(bits))),
            })
        })
    }

    fn literal(&self, value: &Value) -> Option<Value> {
        match self.operand(value)?.1.kind {
            OperandKind::Immediate(number) => Some(Value::Constant(
                Type::scalar(Element::Int(64)),
                Constant::Splat(Lane::Int(number)),
            )),
            OperandKind::Constant(ty, constant) => {
                Some(Value::Constant(ty, self.code.function.constants[constant].clone()))
            }
            _ => None,
        }
    }

    /// Whether a fact about the operand is `wanted`, given whether it is in one of the flows.
    fn any_fact(
        &self,
        operand: &Value,
        flows: &Value,
        wanted: impl Fn(bool, &Held) -> bool,
    ) -> Option<bool> {
        let (index, _) = self.operand(operand).filter(|_| self.knows_flows)?;
        let flows = self.flows(flows);
        let mut held =
            self.code.values().parts(index).iter().flat_map(|&node| self.code.facts().of(node));
        let found = held.find(|held| wanted(held.fact.flows.intersects(flows), held));
        self.witness.set(found.copied().or(self.witness.get()));
        Some(found.is_some())
    }

    /// The flows that a name, a type or a list of them stands for.
    fn flows(&self, value: &Value) -> FlowSet {
        let name = match value {
            Value::List(items) => {
                return items.iter().fold(FlowSet::default(), |set, item| set | self.flows(item));
            }
            Value::Text(name)
            | Value::AnyLanes(Element::Named(name))
            | Value::Type(Type { element: Element::Named(name), .. }) => *name,
            Value::AnyLanes(element) | Value::Type(Type { element, .. }) => {
                intern(&element.to_string())
            }
            _ => return FlowSet::default(),
        };
        self.code.model.rules.flows.position(|flow| *flow == name).into_iter().collect()
    }

    fn machine_query(&self, query: MachineQuery, arguments: &[Value]) -> Option<Value> {
        use MachineQuery::*;

        let (code, function) = (self.code, self.code.function);
        let number = |number: u32| Value::Number(Number::Int(number.into()));
        let register = |value| code.physical(self.operand(value)?.1);
        Some(match (query, arguments) {
            (Opcode, [subject]) => Value::Text(function.insts[self.inst(subject)?].opcode),
            (Instruction, [subject]) => Subject::Inst(self.inst(subject)?).into(),
            (Operands, [inst]) => self.operands(inst, |_| true)?,
            (Inputs, [inst]) => {
                self.operands(inst, |operand| !operand.is_def() && !operand.is_implicit())?
            }
            (Reads, [inst]) => self.operands(inst, Operand::reads_register)?,
            (Writes, [inst]) => {
                self.operands(inst, |operand| operand.is_def() && operand.is_register())?
            }
            (HasFlag, [inst, Value::Text(flag)]) => {
                let inst = &function.insts[self.inst(inst)?];
                Value::Bool(match flag.as_str() {
                    "nofpexcept" => inst.traits.contains(Traits::NO_FP_EXCEPT),
                    "noconvergent" => inst.traits.contains(Traits::NO_CONVERGENT),
                    word => inst.flags.contains(Flags::from_word(word)?),
                })
            }
            (Bundled, [inst]) => {
                let head = function.bundle_head(self.inst(inst)?);
                let members = [head].into_iter().chain(function.bundled_after(head));
                let others = members.filter(|&member| {
                    Some(member) != self.inst(inst)
                        && code.opcode(member).generic != Some(super::Generic::Bundle)
                });
                Value::List(others.map(|member| Subject::Inst(member).into()).collect())
            }
            (IsRegister, [operand]) => Value::Bool(self.operand(operand)?.1.is_register()),
            (IsImplicit, [operand]) => Value::Bool(self.operand(operand)?.1.is_implicit()),
            (IsMoved, [operand]) => Value::Bool(
                self.knows_flows.then(|| code.values())?.usage(self.operand(operand)?.0)
                    == Usage::Handed,
            ),
            (RegisterFile, [operand]) => {
                let base = code
                    .file_of(self.operand(operand)?.1)
                    .map(|file| &code.model.registers().files[file.base]);
                Value::Text(base.map_or_else(|| intern(""), |file| file.prefix))
            }
            (RegisterNumber, [operand]) => {
                number(register(operand).filter(|it| it.file.is_some())?.indices.start)
            }
            (RegisterCount, [operand]) => number(register(operand)?.indices.len().max(1) as u32),
            (Overlaps, [a, Value::Text(name)]) => {
                let named = code.model.registers().find(*name);
                let overlaps = register(a).zip(named).is_some_and(|(a, b)| a.overlaps(&b));
                Value::Bool(overlaps || self.operand(a)?.1.kind == OperandKind::Physical(*name))
            }
            (Overlaps, [a, b]) => {
                Value::Bool(match (self.operand(a)?.1.kind, self.operand(b)?.1.kind) {
                    (OperandKind::Virtual(a), OperandKind::Virtual(b)) => a == b,
                    _ => register(a).zip(register(b)).is_some_and(|(a, b)| a.overlaps(b)),
                })
            }
            (MayHold, [operand, flows]) => {
                Value::Bool(self.any_fact(operand, flows, |inside, _| inside)?)
            }
            (MustHold, [operand, flows]) => {
                Value::Bool(!self.any_fact(operand, flows, |inside, _| !inside)?)
            }
            (MayHoldMoved, [operand, flows]) => {
                Value::Bool(
                    self.any_fact(operand, flows, |inside, held| inside && held.fact.moved)?,
                )
            }
            (Property, [Value::Text(key)]) => {
                let text = function.machine.property(*key).map_or("", |value| value.as_str());
                let parsed = text
                    .parse()
                    .map(Value::Bool)
                    .ok()
                    .or_else(|| text.parse().ok().map(|it| Value::Number(Number::Int(it))));
                parsed.unwrap_or_else(|| Value::Text(intern(text)))
            }
            _ => return None,
        })
    }
}

impl Observer for Scope<'_> {
    fn code(&self) -> &Code<'_> {
        self.code
    }

    fn query(&self, query: Query, arguments: &[Value]) -> Option<Value> {
        use MachineQuery::{Instruction, IsImplicit, MayHold, MayHoldMoved, MustHold, Opcode};

        let steady = matches!(
            query,
            Query::Type
                | Query::DefinedBy
                | Query::Machine(
                    Opcode | Instruction | IsImplicit | MayHold | MustHold | MayHoldMoved
                )
        );
        self.situational.set(self.situational.get() || !steady);
        let function = self.code.function;
        Some(match (query, arguments) {
            (Query::Machine(query), _) => return self.machine_query(query, arguments),
            (Query::DefinedBy, [inst, Value::List(opcodes)]) => {
                let Subject::Inst(inst) = Subject::of(inst)? else { return None };
                Value::Bool(self.code.model.is_in(self.code.opcode(inst), opcodes))
            }
            (Query::Type, [operand]) => Value::Type(self.ty(operand)?),
            (Query::Literal, [operand]) => self.literal(operand)?,
            (Query::IsLiteral, [operand]) => Value::Bool(self.literal(operand).is_some()),
            (Query::IsConstant, [operand]) => Value::Bool(!self.operand(operand)?.1.is_register()),
            (Query::Same, [a, b]) => Value::Bool(match self.operand(a).zip(self.operand(b)) {
                Some(((_, a), (_, b))) => (a.kind, a.subregister) == (b.kind, b.subregister),
                None => a == b,
            }),
            (Query::Class, [operand]) => Value::Text(match self.operand(operand)?.1.kind {
                OperandKind::Virtual(vreg) => {
                    function.vregs[vreg].class.unwrap_or_else(|| intern(""))
                }
                _ => intern(""),
            }),
            (Query::Dialect, []) => Value::Text(intern(&function.dialect.to_string())),
            _ => return None,
        })
    }

    fn field(&self, value: &Value, name: Symbol) -> Option<Value> {
        self.situational.set(true);
        let Subject::Inst(inst) = Subject::of(value)? else { return None };
        let position = self.code.decl(inst)?.position(name)?;
        Some(Subject::Operand(self.code.operand_range(inst).start + position).into())
    }

    fn describe(&self, subject: &Value) -> Option<String> {
        let function = self.code.function;
        Some(match Subject::of(subject)? {
            Subject::Inst(inst) => function.insts[inst].opcode.to_string(),
            Subject::Block(block) => format!("bb.{}", function.blocks[block].number),
            Subject::Operand(index) => match function.operands[index].kind {
                OperandKind::Physical(name) => format!("${name}"),
                OperandKind::Virtual(vreg) => {
                    format!("%{}", function.machine.vreg_names.get(vreg)?)
                }
                OperandKind::Immediate(number) => number.to_string(),
                OperandKind::Slot(slot) => {
                    format!("%stack.{}", function.machine.slots[slot].number)
                }
                OperandKind::Block(block) => format!("%bb.{}", function.blocks[block].number),
                OperandKind::Text(text) | OperandKind::RegisterMask(text) => text.to_string(),
                _ => "an operand".to_owned(),
            },
        })
    }

    fn span(&self, subject: &Value) -> Option<Span> {
        let function = self.code.function;
        Some(match Subject::of(subject)? {
            Subject::Inst(inst) => function.insts[inst].span,
            Subject::Operand(index) => function.operands[index].span,
            Subject::Block(block) => function.blocks[block].span,
        })
    }

    fn take_witness(&self) -> Option<Held> {
        self.witness.take()
    }
}
