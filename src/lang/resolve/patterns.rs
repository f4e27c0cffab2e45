//! The names and types in patterns.

use index_vec::IndexVec;

use super::{Reported, Resolved, Resolver, all};
use crate::float::Flags;
use crate::ir::{OpId, Type};
use crate::lang::infer::{Inference, Remaining};
use crate::lang::syntax::{self, Name};
use crate::lang::*;
use crate::source::{Diagnostic, Span, Symbol, intern};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// It is matched, and binds the variables.
    Left,
    /// It is built.
    Right,
}

/// The variables and types of the rule or cost at hand.
pub struct Patterns<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    types: Inference,
    type_params: Vec<(Symbol, Shape)>,
    pub variables: IndexVec<VarId, Variable>,
    pub side: Side,
    /// A mistake on the left may have hidden variables.
    incomplete: bool,
}

impl<'r, 'a> Patterns<'r, 'a> {
    pub fn new(resolver: &'r mut Resolver<'a>, generics: &[syntax::Field]) -> Resolved<Self> {
        let mut types = Inference::new();
        resolver.distinct(generics.iter().map(|generic| generic.key))?;
        let type_params = all(generics.iter().map(|generic| {
            Ok((generic.key.text, types.one_of(&resolver.elements(&generic.value)?)))
        }))?;
        Ok(Patterns {
            resolver,
            types,
            type_params,
            variables: IndexVec::new(),
            side: Side::Left,
            incomplete: false,
        })
    }

    /// A whole left side.
    pub fn left(&mut self, pattern: &syntax::Pattern) -> Resolved<Pattern> {
        let shape = self.types.unknown();
        let left = self.pattern(pattern, shape);
        self.side = Side::Right;
        match left? {
            left if left.application().is_some() => Ok(left),
            _ => Err(self
                .resolver
                .error(pattern.span, "expected an operator with its operands, as in `(fneg $x)`")),
        }
    }

    /// The right side for `left`.
    pub fn right(
        &mut self,
        pattern: &syntax::Pattern,
        left: Option<&Pattern>,
    ) -> Resolved<Pattern> {
        let shape = left.map_or_else(|| self.types.unknown(), |left| left.shape);
        self.pattern(pattern, shape)
    }

    fn pattern(&mut self, pattern: &syntax::Pattern, shape: Shape) -> Resolved<Pattern> {
        let span = pattern.span;
        let binds = self.qualifiers(pattern, shape);
        let kind = match (&pattern.kind, self.side) {
            (syntax::PatternKind::Variable(name), _) => {
                let variable = self.variable(*name, shape)?;
                PatternKind::Variable(variable, binds?)
            }
            (syntax::PatternKind::Word(word), Side::Left) if word.as_str() == "_" => {
                PatternKind::Variable(
                    self.variables.push(Variable { name: word.text, span, shape }),
                    Binds::Anything,
                )
            }
            (syntax::PatternKind::Word(word), _) => PatternKind::Literal(self.word(*word)?),
            (syntax::PatternKind::Number(number), _) => PatternKind::Literal(*number),
            (syntax::PatternKind::Computed(expr), Side::Right) => {
                PatternKind::Computed(self.resolver.expr(expr, &self.variables)?)
            }
            (syntax::PatternKind::Computed(_), Side::Left) => {
                let problem = Diagnostic::error(span, "a computed constant cannot be matched");
                return Err(self
                    .resolver
                    .report(problem.help("match `imm:$k`, and compare `$k` in the guard")));
            }
            (syntax::PatternKind::Text(_), _) => {
                return Err(self.resolver.error(span, "a string is no operand"));
            }
            (syntax::PatternKind::Apply(application), _) => {
                PatternKind::Apply(self.application(application, shape, span)?)
            }
        };
        binds.map(|_| Pattern { kind, shape, span })
    }

    fn unify(&mut self, found: Shape, expected: Shape, span: Span) -> Resolved<()> {
        self.types.unify(found, expected).map_err(|message| self.resolver.error(span, message))
    }

    /// Applies the types written on a pattern, and finds what it may match.
    fn qualifiers(&mut self, pattern: &syntax::Pattern, shape: Shape) -> Resolved<Binds> {
        let mut binds = Binds::Anything;
        let is_variable = matches!(pattern.kind, syntax::PatternKind::Variable(_));
        for &word in &pattern.qualifiers {
            match word.as_str() {
                "imm" | "fpimm" if is_variable => binds = Binds::Literal,
                "const" if is_variable => binds = Binds::Constant,
                _ => {
                    let written = self.written_type(word)?;
                    self.unify(written, shape, word.span)?;
                }
            }
        }
        Ok(binds)
    }

