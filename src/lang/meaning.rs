//! Reads an operator's `means:` and checks its types.
//!
//! Float arithmetic is exact, and stands only inside a call that says how it is rounded. A meaning
//! that passes gives a value of the operator's result type for any operands, so evaluating it needs no
//! further checks.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use strum::VariantNames;

use super::syntax::{Expr, ExprKind, Name};
use super::{BinaryOp, Number, Op, Slot, UnaryOp};
use crate::float::{
    Arithmetic, Classes, Exact, Function, IntOp, Meaning, Method, OnNan, Primitive, Rounding,
    Signedness, Term,
};
use crate::ir::Element;
use crate::source::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Gives `op` its meaning, and all that follows from it.
pub(super) fn define(op: &mut Op, means: &Expr) -> Result<()> {
    let meaning = Reader { op }.meaning(means)?;
    op.arithmetic = meaning.is_arithmetic();
    op.chooses = meaning.chooses();
    for (position, param) in op.params.iter_mut().enumerate() {
        param.sight = meaning.sight(position);
    }
    op.meaning = Some(meaning);
    Ok(())
}

/// The element type of a term.
type Ty = Slot<Element>;

const CONDITION: Ty = Slot::Fixed(Element::Int(1));

/// The primitives on floats, by name, with the number of their arguments.
const ON_FLOATS: [(&str, usize, Primitive); 18] = [
    ("abs", 1, Primitive::Abs),
    ("copysign", 2, Primitive::CopySign),
    ("flush", 1, Primitive::Flush),
    ("canonical", 1, Primitive::Canonical),
    ("minimum", 2, Primitive::Extreme(Less, OnNan::Propagate)),
    ("maximum", 2, Primitive::Extreme(Greater, OnNan::Propagate)),
    ("minimum_number", 2, Primitive::Extreme(Less, OnNan::Ignore)),
    ("maximum_number", 2, Primitive::Extreme(Greater, OnNan::Ignore)),
    ("unordered", 2, Primitive::Compare(&[None])),
    ("is_zero", 1, Primitive::Is(Classes::ZERO)),
    ("is_subnormal", 1, Primitive::Is(Classes::SUBNORMAL)),
    ("is_infinite", 1, Primitive::Is(Classes::INFINITE)),
    ("is_nan", 1, Primitive::Is(Classes::NAN)),
    ("is_signalling", 1, Primitive::Is(Classes::SIGNALLING)),
    ("is_negative", 1, Primitive::IsNegative),
    ("class_bit", 1, Primitive::ClassBit),
    ("to_signed", 1, Primitive::ToInt(Signedness::Signed)),
    ("to_unsigned", 1, Primitive::ToInt(Signedness::Unsigned)),
];

/// The calls that round, and the direction of each. `approx` has none.
const ROUNDINGS: [(&str, Option<Rounding>); 4] = [
    ("round", Some(Rounding::NearestTiesToEven)),
    ("round_toward_zero", Some(Rounding::TowardZero)),
    ("round_up", Some(Rounding::TowardPositive)),
    ("approx", None),
];

struct Reader<'a> {
    op: &'a Op,
}

