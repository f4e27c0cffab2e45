//! What generic MIR leaves unsaid: which registers hold floats, and which hold constants.
//!
//! An `s32` is a float if an operator that takes only floats reads or writes it, or if copies, PHIs
//! and selects tie it to such a register. An instruction that needs the same register as an integer
//! then fails to match its operator, and stays outside the graph.

use index_vec::IndexVec;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use super::spellings::{Spellings, shapes};
use super::{register, result_and_rest};
use crate::float::{Float, Format};
use crate::ir::{Constant, Element, Function, InstId, Lane, Operand, OperandKind, Type, VReg};
use crate::lang::{Shape, Slot};

/// The type of each register, with floats for the integers that are used as floats.
pub fn infer_types(function: &Function, spellings: &Spellings) -> IndexVec<VReg, Type> {
    let mut tied = UnionFind::<u32>::new(function.vregs.len());
    let mut floats = Vec::new();
    for (id, inst) in function.insts.iter_enumerated() {
        let Some((result, rest)) = result_and_rest(function, id) else { continue };
        let (ops, rest) = spellings.candidates(inst.opcode, rest);
        let passes_on = inst.opcode == spellings.fixed.copy || spellings.fixed.is_phi(inst.opcode);
        if passes_on {
            rest.iter()
                .filter_map(register)
                .for_each(|source| _ = tied.union(result.raw(), source.raw()));
        } else if let Some(&op) = ops.first() {
            let op = &spellings.rules.ops[op];
            let registers = [Some(result)].into_iter().chain(rest.iter().map(register));
            let slots: SmallVec<[(Shape, VReg); 4]> = shapes(op)
                .zip(registers)
                .filter_map(|(shape, vreg)| Some((shape, vreg?)))
                .collect();
            for &(shape, vreg) in &slots {
                let Element::Int(bits) = function.vregs[vreg].ty.element else { continue };
                floats.extend(
                    only_format(op.generics.elements_of(&shape), bits).map(|format| (vreg, format)),
                );
                let is_variable = matches!(shape.element, Slot::Variable(_));
                let is_twin = |&&(other, twin): &&(Shape, VReg)| {
                    other.element == shape.element
                        && function.vregs[twin].ty.element == Element::Int(bits)
                };
                let twin = slots.iter().find(is_twin).filter(|_| is_variable);
                twin.into_iter().for_each(|(_, twin)| _ = tied.union(vreg.raw(), twin.raw()));
            }
        }
    }
    let mut formats = vec![None; function.vregs.len()];
    for (vreg, format) in floats {
        formats[tied.find_mut(vreg.raw()) as usize].get_or_insert(format);
    }
    let types = function.vregs.iter_enumerated().map(|(vreg, info)| {
        match (formats[tied.find_mut(vreg.raw()) as usize], info.ty.element) {
            (Some(format), Element::Int(bits)) if format.bits() == u32::from(bits) => {
                Type { element: Element::Float(format), ..info.ty }
            }
            _ => info.ty,
        }
    });
    types.collect()
}

/// The format that a register of this width must have to be one of `elements`.
fn only_format(elements: &[Element], bits: u16) -> Option<Format> {
    let formats = elements.iter().filter_map(|element| Type::scalar(*element).format());
    // GlobalISel takes a bare `s16` for a half, which sorts before a bfloat.
    let format = formats.filter(|format| format.bits() == u32::from(bits)).min();
    format.filter(|_| !elements.contains(&Element::Int(bits)))
}

/// The constant that an instruction makes, as one of type `ty`, given those in other registers.
pub fn constant<'a>(
    function: &Function,
    inst: InstId,
    ty: Type,
    spellings: &Spellings,
    held: impl Fn(VReg) -> Option<&'a Constant>,
) -> Option<Constant> {
    let (opcode, fixed) = (function.insts[inst].opcode, &spellings.fixed);
    let operands = &function.operands_of(inst)[1..];
    let lane = |operand: &Operand| match operand.kind {
        OperandKind::Constant(_, id) => Some(function.constants[id].lane(0)),
        _ => Some(held(register(operand)?)?.lane(0)),
    };
    let makers = [fixed.float_constant, fixed.int_constant, fixed.build_vector];
    let lanes: Vec<_> = if opcode == fixed.undefined {
        vec![Lane::Undef]
    } else if makers.contains(&opcode) && operands.len() == usize::from(ty.lane_count()) {
        operands.iter().map(lane).collect::<Option<_>>()?
    } else {
        return None;
    };
    let lanes =
        lanes.into_iter().map(|lane| reinterpret(lane, ty.element)).collect::<Option<_>>()?;
    Some(Constant::from_lanes(lanes))
}

/// The same bits as another kind of element.
fn reinterpret(lane: Lane, element: Element) -> Option<Lane> {
    let bits = match lane {
        Lane::Float(value) => value.bits,
        Lane::Int(value) => value as u64,
        Lane::Undef | Lane::Poison => return Some(lane),
    };
    match element {
        Element::Float(format) => {
            Some(Lane::Float(Float { format, bits: bits & (u64::MAX >> (64 - format.bits())) }))
        }
        Element::Int(width @ 1..=64) => {
            Some(Lane::Int((bits as i64) << (64 - width) >> (64 - width)))
        }
        _ => None,
    }
}
