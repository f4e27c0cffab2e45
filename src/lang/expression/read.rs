//! An expression's syntax tree to a graph.

use std::num::NonZeroU16;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::float::{Flags, Float};
use crate::ir::{
    self, BlockId, Constant, Def, Element, Graph, InstId, Lane, OpId, Place, Root, Side, Type,
    ValueId,
};
use crate::lang::infer::Inference;
use crate::lang::resolve::{arity_error, flags};
use crate::lang::syntax::{self, Name, Scalar, Statement, Term, TermId, TermKind};
use crate::lang::{Entity, Expression, Number, RuleSet, Shape, Slot, TargetId, limits};
use crate::source::{Diagnostic, Span, Symbol};

/// What a term is, once its names are looked up.
#[derive(Clone, Copy)]
enum Role {
    /// A leaf at its first mention, or a constant.
    Leaf,
    /// Another mention of an earlier term.
    Same(TermId),
    Apply(OpId, Flags),
}

/// The first pass, which finds names and types.
struct Typing<'a> {
    rules: &'a RuleSet,
    target: Option<TargetId>,
    written: &'a syntax::Expression,
    types: Inference,
    terms: IndexVec<TermId, (Role, Shape)>,
    /// The term that each `%name` stands for, and whether anything reads it.
    locals: FxHashMap<Symbol, (TermId, bool)>,
    symbols: FxHashMap<Symbol, TermId>,
    problems: Vec<Diagnostic>,
}

impl Expression {
    /// With `like`, the leaves and the results have the types that they have there.
    pub(in crate::lang) fn resolve(
        written: &syntax::Expression,
        rules: &RuleSet,
        target: Option<TargetId>,
        like: Option<&Expression>,
    ) -> Result<Expression, Vec<Diagnostic>> {
        let (terms, locals, symbols, problems) = Default::default();
        let mut typing = Typing {
            rules,
            target,
            written,
            types: Inference::new(),
            terms,
            locals,
            symbols,
            problems,
        };
        let results = typing.run();
        if let Some(like) = like {
            typing.follow(like, &results);
        }
        if !typing.problems.is_empty() {
            typing.problems.truncate(limits::ERRORS);
            return Err(typing.problems);
        }
        typing.build(&results).map_err(|problem| vec![problem])
    }
}