/// Whole meanings.
impl Reader<'_> {
    fn meaning(&self, means: &Expr) -> Result<Meaning> {
        let result = self.op.result;
        let lanes_of = |operand: usize| self.op.params[operand].shape.lanes;
        let is_scalar = |operand: usize| lanes_of(operand) == Slot::Fixed(None);
        let mut operands = 0..self.op.params.len();
        let (meaning, lanes_agree) = match &means.kind {
            ExprKind::List(items) => {
                let terms = items.iter().map(|item| self.term_of(item, result.element));
                let count = u16::try_from(items.len()).ok().and_then(|n| n.try_into().ok());
                let agree = count.is_some() && result.lanes == Slot::Fixed(count);
                (Meaning::Lanes(terms.collect::<Result<_>>()?), agree && operands.all(is_scalar))
            }
            ExprKind::Call(name, arguments) if name.as_str() == "lane" => {
                let [vector, index] = self.moved(*name, arguments)?;
                (Meaning::Extract { vector, index }, is_scalar(index))
            }
            ExprKind::Call(name, arguments) if name.as_str() == "with_lane" => {
                let [vector, element, index] = self.moved(*name, arguments)?;
                let agree =
                    lanes_of(vector) == result.lanes && is_scalar(element) && is_scalar(index);
                (Meaning::Insert { vector, element, index }, agree)
            }
            ExprKind::Call(name, arguments) if name.as_str() == "shuffle" => {
                let [first, second, mask] = self.moved(*name, arguments)?;
                (Meaning::Shuffle { first, second, mask }, lanes_of(mask) == result.lanes)
            }
            _ => (
                Meaning::Lanewise(self.term_of(means, result.element)?),
                operands
                    .map(lanes_of)
                    .all(|lanes| lanes == result.lanes || !matches!(lanes, Slot::Fixed(Some(_)))),
            ),
        };
        let message = "this meaning does not fit the lanes of the operands and the result";
        lanes_agree.then_some(meaning).ok_or_else(|| Diagnostic::error(means.span, message))
    }

    /// The operands of a move of lanes. The last says which lanes.
    fn moved<const N: usize>(&self, name: Name, arguments: &[Expr]) -> Result<[usize; N]> {
        let mut operands = [0; N];
        for (position, argument) in exactly(N, name, arguments)?.iter().enumerate() {
            let (term, _) = if position + 1 == N {
                self.int(argument, None)?
            } else {
                (self.term_of(argument, self.op.result.element)?, CONDITION)
            };
            let Term::Operand(operand) = term else {
                return Err(Diagnostic::error(
                    argument.span,
                    format!("`{name}` takes only operands"),
                ));
            };
            operands[position] = operand;
        }
        Ok(operands)
    }
}

/// Types.
impl Reader<'_> {
    fn elements<'s>(&'s self, ty: &'s Ty) -> &'s [Element] {
        match ty {
            Slot::Fixed(element) => std::slice::from_ref(element),
            Slot::Variable(variable) => &self.op.generics.elements[*variable],
        }
    }

    fn is_float(&self, ty: Ty) -> bool {
        self.elements(&ty).iter().all(|element| matches!(element, Element::Float(_)))
    }

    fn is_int(&self, ty: Ty) -> bool {
        self.elements(&ty).iter().all(|element| matches!(element, Element::Int(_)))
    }

    /// The type to which arithmetic rounds: the result's, or else the first float operand's.
    fn float_type(&self, at: &Expr) -> Result<Ty> {
        let shapes =
            std::iter::once(&self.op.result).chain(self.op.params.iter().map(|p| &p.shape));
        let found = shapes.map(|shape| shape.element).find(|&ty| self.is_float(ty));
        found.ok_or_else(|| Diagnostic::error(at.span, "this operator has no float type"))
    }

    fn int_result(&self, at: &Expr) -> Result<Ty> {
        let message = "this gives an integer of the result's type, and the result is not one";
        let ty = Some(self.op.result.element).filter(|&ty| self.is_int(ty));
        ty.ok_or_else(|| Diagnostic::error(at.span, message))
    }

    fn term_of(&self, expr: &Expr, wanted: Ty) -> Result<Term> {
        let (term, ty) = self.term(expr)?;
        if ty == wanted {
            return Ok(term);
        }
        let error = Diagnostic::error(expr.span, "this does not have the type that is needed here");
        Err(if self.is_float(wanted) {
            error.help("`round(...)` converts a number")
        } else {
            error
        })
    }

    fn float(&self, expr: &Expr) -> Result<(Term, Ty)> {
        let found = match number(expr) {
            Some(Number::Int(value)) => (Term::Real(value as f64), self.float_type(expr)?),
            _ => self.term(expr)?,
        };
        let error = || Diagnostic::error(expr.span, "expected a float");
        self.is_float(found.1).then_some(found).ok_or_else(error)
    }

    /// A number takes the type `beside`, if there is one.
    fn int(&self, expr: &Expr, beside: Option<Ty>) -> Result<(Term, Ty)> {
        let found = match (number(expr), beside) {
            (Some(Number::Int(value)), Some(ty)) => (Term::Integer(value), ty),
            (_, Some(ty)) => (self.term_of(expr, ty)?, ty),
            (_, None) => self.term(expr)?,
        };
        let error = || Diagnostic::error(expr.span, "expected an integer");
        self.is_int(found.1).then_some(found).ok_or_else(error)
    }
}

