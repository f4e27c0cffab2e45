//! `check` declarations. Their patterns are turned into guards and bindings.

use index_vec::IndexVec;
use strum::VariantNames;

use super::*;
use crate::ir::Type;
use crate::lang::{
    self, BinaryOp, Check, Event, Expr, Forbid, MachineQuery, Piece, Query, Template, Value, VarId,
    Variable, Verdict,
};
use crate::source::{Span, intern};

type Variables = IndexVec<VarId, Variable>;

fn variable(name: Name) -> Variable {
    Variable { name: name.text, span: name.span, shape: Type::OPAQUE.into() }
}

pub(super) fn variables(names: impl IntoIterator<Item = Name>) -> Variables {
    names.into_iter().map(variable).collect()
}

impl Resolver<'_> {
    pub(super) fn check(&mut self, check: &syntax::Check, item: &Item) -> Resolved<()> {
        self.title("check", check.name)?;
        let (event, mut variables) = self.event(check)?;
        let forbids = all(check
            .forbids
            .iter()
            .map(|forbid| self.forbid(forbid, event, item, &mut variables)))?;
        let (mut message, mut help, mut enabled) = (None, Vec::new(), true);
        for Field { key, value } in &check.fields {
            match (key.as_str(), key.as_str().parse::<Verdict>()) {
                ("help", _) => help.push(self.template(value, &variables)?),
                ("optional", _) => enabled = !self.boolean(value)?,
                (_, Ok(_)) if message.is_some() => {
                    return Err(self.error(key.span, "a check has one message"));
                }
                (_, Ok(verdict)) => message = Some((verdict, self.template(value, &variables)?)),
                _ => {
                    return Err(self.unknown(
                        "property",
                        *key,
                        ["error", "warning", "undecided", "help", "optional"],
                    ));
                }
            }
        }
        let Some((verdict, message)) = message.filter(|_| !forbids.is_empty()) else {
            return Err(self.error(
                check.name.span,
                "a check needs a `forbid`, and an `error`, `warning` or `undecided` message",
            ));
        };
        let (name, span, target, variables) =
            (check.name.text, item.span, self.target, variables.len());
        self.rules.checks.push(Check {
            name,
            span,
            target,
            enabled,
            event,
            variables,
            forbids,
            verdict,
            message,
            help,
        });
        Ok(())
    }

    /// With no `on`, a check is about each instruction, or about each pair if it has `::`.
    fn event(&mut self, check: &syntax::Check) -> Resolved<(Event, Variables)> {
        let Some((name, subjects)) = &check.event else {
            let pairs = check.forbids.iter().any(|forbid| forbid.patterns.len() > 1);
            let event = if pairs { Event::Pair } else { Event::Instruction };
            return Ok((
                event,
                variables(vec![Name { text: intern("_"), ..check.name }; event.subjects()]),
            ));
        };
        let event: Event = name
            .as_str()
            .parse()
            .map_err(|_| self.unknown("event", *name, Event::VARIANTS.iter().copied()))?;
        if subjects.len() != event.subjects() {
            return Err(self.error(
                name.span,
                format!("`{name}` is about {} things, not {}", event.subjects(), subjects.len()),
            ));
        }
        self.distinct(subjects.iter().copied())?;
        Ok((event, variables(subjects.iter().copied())))
    }

    fn forbid(
        &mut self,
        written: &syntax::Forbid,
        event: Event,
        item: &Item,
        variables: &mut Variables,
    ) -> Resolved<Forbid> {
        let instructions = match event {
            Event::Read => 0,
            Event::Instruction | Event::Sink => 1,
            Event::Pair => 2,
        };
        if let Some(extra) = written.patterns.get(instructions) {
            return Err(self
                .error(extra.span, "the check is not about an instruction that this could match"));
        }
        let mut matcher =
            Matcher { variables, subjects: event.subjects(), forbid: Forbid::default() };
        for (subject, pattern) in written.patterns.iter().enumerate() {
            self.instruction_pattern(pattern, VarId::new(subject), &mut matcher)?;
        }
        let mut forbid = matcher.forbid;
        forbid.guards.extend(self.guard(item, written.guard.as_ref(), variables)?);
        Ok(forbid)
    }

    /// `(OPCODES name=$x, 0, ...):$inst`, where the opcodes may be `_`.
    fn instruction_pattern(
        &mut self,
        pattern: &Pattern,
        subject: VarId,
        matcher: &mut Matcher,
    ) -> Resolved<()> {
        let PatternKind::Apply(application) = &pattern.kind else {
            return Err(self.error(pattern.span, "expected an instruction, such as `(OPCODE ...)`"));
        };
        let head = syntax::Expr::leaf(ExprKind::Word(application.head), application.head.span);
        let opcodes =
            (application.head.as_str() != "_").then(|| self.opcodes(&head)).transpose()?;
        matcher.forbid.opcodes.push(opcodes);
        let at = |kind| Expr { kind, span: pattern.span };
        let inst = || at(lang::ExprKind::Variable(subject));
        let number = |number| at(lang::ExprKind::Value(Value::Number(number)));
        let ask = |query, second: Option<Expr>| {
            at(lang::ExprKind::Query(
                Query::Machine(query),
                [inst()].into_iter().chain(second).collect(),
            ))
        };
        application.name.into_iter().for_each(|name| matcher.bind(name, inst()));
        for flag in &application.flags {
            super::super::patterns::flags(std::slice::from_ref(flag))
                .map_err(|problem| self.report(problem))?;
            matcher.forbid.guards.push(ask(
                MachineQuery::HasFlag,
                Some(at(lang::ExprKind::Value(Value::Text(flag.text)))),
            ));
        }
        let inputs = || ask(MachineQuery::Inputs, None);
        for (position, operand) in application.operands.iter().enumerate() {
            let value = match operand.label {
                Some(label) => at(lang::ExprKind::Field(Box::new(inst()), label.text)),
                None => binary(BinaryOp::Index, inputs(), number(Number::Int(position as i64))),
            };
            match operand.pattern.kind {
                PatternKind::Variable(name) if operand.pattern.qualifiers.is_empty() => {
                    matcher.bind(name, value)
                }
                PatternKind::Number(wanted) => {
                    matcher.forbid.guards.push(binary(BinaryOp::Equal, value, number(wanted)))
                }
                PatternKind::Word(word) if word.as_str() == "_" => {}
                _ => {
                    return Err(self.error(
                        operand.pattern.span,
                        "in a check, an operand is a variable, a number or `_`",
                    ));
                }
            }
        }
        if application.rest.is_none()
            && application.operands.iter().all(|operand| operand.label.is_none())
        {
            let count = at(lang::ExprKind::Builtin(lang::Builtin::Len, vec![inputs()]));
            matcher.forbid.guards.push(binary(
                BinaryOp::Equal,
                count,
                number(Number::Int(application.operands.len() as i64)),
            ));
        }
        Ok(())
    }

    /// A string in which `{$x}`, `{$x.name}` and `{function($x)}` stand for their values.
    fn template(&mut self, value: &syntax::Expr, variables: &Variables) -> Resolved<Template> {
        let text = self.name_in(value, "a string")?;
        let one_line = itertools::Itertools::join(&mut text.as_str().split_whitespace(), " ");
        let (mut pieces, mut rest) = (Vec::new(), one_line.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            let hole = after
                .split_once('}')
                .and_then(|(inside, after)| Some((hole(inside, text.span)?, after)));
            let Some((expr, after)) = hole else {
                return Err(self.error(
                    text.span,
                    "expected `{$x}`, `{$x.name}` or `{function($x)}` in this string",
                ));
            };
            pieces.extend([
                Piece::Text(before.to_owned()),
                Piece::Value(self.expr(&expr, variables)?),
            ]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Template(pieces))
    }
}

