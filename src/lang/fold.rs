//! Applies operators to constants.

use smallvec::smallvec;

use super::Op;
use crate::float::{
    Allowed, Concrete, Datum, Domain, Env, Fidelity, Flags, Instruction, Int, LANE_WIDTH, Meaning,
    Operands, Scalar, Sort,
};
use crate::ir::{Constant, Element, Lane, Type};

impl Element {
    /// Nothing for a type that meanings cannot compute with.
    pub fn sort(self) -> Option<Sort> {
        match self {
            Element::Float(format) => Some(Sort::Float(format)),
            Element::Int(width @ 1..=Int::MAX_WIDTH) => Some(Sort::Int(width)),
            _ => None,
        }
    }
}

impl Lane {
    /// Nothing for `undef`, which each reader may see differently.
    pub fn datum(self, element: Element) -> Option<Datum> {
        match (self, element.sort()?) {
            (Lane::Float(x), _) => Some(Scalar::Float(x)),
            (Lane::Int(value), Sort::Int(width)) => {
                Some(Scalar::Int(Int::wrap(width, value.into())))
            }
            (Lane::Poison, _) => Some(Scalar::Poison),
            _ => None,
        }
    }
}

impl From<Datum> for Lane {
    fn from(datum: Datum) -> Lane {
        match datum {
            Scalar::Poison => Lane::Poison,
            Scalar::Float(x) => Lane::Float(x),
            Scalar::Int(n) => Lane::Int(n.value),
        }
    }
}

impl Op {
    /// An application of this operator, if it has a meaning.
    pub fn instruction(&self, result: Element, flags: Flags) -> Option<Instruction<'_>> {
        let (meaning, arity) = (self.meaning.as_ref()?, self.params.len());
        Some(Instruction {
            meaning,
            arity,
            result: result.sort(),
            flags,
            inheritable: Flags::empty(),
        })
    }

    /// A result that the operator allows under any flags. There is none if it has no meaning, if
    /// it approximates, or if the result depends on a mode that is chosen at run time.
    pub fn fold(&self, result: Type, operands: &[(Type, &Constant)], env: Env) -> Option<Constant> {
        let instruction = self.instruction(result.element, Flags::empty())?;
        let known = |(ty, constant): &(Type, &Constant)| {
            constant.lanes().iter().all(|lane| lane.datum(ty.element).is_some())
        };
        if env.strict || instruction.result.is_none() || !operands.iter().all(known) {
            return None;
        }
        let is_splat = matches!(instruction.meaning, Meaning::Lanewise(_))
            && operands.iter().all(|(_, constant)| matches!(constant, Constant::Splat(_)));
        let lanes = (0..if is_splat { 1 } else { result.lane_count() }).map(|lane| {
            let mut results = env.resolutions().map(|env| {
                let mut domain = Concrete { env, ..Concrete::default() };
                let lane = domain.int(LANE_WIDTH, lane.into());
                let allowed = instruction.allowed(&mut domain, lane, &mut Constants(operands));
                (domain.fidelity == Fidelity::Exact).then(|| allowed[0])
            });
            let first = results.next()??;
            results.all(|other| other == Some(first)).then(|| first.into())
        });
        lanes.collect::<Option<_>>().map(Constant::from_lanes)
    }
}

struct Constants<'a>(&'a [(Type, &'a Constant)]);

impl Operands<Concrete> for Constants<'_> {
    fn lane(&mut self, _: &mut Concrete, operand: usize, lane: Int) -> Allowed<Concrete> {
        let (ty, constant) = self.0[operand];
        let index = if let Constant::Splat(_) = constant { 0 } else { lane.value as usize };
        let datum = constant.lanes().get(index).and_then(|lane| lane.datum(ty.element));
        smallvec![datum.unwrap_or(Scalar::Poison)]
    }

    fn lane_count(&mut self, domain: &mut Concrete, operand: usize) -> Int {
        domain.int(LANE_WIDTH, self.0[operand].0.lane_count().into())
    }
}