/// Terms.
impl Reader<'_> {
    fn term(&self, expr: &Expr) -> Result<(Term, Ty)> {
        match number(expr) {
            Some(Number::Real(value)) => return Ok((Term::Real(value), self.float_type(expr)?)),
            Some(Number::Int(value)) => return Ok((Term::Integer(value), self.int_result(expr)?)),
            None => {}
        }
        match &expr.kind {
            ExprKind::Word(name) => self.word(*name),
            ExprKind::Call(name, arguments) => self.call(expr, *name, arguments),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op, operands) => self.binary(expr, *op, operands),
            ExprKind::If(parts) => {
                let (yes, ty) = self.term(&parts[1])?;
                Ok((
                    choose(self.term_of(&parts[0], CONDITION)?, yes, self.term_of(&parts[2], ty)?),
                    ty,
                ))
            }
            ExprKind::Variable(name) => {
                Err(Diagnostic::error(expr.span, "an operand has no `$` here")
                    .help(format!("write `{name}`")))
            }
            _ => Err(Diagnostic::error(expr.span, "this cannot be part of a meaning")),
        }
    }

    fn word(&self, name: Name) -> Result<(Term, Ty)> {
        let params = &self.op.params;
        if let Some(position) = params.iter().position(|param| param.name == name.text) {
            return Ok((Term::Operand(position), params[position].shape.element));
        }
        name.as_str().parse().map(|holds| (Term::Truth(holds), CONDITION)).map_err(|_| {
            Diagnostic::error(name.span, format!("`{}` has no operand `{name}`", self.op.name))
                .suggest(name.as_str(), params.iter().map(|param| param.name.as_str()))
        })
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> Result<(Term, Ty)> {
        if op == UnaryOp::Not {
            return Ok((not(self.term_of(operand, CONDITION)?), CONDITION));
        }
        let (term, ty) = self.term(operand)?;
        let term = match op {
            UnaryOp::Negate if self.is_float(ty) => Term::Apply(Primitive::Negate, vec![term]),
            _ if !self.is_int(ty) => {
                return Err(Diagnostic::error(operand.span, "expected an integer"));
            }
            UnaryOp::Negate => {
                Term::Apply(Primitive::Int(IntOp::Sub), vec![Term::Integer(0), term])
            }
            _ => Term::Apply(Primitive::Int(IntOp::Xor), vec![term, Term::Integer(-1)]),
        };
        Ok((term, ty))
    }

    fn binary(&self, expr: &Expr, op: BinaryOp, [a, b]: &[Expr; 2]) -> Result<(Term, Ty)> {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            let (a, b) = (self.term_of(a, CONDITION)?, self.term_of(b, CONDITION)?);
            let (yes, no) =
                if op == BinaryOp::And { (b, Term::Truth(false)) } else { (Term::Truth(true), b) };
            return Ok((choose(a, yes, no), CONDITION));
        }
        let (pair, ty) = self.pair(a, b)?;
        if !self.is_float(ty) {
            return self.on_ints(expr, op, pair, ty);
        }
        let Some(orders) = orders(op) else {
            return Err(Diagnostic::error(
                expr.span,
                "float arithmetic must say how it is rounded",
            )
            .help("write `round(...)` around it"));
        };
        Ok((Term::Apply(Primitive::Compare(orders), pair), CONDITION))
    }

    /// Two floats, or two integers of one type. Each is read once, so nesting costs linear time.
    fn pair(&self, a: &Expr, b: &Expr) -> Result<(Vec<Term>, Ty)> {
        let swapped = number(a).is_some();
        let (first, second) = if swapped { (b, a) } else { (a, b) };
        let (first, ty) = self.term(first)?;
        let (second, _) =
            if self.is_float(ty) { self.float(second)? } else { self.int(second, Some(ty))? };
        Ok((if swapped { vec![second, first] } else { vec![first, second] }, ty))
    }

    fn on_ints(
        &self,
        expr: &Expr,
        op: BinaryOp,
        mut pair: Vec<Term>,
        ty: Ty,
    ) -> Result<(Term, Ty)> {
        use BinaryOp as B;
        let int_op = match op {
            B::Equal | B::NotEqual => IntOp::Eq,
            B::Less | B::LessOrEqual | B::Greater | B::GreaterOrEqual => IntOp::Slt,
            _ => op.on_ints().ok_or_else(|| {
                Diagnostic::error(expr.span, "a meaning cannot do this to integers")
            })?,
        };
        if matches!(op, B::Greater | B::LessOrEqual) {
            pair.reverse();
        }
        let term = Term::Apply(Primitive::Int(int_op), pair);
        let is_negated = matches!(op, B::NotEqual | B::LessOrEqual | B::GreaterOrEqual);
        Ok((
            if is_negated { not(term) } else { term },
            if int_op.compares() { CONDITION } else { ty },
        ))
    }

    fn call(&self, expr: &Expr, name: Name, arguments: &[Expr]) -> Result<(Term, Ty)> {
        let word = name.as_str();
        if let Some((_, rounding)) = ROUNDINGS.iter().find(|entry| entry.0 == word) {
            let mut leaves = Vec::new();
            let exact = self.exact(&exactly(1, name, arguments)?[0], &mut leaves)?;
            let method = rounding.map_or(Method::Approximate(self.op.name), Method::Ieee);
            return Ok((
                Term::Apply(Primitive::Round(method, exact), leaves),
                self.float_type(expr)?,
            ));
        }
        if let Some((_, arity, primitive)) = ON_FLOATS.iter().find(|entry| entry.0 == word) {
            return self.on_floats(expr, primitive, exactly(*arity, name, arguments)?);
        }
        if let Ok(op) = word.parse::<IntOp>() {
            return self.int_call(expr, op, exactly(op.arity(), name, arguments)?);
        }
        match word {
            "either" => {
                let arguments = exactly(2, name, arguments)?;
                let (first, ty) = self.term(&arguments[0])?;
                Ok((Term::Either(Box::new([first, self.term_of(&arguments[1], ty)?])), ty))
            }
            "unknown" => {
                let terms = arguments.iter().map(|argument| Ok(self.term(argument)?.0));
                let primitive = Primitive::Unknown(self.op.name);
                Ok((Term::Apply(primitive, terms.collect::<Result<_>>()?), self.op.result.element))
            }
            _ => Err(unknown_call(name)),
        }
    }

    fn on_floats(
        &self,
        expr: &Expr,
        primitive: &Primitive,
        arguments: &[Expr],
    ) -> Result<(Term, Ty)> {
        use Primitive::*;
        let read: Vec<_> = arguments.iter().map(|x| self.float(x)).collect::<Result<_>>()?;
        let (terms, types): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let ty = match primitive {
            Compare(_) | Is(_) | IsNegative => CONDITION,
            ClassBit => Slot::Fixed(Element::Int(32)),
            ToInt(_) => self.int_result(expr)?,
            Canonical | Extreme(..) if types.iter().any(|&ty| self.float_type(expr) != Ok(ty)) => {
                return Err(Diagnostic::error(expr.span, "these must have the type of the result"));
            }
            _ => types[0],
        };
        Ok((Term::Apply(primitive.clone(), terms), ty))
    }

    fn int_call(&self, expr: &Expr, op: IntOp, arguments: &[Expr]) -> Result<(Term, Ty)> {
        let (terms, ty) = match arguments {
            [a, b] => self.pair(a, b)?,
            _ => self.term(&arguments[0]).map(|(term, ty)| (vec![term], ty))?,
        };
        let ty = match op {
            _ if !self.is_int(ty) => return Err(Diagnostic::error(expr.span, "expected integers")),
            _ if op.compares() => CONDITION,
            _ if op.resizes() => self.int_result(expr)?,
            _ => ty,
        };
        Ok((Term::Apply(Primitive::Int(op), terms), ty))
    }
}

