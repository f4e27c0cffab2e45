//! Puts the members of families in place of their names.
//!
//! A name is replaced where it is a whole word, where `#` pastes it into a word, and where it
//! stands in braces in a string.

use crate::lang::limits;
use crate::lang::syntax::*;
use crate::source::{Diagnostic, Span, Symbol, intern};

type Done = Result<(), Diagnostic>;

#[derive(Default)]
pub struct Substitution {
    /// Innermost last.
    bindings: Vec<(Symbol, Expr)>,
    /// Bytes of text that families have stood for so far.
    spent: usize,
    overflow: Option<Span>,
}

impl Substitution {
    pub fn is_active(&self) -> bool {
        !self.bindings.is_empty()
    }

    pub fn push(&mut self, names: &[Name], values: &[Expr]) {
        self.bindings.extend(names.iter().map(|name| name.text).zip(values.iter().cloned()));
    }

    pub fn pop(&mut self, count: usize) {
        self.bindings.truncate(self.bindings.len() - count);
    }

    /// Counts text against the limit. Every failure is the one error, at the place that hit it.
    pub fn spend(&mut self, bytes: usize, span: Span) -> Done {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent <= limits::EXPANSION {
            return Ok(());
        }
        let message =
            format!("families stand for more than {} MiB of text", limits::EXPANSION >> 20);
        Err(Diagnostic::error(*self.overflow.get_or_insert(span), message))
    }

    /// Of a block, only the header is changed.
    pub fn apply(&mut self, kind: &mut DeclKind) -> Done {
        match kind {
            DeclKind::Include(_) | DeclKind::Broken => Ok(()),
            DeclKind::Type(name) => self.name(name),
            DeclKind::Set(set) => {
                self.name(&mut set.name)?;
                self.expr(&mut set.members)
            }
            DeclKind::Op(op) => {
                self.name(&mut op.name)?;
                self.fields(op.generics.iter_mut().chain(&mut op.params).chain(&mut op.fields))?;
                self.expr(&mut op.result)
            }
            DeclKind::Def(def) => {
                self.name(&mut def.name)?;
                self.exprs(&mut def.body)
            }
            DeclKind::Rule(rule) => self.rule(rule),
            DeclKind::Cost(cost) => {
                self.pattern(&mut cost.pattern)?;
                self.exprs(cost.feeding.iter_mut().chain([&mut cost.price]).chain(&mut cost.guard))
            }
            DeclKind::Test(test) => self.test(test),
            DeclKind::Inst(inst) => {
                self.names(&mut inst.names)?;
                for operand in inst.params.iter_mut().chain(&mut inst.results) {
                    self.name(&mut operand.name)?;
                    self.exprs(&mut operand.kind)?;
                }
                self.fields(&mut inst.fields)
            }
            DeclKind::Check(check) => {
                self.title(&mut check.name)?;
                for forbid in &mut check.forbids {
                    forbid.patterns.iter_mut().try_for_each(|pattern| self.pattern(pattern))?;
                    self.exprs(&mut forbid.guard)?;
                }
                self.fields(&mut check.fields)
            }
            DeclKind::Record(record) => {
                self.names(&mut record.names)?;
                self.fields(&mut record.fields)
            }
            DeclKind::Property(field) => self.expr(&mut field.value),
            DeclKind::Block(header, _) => match &mut **header {
                Header::Target(name) => self.name(name),
                Header::If(expr) | Header::Denormals(expr) | Header::For(_, expr) => {
                    self.expr(expr)
                }
            },
        }
    }

    fn rule(&mut self, rule: &mut Rule) -> Done {
        self.title(&mut rule.name)?;
        self.fields(&mut rule.generics)?;
        self.pattern(&mut rule.left)?;
        self.pattern(&mut rule.right)?;
        rule.others.iter_mut().try_for_each(|(_, replacement)| self.pattern(replacement))?;
        self.exprs(rule.bounded.iter_mut().flatten().chain(&mut rule.guard))?;
        self.names(&mut rule.drops)?;
        rule.assumed.iter_mut().try_for_each(|reason| self.text(reason))
    }

    fn test(&mut self, test: &mut Test) -> Done {
        self.title(&mut test.name)?;
        test.options.iter_mut().try_for_each(|options| self.text(options))?;
        let expressions = test.steps.iter_mut().flat_map(|step| &mut step.object);
        for term in expressions.flat_map(|expression| &mut expression.terms) {
            self.names(&mut term.ty)?;
            match &mut term.kind {
                TermKind::Local(_) | TermKind::Symbolic(_) => {}
                TermKind::Scalar(scalar) => self.scalar(scalar)?,
                TermKind::Vector(lanes) => lanes.iter_mut().try_for_each(|it| self.scalar(it))?,
                TermKind::Apply { head, flags, .. } => {
                    self.names(flags.iter_mut().chain([head]))?
                }
            }
        }
        Ok(())
    }