impl Typing<'_> {
    /// Gives the statements that are results.
    fn run(&mut self) -> Vec<Statement> {
        let mut statements = self.written.statements.iter().peekable();
        for (id, term) in self.written.terms.iter_enumerated() {
            let typed = self.term(id, term).unwrap_or_else(|problem| {
                self.problems.push(problem);
                (Role::Leaf, self.types.unknown())
            });
            self.terms.push(typed);
            if let Some(name) = statements.next_if(|it| it.term == id).and_then(|it| it.name)
                && let Some((first, _)) = self.locals.insert(name.text, (id, false))
            {
                let problem =
                    Diagnostic::error(name.span, format!("`%{name}` already stands for a value"));
                self.problems.push(problem.label(self.written.terms[first].span, "this one"));
            }
        }
        let is_result =
            |statement: &&Statement| statement.name.is_none_or(|name| !self.locals[&name.text].1);
        self.written.statements.iter().filter(is_result).copied().collect()
    }

    fn term(&mut self, id: TermId, term: &Term) -> Result<(Role, Shape), Diagnostic> {
        let mut mention = |first: TermId| match first == id {
            true => (Role::Leaf, self.types.unknown()),
            false => (Role::Same(first), self.terms[first].1),
        };
        let (role, shape) = match &term.kind {
            TermKind::Local(name) => {
                let (first, is_read) = self.locals.entry(name.text).or_insert((id, true));
                *is_read = true;
                mention(*first)
            }
            TermKind::Symbolic(name) => mention(*self.symbols.entry(name.text).or_insert(id)),
            TermKind::Scalar(_) => mention(id),
            TermKind::Vector(lanes) => {
                let count = u16::try_from(lanes.len())
                    .map_err(|_| Diagnostic::error(term.span, "this vector is too long"))?;
                (
                    Role::Leaf,
                    Shape { lanes: Slot::Fixed(NonZeroU16::new(count)), ..self.types.unknown() },
                )
            }
            TermKind::Apply { head, flags: words, operands } => {
                let (op, shape) = self.application(*head, operands, term.span)?;
                (Role::Apply(op, flags(words)?), shape)
            }
        };
        if let Some(name) = term.ty {
            let ty = self.rules.names.ty(name.as_str()).ok_or_else(|| {
                Diagnostic::error(name.span, format!("unknown type `{name}`"))
                    .suggest(name.as_str(), self.rules.names.type_names())
            })?;
            self.unify(ty.into(), shape, name.span);
        }
        Ok((role, shape))
    }

    fn application(
        &mut self,
        head: Name,
        operands: &[TermId],
        span: Span,
    ) -> Result<(OpId, Shape), Diagnostic> {
        let names = &self.rules.names;
        let Some(Entity::Op(id)) =
            names.get(head.text, self.target).map(|declared| declared.entity)
        else {
            let problem = Diagnostic::error(head.span, format!("unknown operator `{head}`"));
            let is_shown = self.problems.len() < limits::ERRORS;
            return Err(problem.suggest(
                head.as_str(),
                is_shown
                    .then(|| names.of_kind(|it| matches!(it, Entity::Op(_))))
                    .into_iter()
                    .flatten(),
            ));
        };
        let op = &self.rules.ops[id];
        if operands.len() != op.params.len() && (operands.is_empty() || !op.is_phi()) {
            return Err(arity_error(op, operands.len(), span));
        }
        let fresh = self.types.instantiate(&op.generics);
        for (&operand, param) in operands.iter().zip(op.params.iter().cycle()) {
            self.unify(
                self.terms[operand].1,
                fresh.shape(param.shape),
                self.written.terms[operand].span,
            );
        }
        Ok((id, fresh.shape(op.result)))
    }

    fn unify(&mut self, found: Shape, expected: Shape, span: Span) {
        if let Err(message) = self.types.unify(found, expected) {
            self.problems.push(Diagnostic::error(span, message));
        }
    }

    fn follow(&mut self, like: &Expression, results: &[Statement]) {
        let named = like.names.iter().zip(&like.graph.values);
        let leaves = named.filter(|(_, value)| value.def.op().is_none());
        let types: FxHashMap<_, _> =
            leaves.map(|(name, value)| ((*name, value.def == Def::Symbolic), value.ty)).collect();
        for (id, term) in self.written.terms.iter_enumerated() {
            if let (TermKind::Local(name) | TermKind::Symbolic(name), (Role::Leaf, shape)) =
                (&term.kind, self.terms[id])
            {
                match types.get(&(Some(name.text), matches!(term.kind, TermKind::Symbolic(_)))) {
                    Some(&ty) => self.unify(shape, ty.into(), term.span),
                    None => self
                        .problems
                        .push(Diagnostic::error(name.span, "the input has no such leaf")),
                }
            }
        }
        for (result, root) in results.iter().zip(&like.graph.roots) {
            let ty = like.graph.values[root.value].ty;
            self.unify(self.terms[result.term].1, ty.into(), self.written.terms[result.term].span);
        }
    }

    /// The second pass. The values stand in one block, except that each PHI starts another.
    fn build(mut self, results: &[Statement]) -> Result<Expression, Diagnostic> {
        let is_instruction = |(role, _): &(Role, _)| matches!(*role, Role::Apply(op, _) if self.rules.ops[op].is_instruction());
        let is_selected = self.terms.iter().any(is_instruction);
        let dialect = if is_selected { ir::Dialect::Machine } else { ir::Dialect::Expr };
        let mut graph = Graph { dialect, ..Graph::default() };
        let mut layout = Layout::default();
        let (mut names, mut constants) = (IndexVec::new(), FxHashMap::default());
        let mut values: IndexVec<TermId, ValueId> = IndexVec::new();
        for (term, &(role, shape)) in self.written.terms.iter().zip(&self.terms) {
            let ty = self.types.with_defaults(shape);
            let (mut flags, mut place, mut name) = (Flags::empty(), Layout::ENTRY, None);
            let def = match (role, &term.kind) {
                (Role::Same(first), _) => {
                    values.push(values[first]);
                    continue;
                }
                (Role::Apply(op, written), TermKind::Apply { operands, .. }) => {
                    let operands = operands.iter().map(|&operand| values[operand]);
                    let def = match self.rules.ops[op].is_phi() {
                        true => Def::Phi(op, layout.edges(operands)),
                        false => Def::Apply(op, operands.collect()),
                    };
                    (flags, place) = (written, layout.next(Side::At));
                    def
                }
                (_, TermKind::Local(leaf) | TermKind::Symbolic(leaf)) => {
                    name = Some(leaf.text);
                    if matches!(term.kind, TermKind::Local(_)) {
                        Def::Input { followable: true }
                    } else {
                        Def::Symbolic
                    }
                }
                (_, kind) => {
                    let constant = constant(kind, ty.element)?;
                    let value =
                        *constants.entry((ty, constant.clone())).or_insert(graph.values.next_idx());
                    if value != graph.values.next_idx() {
                        values.push(value);
                        continue;
                    }
                    Def::Constant(constant)
                }
            };
            names.push(name);
            values.push(graph.values.push(ir::Value {
                def,
                ty,
                flags,
                place,
                setting: Default::default(),
            }));
        }
        for statement in &self.written.statements {
            if matches!(self.terms[statement.term].0, Role::Apply(..)) {
                names[values[statement.term]] = statement.name.map(|name| name.text);
            }
        }
        let place = layout.next(Side::Before);
        graph.roots =
            results.iter().map(|result| Root { value: values[result.term], place }).collect();
        graph.loop_depths = (0..=layout.block).map(|_| 0).collect();
        let results = results.iter().map(|result| result.name.map(|name| name.text)).collect();
        Ok(Expression { span: self.written.span, graph, names, results })
    }
}