    fn written_type(&mut self, name: Name) -> Resolved<Shape> {
        if let Some(&(_, shape)) = self.type_params.iter().find(|(param, _)| *param == name.text) {
            return Ok(shape);
        }
        if let Some(Entity::Types(_)) = self.resolver.lookup(name) {
            let set = syntax::Expr::leaf(syntax::ExprKind::Word(name), name.span);
            return Ok(self.types.one_of(&self.resolver.elements(&set)?));
        }
        self.resolver.ty(name).map(Shape::from)
    }

    fn word(&mut self, word: Name) -> Resolved<Number> {
        let help = match word.as_str() {
            "true" => return Ok(Number::Int(1)),
            "false" => return Ok(Number::Int(0)),
            "_" => "`_` matches anything, so it can be on the left only".to_owned(),
            _ => format!("a variable is written `${word}`"),
        };
        self.incomplete |= self.side == Side::Left;
        let problem = Diagnostic::error(word.span, format!("expected a pattern, found `{word}`"));
        Err(self.resolver.report(problem.help(help)))
    }

    fn variable(&mut self, name: Name, shape: Shape) -> Resolved<VarId> {
        let known = self.variables.iter().any(|variable| variable.name == name.text);
        if !known && self.side == Side::Left {
            return Ok(self.variables.push(Variable { name: name.text, span: name.span, shape }));
        }
        if !known && self.incomplete {
            return Err(Reported);
        }
        let id = self.resolver.variable(name, &self.variables)?;
        self.unify(self.variables[id].shape, shape, name.span)?;
        Ok(id)
    }

    fn application(
        &mut self,
        application: &syntax::Application,
        shape: Shape,
        span: Span,
    ) -> Resolved<Application> {
        let flags = flags(&application.flags).map_err(|problem| self.resolver.report(problem));
        let name = application.name.map(|name| self.name_result(name, shape)).transpose();
        let arranged = self
            .operator(application.head)
            .and_then(|op| Ok((op, self.arrange(op, application, span)?)));
        let Ok((op, operands)) = arranged else {
            // The operands still bind their variables, and may have mistakes of their own.
            for operand in &application.operands {
                let shape = self.types.unknown();
                let _ = self.pattern(&operand.pattern, shape);
            }
            return Err(Reported);
        };
        let fresh = self.types.instantiate(&self.resolver.rules.ops[op].generics);
        let typed = self.unify(fresh.shape(self.resolver.rules.ops[op].result), shape, span);
        let operands = all(operands.into_iter().enumerate().map(|(index, operand)| {
            let Param { name, shape, .. } = self.resolver.rules.ops[op].params[index];
            match operand {
                Some(operand) => self.pattern(operand, fresh.shape(shape)),
                None => self.elided(name, fresh.shape(shape), application.rest.unwrap_or(span)),
            }
        }))?;
        typed.and(Ok(Application { op, flags: flags?, operands, name: name? }))
    }

    /// An operand that `...` stands for. On the right, it is the left's operand of the same name.
    fn elided(&mut self, param: Symbol, shape: Shape, span: Span) -> Resolved<Pattern> {
        let name = Name { text: intern(&format!("...{param}")), span };
        let namesakes = self.variables.iter().filter(|variable| variable.name == name.text).count();
        let variable = match (self.side, namesakes) {
            (Side::Left, _) => self.variables.push(Variable { name: name.text, span, shape }),
            (Side::Right, 1) => self.variable(name, shape)?,
            (Side::Right, _) => {
                let message = format!(
                    "operand `{param}` must be written, since no one `...` on the left stands for it"
                );
                return Err(self.resolver.error(span, message));
            }
        };
        Ok(Pattern { kind: PatternKind::Variable(variable, Binds::Anything), shape, span })
    }

    fn operator(&mut self, head: Name) -> Resolved<OpId> {
        match self.resolver.lookup(head) {
            // Its signature has a mistake.
            Some(Entity::Op(op)) if self.resolver.rules.ops[op].result == Type::OPAQUE.into() => {
                Err(Reported)
            }
            Some(Entity::Op(op)) => Ok(op),
            _ => Err(self.resolver.not_an_operator(head)),
        }
    }

