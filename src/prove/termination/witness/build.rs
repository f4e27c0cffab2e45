//! Builds a typed input graph from the shape of a term and some choices.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Choice, Choices};
use crate::combine::greedy::{self, Assumptions, Circumstances};
use crate::float::{Flags, Format};
use crate::ir::{
    BlockId, Constant, Def, Element, Graph, InstId, OpId, Place, Root, Setting, Side, Type, Value,
    ValueId,
};
use crate::lang::{
    self, DefinitionId, ExprKind, Number, Pattern, PatternKind, RuleId, RuleSet, Shape, Slot,
};
use crate::prove::termination::model::{Cases, Kind, Meaning, Translation, named_ops};
use crate::prove::termination::trs::{Head, Term};

/// The shape of an input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sketch {
    /// The same value wherever the number is the same.
    Any(u32),
    Input,
    Literal,
    Symbolic,
    Apply(OpId, Vec<Sketch>),
}

impl Sketch {
    pub fn of_term(term: Term, translation: &Translation) -> Sketch {
        let mut operands = term.operands().map(|operand| Sketch::of_term(operand, translation));
        match term.head() {
            Head::Variable(variable) => Sketch::Any(variable),
            Head::Symbol(symbol) => match translation.meanings[symbol] {
                Meaning::Value(Kind::Op(op)) => Sketch::Apply(op, operands.collect()),
                Meaning::Value(Kind::Literal) => Sketch::Literal,
                Meaning::Value(Kind::Symbolic) => Sketch::Symbolic,
                _ => operands.next().unwrap_or(Sketch::Input),
            },
        }
    }

    pub fn of_pattern(pattern: &Pattern) -> Sketch {
        match &pattern.kind {
            PatternKind::Apply(it) => {
                Sketch::Apply(it.op, it.operands.iter().map(Sketch::of_pattern).collect())
            }
            PatternKind::Variable(variable, lang::Binds::Anything) => Sketch::Any(variable.raw()),
            _ => Sketch::Literal,
        }
    }
}

/// What there is to choose from, taken from the rules of a loop. The plainest come first.
pub struct Pools {
    pub types: Vec<Type>,
    numbers: Vec<Number>,
    users: Vec<OpId>,
    opaque: Vec<DefinitionId>,
    flags: Flags,
}

impl Pools {
    pub fn new(cases: &Cases, members: &[RuleId]) -> Pools {
        let rules = || members.iter().unique().map(|&id| &cases.rules.rules[id]);
        let patterns = || rules().flat_map(|rule| rule.left.walk());
        let expressions =
            rules().flat_map(|rule| greedy::expressions(cases.rules, rule)).collect_vec();

        let elements = rules()
            .flat_map(|rule| rule.left.walk().flat_map(|it| rule.generics.elements_of(&it.shape)));
        let elements = elements.copied().unique().sorted_by_key(|element| match element {
            Element::Float(Format::F32) | Element::Int(32) => 0,
            Element::Int(1) => 2,
            _ => 1,
        });
        let types = elements
            .cartesian_product(&cases.lanes)
            .map(|(element, class)| Type { element, lanes: class.lanes });

        let in_patterns = patterns().filter_map(|it| {
            if let PatternKind::Literal(number) = it.kind { Some(number) } else { None }
        });
        let values = expressions.iter().filter_map(|expr| expr.value()).flat_map(greedy::leaves);
        let named = in_patterns
            .chain(values.filter_map(|it| {
                if let lang::Value::Number(number) = it { Some(*number) } else { None }
            }))
            .collect_vec();
        let near = named.iter().flat_map(|number| match *number {
            Number::Int(n) => {
                [n.wrapping_add(1), n.wrapping_sub(1), n.wrapping_mul(2), n.wrapping_neg()]
                    .map(Number::Int)
            }
            Number::Real(x) => [x + 1.0, x - 1.0, x * 2.0, -x].map(Number::Real),
        });

        let common = [2, 3, 0, -1, -2].map(Number::Int);
        let least = [8, 16, 32, 64].map(|bits| Number::Int(i64::MIN >> (64 - bits)));
        let odd = least.into_iter().chain([-0.0, f64::NAN].map(Number::Real));
        let numbers = [Number::Int(1)]
            .into_iter()
            .chain(named.iter().copied())
            .chain(common)
            .chain(near)
            .chain(odd)
            .unique_by(|number| format!("{number:?}"));

        let called = expressions
            .iter()
            .filter_map(|expr| if let ExprKind::Call(id, _) = expr.kind { Some(id) } else { None });
        let own = patterns().filter_map(|it| Some(it.application()?.op));
        let users = rules()
            .flat_map(|rule| named_ops(cases.rules, rule))
            .chain(own)
            .filter(|&op| !cases.rules.ops[op].is_phi());
        Pools {
            types: types.collect(),
            numbers: numbers.collect(),
            users: users.unique().collect(),
            opaque: called
                .filter(|&id| cases.rules.definitions[id].body.is_none())
                .unique()
                .collect(),
            flags: patterns().filter_map(|it| Some(it.application()?.flags)).collect(),
        }
    }