/// Hands out places in the order of the text.
#[derive(Default)]
struct Layout {
    block: usize,
    inst: usize,
}

impl Layout {
    const ENTRY: Place = Place {
        block: BlockId::from_raw_unchecked(0),
        inst: InstId::from_raw_unchecked(0),
        side: Side::Entry,
    };

    fn next(&mut self, side: Side) -> Place {
        self.inst += 1;
        Place { block: self.block.into(), inst: (self.inst - 1).into(), side }
    }

    /// Branches to a block for each input of a PHI, and starts the block where they join.
    fn edges(&mut self, inputs: impl Iterator<Item = ValueId>) -> Vec<Root> {
        self.inst += 1;
        let edge = |value| {
            self.block += 1;
            Root { value, place: self.next(Side::Before) }
        };
        let edges = inputs.map(edge).collect();
        self.block += 1;
        edges
    }
}

fn constant(kind: &TermKind, element: Element) -> Result<Constant, Diagnostic> {
    let lanes = match kind {
        TermKind::Vector(lanes) => &lanes[..],
        TermKind::Scalar(scalar) => std::slice::from_ref(scalar),
        _ => unreachable!("every other leaf has a name"),
    };
    lanes
        .iter()
        .map(|&scalar| lane(scalar, element))
        .collect::<Result<_, _>>()
        .map(Constant::from_lanes)
}

/// A numeral is rounded to the nearest float.
fn lane(scalar: Scalar, element: Element) -> Result<Lane, Diagnostic> {
    let (number, span) = match scalar {
        Scalar::Number(number, span) => (number, span),
        Scalar::Word(word) => match word.as_str() {
            "undef" => return Ok(Lane::Undef),
            "poison" => return Ok(Lane::Poison),
            "true" => (Number::Int(1), word.span),
            "false" => (Number::Int(0), word.span),
            _ => {
                let problem =
                    Diagnostic::error(word.span, format!("expected an operand, found `{word}`"));
                return Err(problem.help(format!("a leaf is written `%{word}`")));
            }
        },
    };
    let lane = match (number, element) {
        (Number::Int(value), Element::Float(format)) => {
            Some(Lane::Float(Float::rounded_int(format, value.into())))
        }
        (Number::Real(value), Element::Float(format)) => {
            Some(Lane::Float(Float::rounded(format, value)))
        }
        _ => number.at(element),
    };
    let overflows = matches!(lane, Some(Lane::Float(float)) if float.is_finite() != number.to_f64().is_finite());
    lane.filter(|_| !overflows).ok_or_else(|| {
        Diagnostic::error(span, format!("{number} is not a value of {}", Type::scalar(element)))
    })
}