    /// The pattern for each parameter, or `None` where `...` stands for it.
    fn arrange<'p>(
        &mut self,
        op: OpId,
        application: &'p syntax::Application,
        span: Span,
    ) -> Resolved<Vec<Option<&'p syntax::Pattern>>> {
        let op = &self.resolver.rules.ops[op];
        let (count, rest) = (application.operands.len(), application.rest);
        if count > op.params.len() || (count < op.params.len() && rest.is_none()) {
            return Err(self.resolver.report(arity_error(op, count, span)));
        }
        let mut arranged = vec![None; op.params.len()];
        for (position, operand) in application.operands.iter().enumerate() {
            let labelled =
                |label: Name| op.params.iter().position(|it| it.name == label.text).ok_or(label);
            let index = match operand.label.map_or(Ok(position), labelled) {
                Ok(index) => index,
                Err(label) => {
                    let known: Vec<_> = op.params.iter().map(|param| param.name.as_str()).collect();
                    return Err(self.resolver.unknown("operand", label, known));
                }
            };
            if arranged[index].replace(&operand.pattern).is_some() {
                let message = format!("operand `{}` is given twice", op.params[index].name);
                return Err(self.resolver.error(operand.pattern.span, message));
            }
        }
        Ok(arranged)
    }

    /// `(...):$name`
    fn name_result(&mut self, name: Name, shape: Shape) -> Resolved<VarId> {
        if self.side == Side::Right {
            return Err(self.resolver.error(name.span, "only the left side can name a value"));
        }
        if let Some(first) = self.variables.iter().find(|variable| variable.name == name.text) {
            return Err(self.resolver.duplicate(name, first.span));
        }
        self.variable(name, shape)
    }

    /// Turns the unknown types into generics. The first side must fix them all.
    pub fn finish(
        mut self,
        sides: &mut [&mut Pattern],
    ) -> Resolved<(Generics, IndexVec<VarId, Variable>)> {
        let mut remaining = Remaining::default();
        let mut limit = usize::MAX;
        for side in sides.iter_mut() {
            self.generalise(side, &mut remaining, limit)?;
            limit = remaining.count();
        }
        for variable in &mut self.variables {
            variable.shape = self.types.generalise(variable.shape, &mut remaining);
        }
        let generics = self.types.generics(&remaining);
        for pattern in sides.iter().flat_map(|side| side.walk()) {
            let elements = generics.elements_of(&pattern.shape);
            if let PatternKind::Literal(number) = pattern.kind
                && elements.iter().all(|&element| number.at(element).is_none())
            {
                let types = itertools::join(elements, " or ");
                return Err(self
                    .resolver
                    .error(pattern.span, format!("{number} is not exactly a value of {types}")));
            }
        }
        Ok((generics, self.variables))
    }

    fn generalise(
        &mut self,
        pattern: &mut Pattern,
        remaining: &mut Remaining,
        limit: usize,
    ) -> Resolved<()> {
        pattern.shape = self.types.generalise(pattern.shape, remaining);
        if remaining.count() > limit {
            return Err(self.resolver.report(undetermined(pattern.span, "left")));
        }
        if let PatternKind::Apply(application) = &mut pattern.kind {
            application
                .operands
                .iter_mut()
                .try_for_each(|it| self.generalise(it, remaining, limit))?;
        }
        Ok(())
    }
}

pub fn undetermined(span: Span, side: &str) -> Diagnostic {
    Diagnostic::error(span, format!("the {side} side does not decide the type of this"))
        .help("write a type, as in `(fpext:f64 $x)`, or share one: `rule name<T: Float>: ...`")
}

pub fn arity_error(op: &Op, found: usize, span: Span) -> Diagnostic {
    let (name, count) = (op.name, op.params.len());
    let plural = if count == 1 { "" } else { "s" };
    Diagnostic::error(span, format!("`{name}` takes {count} operand{plural}, not {found}")).help(
        format!(
            "it is written `({name} {})`",
            itertools::join(op.params.iter().map(|it| it.name), ", ")
        ),
    )
}

pub fn flags(words: &[Name]) -> Result<Flags, Diagnostic> {
    let flag = |word: &Name| {
        Flags::from_word(word.as_str()).ok_or_else(|| {
            Diagnostic::error(word.span, format!("unknown flag `{word}`"))
                .suggest(word.as_str(), Flags::all().words().chain(["fast"]))
        })
    };
    words.iter().map(flag).collect()
}