    fn scalar(&mut self, scalar: &mut Scalar) -> Done {
        let Scalar::Word(word) = scalar else { return Ok(()) };
        match self.value(word.text) {
            Some(&Expr { kind: ExprKind::Number(number), span, .. }) => {
                *scalar = Scalar::Number(number, span)
            }
            _ => self.name(word)?,
        }
        Ok(())
    }

    fn pattern(&mut self, pattern: &mut Pattern) -> Done {
        self.names(&mut pattern.qualifiers)?;
        match &mut pattern.kind {
            PatternKind::Variable(_) | PatternKind::Number(_) => {}
            PatternKind::Text(text) => self.text(text)?,
            PatternKind::Word(word) => match self.value(word.text).map(|value| &value.kind) {
                Some(&ExprKind::Number(number)) => pattern.kind = PatternKind::Number(number),
                Some(&ExprKind::Variable(name)) => pattern.kind = PatternKind::Variable(name),
                Some(&ExprKind::Text(text)) => pattern.kind = PatternKind::Text(text),
                _ => self.name(word)?,
            },
            PatternKind::Computed(expr) => self.expr(expr)?,
            PatternKind::Apply(application) => {
                self.names(application.flags.iter_mut().chain([&mut application.head]))?;
                for operand in &mut application.operands {
                    self.names(&mut operand.label)?;
                    self.pattern(&mut operand.pattern)?;
                }
            }
        }
        Ok(())
    }

    fn fields<'f>(&mut self, fields: impl IntoIterator<Item = &'f mut Field>) -> Done {
        self.exprs(fields.into_iter().map(|field| &mut field.value))
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Done {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    fn expr(&mut self, expr: &mut Expr) -> Done {
        fn size(expr: &Expr) -> usize {
            2 + expr.kind.children().iter().map(size).sum::<usize>()
        }
        match &mut expr.kind {
            ExprKind::Word(word) => {
                if let Some(value) = self.value(word.text) {
                    *expr = value.clone();
                    return self.spend(size(expr), expr.span);
                }
                self.name(word)?;
            }
            ExprKind::Text(text) => self.text(text)?,
            ExprKind::Call(name, _) | ExprKind::Field(_, name) => self.name(name)?,
            _ => {}
        }
        self.exprs(expr.kind.children_mut())?;
        expr.height = expr.kind.height();
        if expr.height > limits::EXPR_HEIGHT {
            return Err(too_high(expr.span));
        }
        Ok(())
    }

    fn value(&self, name: Symbol) -> Option<&Expr> {
        self.bindings.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    fn names<'n>(&mut self, names: impl IntoIterator<Item = &'n mut Name>) -> Done {
        names.into_iter().try_for_each(|name| self.name(name))
    }

    fn name(&mut self, name: &mut Name) -> Done {
        if let Some(value) = self.value(name.text) {
            let problem = || {
                Diagnostic::error(value.span, "expected a name").label(name.span, "to stand here")
            };
            *name = value.name().ok_or_else(problem)?;
            return Ok(());
        }
        self.title(name)
    }

    /// Pastes the parts of a name together. It keeps its place, as that of a rule must.
    fn title(&mut self, name: &mut Name) -> Done {
        if !name.as_str().contains('#') {
            return Ok(());
        }
        let mut pasted = String::new();
        for part in name.as_str().split('#') {
            pasted += self.spelling(part, name.span)?.as_deref().unwrap_or(part);
        }
        name.text = intern(&pasted);
        Ok(())
    }

    fn text(&mut self, text: &mut Name) -> Done {
        let mut parts = text.as_str().split('{');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (inside, rest) = part.split_once('}').unwrap_or_default();
            match self.spelling(inside, text.span)? {
                Some(value) => filled.extend([&value, rest]),
                None => filled.extend(["{", part]),
            }
        }
        text.text = intern(&filled);
        Ok(())
    }

    /// The text of the member that `word` stands for, if it is a family's name.
    fn spelling(&mut self, word: &str, at: Span) -> Result<Option<String>, Diagnostic> {
        let Some(value) = self.value(intern(word)) else { return Ok(None) };
        let text = match value.kind {
            ExprKind::Word(name) | ExprKind::Text(name) => name.to_string(),
            ExprKind::Number(number) => number.to_string(),
            _ => {
                let problem =
                    Diagnostic::error(value.span, "expected a name, a string or a number");
                return Err(problem.label(at, "to be pasted in here"));
            }
        };
        self.spend(text.len(), at)?;
        Ok(Some(text))
    }
}