/// What stands between braces in a message.
fn hole(text: &str, span: Span) -> Option<syntax::Expr> {
    const LONGEST: usize = 120;
    let name = |text: &str| {
        let is_word = !text.is_empty()
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word.then(|| Name { text: intern(text), span })
    };
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST)?;
    let kind = if let Some((function, arguments)) =
        text.strip_suffix(')').and_then(|text| text.split_once('('))
    {
        let arguments = arguments.split_terminator(',').map(|argument| hole(argument, span));
        ExprKind::Call(name(function)?, arguments.collect::<Option<_>>()?)
    } else if let Some((value, field)) = text.rsplit_once('.') {
        ExprKind::Field(Box::new(hole(value, span)?), name(field)?)
    } else {
        text.strip_prefix('$').map_or_else(
            || name(text).map(ExprKind::Word),
            |text| name(text).map(ExprKind::Variable),
        )?
    };
    Some(syntax::Expr::leaf(kind, span))
}

fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr { span: left.span, kind: lang::ExprKind::Binary(op, Box::new([left, right])) }
}

/// One `forbid` in the making. All those of a check share their variables, for the message.
struct Matcher<'v> {
    variables: &'v mut Variables,
    subjects: usize,
    forbid: Forbid,
}

impl Matcher<'_> {
    /// A variable that is already bound must match the same thing again.
    fn bind(&mut self, name: Name, value: Expr) {
        let known = self.variables.position(|variable| variable.name == name.text);
        let id = known.unwrap_or_else(|| self.variables.push(variable(name)));
        if id < self.subjects || self.forbid.bindings.iter().any(|(bound, _)| *bound == id) {
            let earlier = Expr { kind: lang::ExprKind::Variable(id), span: name.span };
            self.forbid.guards.push(Expr {
                kind: lang::ExprKind::Query(Query::Same, vec![earlier, value]),
                span: name.span,
            });
        } else {
            self.forbid.bindings.push((id, value));
        }
    }
}