    pub(super) fn assumptions(&self, choices: &mut Choices) -> Assumptions {
        let numbers = self.numbers.iter().map(|&number| lang::Value::Number(number));
        let answers = [true, false].map(lang::Value::Bool).into_iter().chain(numbers).collect_vec();
        let mut answer =
            |index| answers[choices.pick(Choice::Answer(index), answers.len())].clone();
        self.opaque.iter().enumerate().map(|(index, &id)| (id, answer(index))).collect()
    }
}

pub struct Builder<'a> {
    rules: &'a RuleSet,
    pools: &'a Pools,
    choices: &'a mut Choices,
    /// What a type is where the shape leaves it open.
    ty: Type,
    graph: Graph,
    variables: FxHashMap<(u32, Type), ValueId>,
    /// How many nodes of the sketch have been visited.
    visited: usize,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        rules: &'a RuleSet,
        pools: &'a Pools,
        choices: &'a mut Choices,
        circumstances: Circumstances,
    ) -> Self {
        let ty = pools.types[choices.pick(Choice::Type, pools.types.len())];
        let graph = Graph {
            env: circumstances.env,
            dialect: circumstances.dialect,
            loop_depths: [0].into_iter().collect(),
            ..Graph::default()
        };
        Builder { rules, pools, choices, ty, graph, variables: FxHashMap::default(), visited: 0 }
    }

    /// The graph, which has no outputs if the choices do not fit the operators' types.
    pub fn finish(mut self, sketch: &Sketch) -> Graph {
        match self.value(sketch, None) {
            Some(root)
                if !self.graph.values.iter().any(|value| value.def.operands().contains(&root)) =>
            {
                self.output(root)
            }
            Some(_) => {}
            None => self.graph.roots.clear(),
        }
        self.graph.roots.reverse();
        self.graph
    }

    fn output(&mut self, value: ValueId) {
        if !self.graph.roots.iter().any(|root| root.value == value) {
            let place = Place {
                block: BlockId::new(0),
                inst: InstId::from_raw(u32::MAX),
                side: Side::Before,
            };
            self.graph.roots.push(Root { value, place });
        }
    }

    fn add(&mut self, def: Def, ty: Type, flags: Flags) -> ValueId {
        let is_shared = matches!(def, Def::Apply(..) | Def::Constant(_));
        let same =
            self.graph.values.position(|value| is_shared && value.def == def && value.ty == ty);
        same.unwrap_or_else(|| {
            let place = Place {
                block: BlockId::new(0),
                inst: InstId::new(self.graph.values.len()),
                side: Side::At,
            };
            self.graph.values.push(Value { def, ty, flags, place, setting: Setting::default() })
        })
    }

    fn input(&mut self, ty: Type) -> ValueId {
        self.add(Def::Input { followable: true }, ty, Flags::empty())
    }

    fn value(&mut self, sketch: &Sketch, ty: Option<Type>) -> Option<ValueId> {
        let node = self.visited;
        self.visited += 1;
        let id = match sketch {
            Sketch::Apply(op, operands) => {
                let known = ty.map(|ty| (self.rules.ops[*op].result, ty));
                let (result, types) = self.signature(*op, known, node)?;
                let operands = operands
                    .iter()
                    .zip(types)
                    .map(|(operand, ty)| self.value(operand, Some(ty)))
                    .collect::<Option<_>>()?;
                let possible = if result.format().is_some() || self.ty.format().is_some() {
                    Flags::FAST
                } else {
                    !Flags::FAST
                };
                let flags = self.pools.flags & possible;
                let is_bare = !flags.is_empty() && self.choices.pick(Choice::Bare(node), 2) == 1;
                self.add(
                    Def::Apply(*op, operands),
                    result,
                    if is_bare { Flags::empty() } else { flags },
                )
            }
            Sketch::Any(variable) => match self.variables.get(&(*variable, ty?)) {
                Some(&id) => return Some(id),
                None => {
                    let leaf = &[Sketch::Input, Sketch::Literal, Sketch::Symbolic]
                        [self.choices.pick(Choice::Leaf(node), 3)];
                    let id = self.leaf(leaf, ty?, node)?;
                    *self.variables.entry((*variable, ty?)).or_insert(id)
                }
            },
            leaf => self.leaf(leaf, ty?, node)?,
        };
        self.add_user(id, node);
        Some(id)
    }

    fn leaf(&mut self, leaf: &Sketch, ty: Type, node: usize) -> Option<ValueId> {
        let def = match leaf {
            Sketch::Literal => {
                let lanes = self
                    .pools
                    .numbers
                    .iter()
                    .filter_map(|number| number.at(ty.element))
                    .unique()
                    .collect_vec();
                Def::Constant(Constant::Splat(
                    *lanes.get(self.choices.pick(Choice::Number(node), lanes.len()))?,
                ))
            }
            Sketch::Symbolic => {
                let first = self
                    .graph
                    .values
                    .position(|value| value.def == Def::Symbolic && value.ty == ty);
                match first.filter(|_| self.choices.pick(Choice::Number(node), 2) == 1) {
                    Some(first) => return Some(first),
                    None => Def::Symbolic,
                }
            }
            _ => return Some(self.input(ty)),
        };
        Some(self.add(def, ty, Flags::empty()))
    }

    /// May give a value one more user: something outside the graph, or an instruction that is an output.
    fn add_user(&mut self, value: ValueId, node: usize) -> Option<()> {
        let choice =
            self.choices.pick(Choice::User(node), 2 + self.pools.users.len()).checked_sub(1)?;
        let Some(&op) = choice.checked_sub(1).map(|index| &self.pools.users[index]) else {
            self.output(value);
            return Some(());
        };
        let ty = self.graph.values[value].ty;
        let mut params = self.rules.ops[op].params.iter().enumerate();
        let (place, (result, types)) = params.find_map(|(place, param)| {
            Some((place, self.signature(op, Some((param.shape, ty)), node)?))
        })?;
        let operands = types
            .into_iter()
            .enumerate()
            .map(|(own, ty)| if own == place { value } else { self.input(ty) })
            .collect();
        let user = self.add(Def::Apply(op, operands), result, Flags::empty());
        self.output(user);
        Some(())
    }

    /// The types of an operator's result and operands, given the type of one of them.
    fn signature(
        &mut self,
        op: OpId,
        known: Option<(Shape, Type)>,
        node: usize,
    ) -> Option<(Type, Vec<Type>)> {
        let op = &self.rules.ops[op];
        let mut instance = op.generics.instance();
        known.is_none_or(|(shape, ty)| instance.bind(shape, ty)).then_some(())?;
        let mut settle = |shape: Shape| {
            let elements = op.generics.elements_of(&shape);
            let lanes = if let Slot::Fixed(lanes) = shape.lanes {
                vec![lanes]
            } else {
                vec![self.ty.lanes, None]
            };
            let open = instance.ty(shape).is_none() && elements.len() > 1;
            let preferred = elements.iter().position(|&it| it == self.ty.element).unwrap_or(0);
            let first = preferred
                + if open { self.choices.pick(Choice::Element(node), elements.len()) } else { 0 };
            let types =
                elements.iter().cycle().skip(first).take(elements.len()).cartesian_product(lanes);
            let fitting = types
                .map(|(&element, lanes)| Type { element, lanes })
                .find(|&ty| instance.clone().bind(shape, ty));
            instance.ty(shape).or_else(|| fitting.filter(|&ty| instance.bind(shape, ty)))
        };
        Some((
            settle(op.result)?,
            op.params.iter().map(|param| settle(param.shape)).collect::<Option<_>>()?,
        ))
    }
}