/// Exact arithmetic.
impl Reader<'_> {
    fn exact(&self, expr: &Expr, leaves: &mut Vec<Term>) -> Result<Exact> {
        if let Some(value) = number(expr) {
            return Ok(Exact::Real(match value {
                Number::Int(value) => value as f64,
                Number::Real(value) => value,
            }));
        }
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Negate, x) => self.exact(x, leaves).map(negated),
            ExprKind::Binary(op, operands) => {
                let (a, b) = (self.exact(&operands[0], leaves)?, self.exact(&operands[1], leaves)?);
                op.on_floats(a, b).ok_or_else(|| Diagnostic::error(expr.span, "expected a float"))
            }
            _ => self.exact_atom(expr, leaves),
        }
    }

    /// A call of an exact function, or else a term, which becomes a leaf.
    fn exact_atom(&self, expr: &Expr, leaves: &mut Vec<Term>) -> Result<Exact> {
        if let ExprKind::Call(name, arguments) = &expr.kind {
            let argument = || exactly(1, *name, arguments).map(|arguments| &arguments[0]);
            if let Ok(function) = name.as_str().parse() {
                return Ok(Exact::Unary(function, Box::new(self.exact(argument()?, leaves)?)));
            }
            if let Some(from_int) = from_int(name.as_str()) {
                leaves.push(self.int(argument()?, None)?.0);
                return Ok(from_int(leaves.len() - 1));
            }
        }
        leaves.push(self.float(expr)?.0);
        Ok(Exact::Float(leaves.len() - 1))
    }
}

