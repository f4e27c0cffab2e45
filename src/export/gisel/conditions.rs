//! The C++ that limits a match to the types, the denormal modes and the guard of its rule.

use itertools::Itertools;

use super::Refusal;
use super::pattern::Match;
use crate::float::{DenormalMode, DenormalSet, Format};
use crate::ir::Element;
use crate::lang::{
    BinaryOp, Builtin, Expr, ExprKind, Number, PatternKind, Query, Shape, Slot, UnaryOp, Value,
};

const FUNCTION: &str = "${mi0}->getMF()";

fn type_of(register: &str) -> String {
    format!("MRI.getType(${{{register}}}.getReg())")
}

impl Match<'_> {
    pub(super) fn conditions(&self) -> Result<Vec<String>, Refusal> {
        let mut conditions = Vec::new();
        for (register, shape) in
            self.registers.iter().unique_by(|(_, shape)| format!("{:?}", shape.element))
        {
            conditions.push(self.widths(register, shape)?);
            conditions.extend(self.denormals(register, shape));
        }
        for (register, shape) in
            self.registers.iter().unique_by(|(_, shape)| format!("{:?}", shape.lanes))
        {
            let ty = type_of(register);
            conditions.extend(match shape.lanes {
                Slot::Fixed(None) => Some(format!("{ty}.isScalar()")),
                Slot::Fixed(Some(count)) => {
                    Some(format!("{ty}.isFixedVector() && {ty}.getNumElements() == {count}"))
                }
                Slot::Variable(_) => None,
            });
        }
        conditions.extend(self.same_types());
        conditions.extend(self.rule.guard.as_ref().map(|guard| self.test(guard)).transpose()?);
        conditions.retain(|condition| condition != "true");
        Ok(conditions)
    }

    /// Generic MIR knows only the width of a lane, and takes 16 bits for a half.
    fn widths(&self, register: &str, shape: &Shape) -> Result<String, Refusal> {
        let patterns = self.rule.left.walk().chain(self.rule.right.walk());
        let literals = patterns.filter(|it| it.shape.element == shape.element).filter_map(|it| {
            match it.kind {
                PatternKind::Literal(number) => Some(number),
                _ => None,
            }
        });
        let literals = literals.collect_vec();
        let elements = self.rule.generics.elements_of(shape).iter().copied();
        let width = |element| match element {
            Element::Float(format) if format != Format::Bf16 => Some(format.bits()),
            Element::Int(bits) => Some(bits.into()),
            _ => None,
        };
        let fitting =
            elements.filter(|&element| literals.iter().all(|number| number.at(element).is_some()));
        let widths =
            fitting.filter_map(width).sorted().dedup().map(|bits| format!("{bits}u")).join(", ");
        if widths.is_empty() {
            return Err("generic MIR cannot tell its types from others".to_owned());
        }
        Ok(format!("is_contained({{{widths}}}, {}.getScalarSizeInBits())", type_of(register)))
    }

    /// A conversion does not tie its operand's type to anything, though the rule may.
    fn same_types(&self) -> Vec<String> {
        let applications =
            self.rule.left.walk().filter_map(|it| Some((it.shape, it.application()?)));
        let has_conversion =
            { applications }.any(|(shape, it)| it.operands.iter().all(|it| it.shape != shape));
        let registers =
            self.registers.iter().unique_by(|(name, _)| name).filter(|_| has_conversion);
        let equate = |(register, shape): &(String, Shape)| {
            let first = self.register_of(*shape).ok().filter(|first| first != register)?;
            Some(format!("{} == {}", type_of(register), type_of(first)))
        };
        registers.filter_map(equate).collect()
    }

    fn denormals(&self, register: &str, shape: &Shape) -> Vec<String> {
        let modes = self.rule.denormals.unwrap_or(DenormalSet::IEEE);
        if modes.is_all() || !self.is_float(shape) {
            return Vec::new();
        }
        let name = |mode| match mode {
            DenormalMode::PreserveSign => "DenormalMode::PreserveSign",
            DenormalMode::PositiveZero => "DenormalMode::PositiveZero",
            _ => "DenormalMode::IEEE",
        };
        let (modes, ty) = (modes.modes().map(name).join(", "), type_of(register));
        let mode =
            format!("{FUNCTION}->getDenormalMode(getFltSemanticForLLT({ty}.getScalarType()))");
        ["Input", "Output"]
            .map(|stage| format!("is_contained({{{modes}}},\n{:21}{mode}.{stage})", ""))
            .into()
    }

    fn test(&self, expr: &Expr) -> Result<String, Refusal> {
        let unknown = || "its guard cannot be written for GlobalISel".to_owned();
        Ok(match &expr.kind {
            ExprKind::Value(Value::Bool(truth)) => truth.to_string(),
            ExprKind::Query(Query::NszFreesResult, _) => "true".to_owned(),
            ExprKind::Feature(name) => {
                format!("{FUNCTION}->getSubtarget().checkFeatures(\"+{name}\")")
            }
            ExprKind::Call(id, arguments) if arguments.is_empty() => {
                self.test(self.rules.definitions[*id].body.as_ref().ok_or_else(unknown)?)?
            }
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!({})", self.test(operand)?),
            ExprKind::Binary(BinaryOp::And, pair) => {
                format!("{} && {}", self.test(&pair[0])?, self.test(&pair[1])?)
            }
            ExprKind::Binary(BinaryOp::Or, pair) => {
                format!("({} || {})", self.test(&pair[0])?, self.test(&pair[1])?)
            }
            ExprKind::Binary(BinaryOp::Equal, pair) => self.one_use(pair).ok_or_else(unknown)?,
            ExprKind::Builtin(builtin, arguments) => {
                self.on_constant(*builtin, arguments).ok_or_else(unknown)?
            }
            _ => return Err(unknown()),
        })
    }

    fn one_use(&self, [uses, count]: &[Expr; 2]) -> Option<String> {
        let ExprKind::Query(Query::Uses, arguments) = &uses.kind else { return None };
        let ExprKind::Variable(variable) = arguments[0].kind else { return None };
        (count.value() == Some(&Value::Number(Number::Int(1))))
            .then(|| format!("MRI.hasOneNonDBGUse(${{{}}}.getReg())", self.variable(variable)))
    }

    fn on_constant(&self, builtin: Builtin, arguments: &[Expr]) -> Option<String> {
        let method = match builtin {
            Builtin::IsNegative => "isNegative()",
            Builtin::IsZero => "isZero()",
            Builtin::IsNan => "isNaN()",
            Builtin::IsInf => "isInfinity()",
            Builtin::IsSubnormal => "isDenormal()",
            Builtin::HasExactInverse => "getExactInverse(nullptr)",
            _ => return None,
        };
        Some(format!("{}.{method}", self.constant_value(arguments.first()?)?))
    }

    fn constant_value(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Variable(variable) if self.float_constants.contains(variable) => {
                Some(format!("${{{}_imm}}.getFPImm()->getValueAPF()", self.variable(*variable)))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => {
                Some(format!("neg({})", self.constant_value(operand)?))
            }
            _ => None,
        }
    }
}