/// What the symbols of arithmetic compute, in meanings and in guards alike.
impl BinaryOp {
    pub fn on_floats(self, a: Exact, b: Exact) -> Option<Exact> {
        let (arithmetic, b) = match self {
            BinaryOp::Add => (Arithmetic::Add, b),
            BinaryOp::Subtract => (Arithmetic::Add, negated(b)),
            BinaryOp::Multiply => (Arithmetic::Mul, b),
            BinaryOp::Divide => (Arithmetic::Div, b),
            BinaryOp::Remainder => (Arithmetic::Rem, b),
            _ => return None,
        };
        Some(Exact::Binary(arithmetic, Box::new([a, b])))
    }

    pub fn on_ints(self) -> Option<IntOp> {
        Some(match self {
            BinaryOp::Add => IntOp::Add,
            BinaryOp::Subtract => IntOp::Sub,
            BinaryOp::Multiply => IntOp::Mul,
            BinaryOp::BitAnd => IntOp::And,
            BinaryOp::BitOr => IntOp::Or,
            BinaryOp::BitXor => IntOp::Xor,
            BinaryOp::ShiftLeft => IntOp::Shl,
            _ => return None,
        })
    }
}

fn negated(exact: Exact) -> Exact {
    Exact::Unary(Function::Neg, Box::new(exact))
}

/// The exact function of an integer that has this name.
fn from_int(name: &str) -> Option<fn(usize) -> Exact> {
    match name {
        "signed" => Some(|leaf| Exact::Int(Signedness::Signed, leaf)),
        "unsigned" => Some(|leaf| Exact::Int(Signedness::Unsigned, leaf)),
        "pow2" => Some(Exact::Pow2),
        _ => None,
    }
}

fn unknown_call(name: Name) -> Diagnostic {
    let word = name.as_str();
    if Function::VARIANTS.contains(&word) || from_int(word).is_some() {
        return Diagnostic::error(name.span, format!("`{name}` must say how it is rounded"))
            .help("write `round(...)` or `approx(...)` around it");
    }
    let known = (ON_FLOATS.iter().map(|entry| entry.0))
        .chain(ROUNDINGS.iter().map(|entry| entry.0))
        .chain([Function::VARIANTS, IntOp::VARIANTS, &["either", "unknown"]].concat());
    Diagnostic::error(name.span, format!("a meaning has no primitive `{name}`"))
        .suggest(word, known)
}

fn orders(comparison: BinaryOp) -> Option<&'static [Option<Ordering>]> {
    Some(match comparison {
        BinaryOp::Equal => &[Some(Equal)],
        BinaryOp::NotEqual => &[Some(Less), Some(Greater), None],
        BinaryOp::Less => &[Some(Less)],
        BinaryOp::LessOrEqual => &[Some(Less), Some(Equal)],
        BinaryOp::Greater => &[Some(Greater)],
        BinaryOp::GreaterOrEqual => &[Some(Greater), Some(Equal)],
        _ => return None,
    })
}

fn number(expr: &Expr) -> Option<Number> {
    match &expr.kind {
        ExprKind::Number(number) => Some(*number),
        ExprKind::Word(word) if word.as_str() == "inf" => Some(Number::Real(f64::INFINITY)),
        ExprKind::Word(word) if word.as_str() == "nan" => Some(Number::Real(f64::NAN)),
        ExprKind::Unary(UnaryOp::Negate, operand) => number(operand).map(|number| -number),
        _ => None,
    }
}

fn exactly(count: usize, name: Name, arguments: &[Expr]) -> Result<&[Expr]> {
    let (given, plural) = (arguments.len(), if count == 1 { "" } else { "s" });
    let message = || format!("`{name}` takes {count} argument{plural}, not {given}");
    (given == count).then_some(arguments).ok_or_else(|| Diagnostic::error(name.span, message()))
}

fn choose(condition: Term, yes: Term, no: Term) -> Term {
    Term::If(Box::new([condition, yes, no]))
}

fn not(condition: Term) -> Term {
    choose(condition, Term::Truth(false), Term::Truth(true))
}
