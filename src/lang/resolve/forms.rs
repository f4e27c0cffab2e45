//! The `mir:` spellings of operators, and the records that they refer to.

use rustc_hash::FxHashMap;

use super::{Item, Resolved, Resolver, all};
use crate::ir::{Dialect, Element, OpId, Type};
use crate::lang::syntax::{self, DeclKind, ExprKind, Field, Name};
use crate::lang::{
    Accepts, Bank, Control, DefinitionId, Entity, Form, FormField, FormParam, Implicit,
    ModifierBits, Modifiers, NamePattern, Number, Shape, Slot, TargetId,
};
use crate::source::{Span, Symbol, intern};

type ModifierFields = FxHashMap<(Option<TargetId>, Symbol), ModifierBits>;

impl Resolver<'_> {
    pub(super) fn define_forms(&mut self, items: &[Item]) {
        let mut fields = ModifierFields::default();
        self.each(items, |resolver, item| {
            let DeclKind::Record(record) = &item.kind else { return Ok(()) };
            record.names.iter().try_for_each(|&name| match record.kind.as_str() {
                "bank" => resolver.bank(name, &record.fields),
                "control" => resolver.control(name, &record.fields),
                "modifiers" => {
                    let bits = resolver.modifier_bits(&record.fields)?;
                    fields.insert((resolver.target, name.text), bits);
                    Ok(())
                }
                _ => Ok(()),
            })
        });
        for op in self.rules.ops.indices() {
            let declared = &self.rules.ops[op];
            let spellings = declared.spellings.iter().filter(|it| it.0 == Dialect::Machine);
            let texts: Vec<_> = spellings.map(|(_, text)| text.as_str()).collect();
            let span = declared.span;
            if texts.is_empty() || declared.is_phi() {
                continue;
            }
            self.target = declared.target;
            let variable = declared.generics.elements.first().cloned();
            let elements = variable.unwrap_or(vec![Element::Opaque]);
            let mut reader = FormReader { resolver: self, fields: &fields, op, span };
            let forms = itertools::iproduct!(texts, elements).map(|(it, ty)| reader.form(it, ty));
            let forms: Resolved<Vec<_>> = forms.collect();
            self.rules.selection.forms.extend(forms.into_iter().flatten());
        }
    }

    fn bank(&mut self, name: Name, fields: &[Field]) -> Resolved<()> {
        let [classes, parts, filled_by] = self.fields(fields, ["classes", "parts", "filled_by"])?;
        let filled_by = filled_by
            .map(|it| self.name_in(it, "a definition").and_then(|it| self.predicate(it)))
            .transpose()?;
        let classes = self.required(classes, "classes", name)?;
        let (classes, parts) = (self.name_patterns(Some(classes))?, self.name_patterns(parts)?);
        let bank = Bank { name: name.text, target: self.target, classes, parts, filled_by };
        self.rules.selection.banks.push(bank);
        Ok(())
    }

    fn predicate(&mut self, name: Name) -> Resolved<DefinitionId> {
        match self.lookup(name) {
            Some(Entity::Definition(id)) if self.rules.definitions[id].arity == 1 => Ok(id),
            Some(Entity::Definition(_)) => {
                Err(self.error(name.span, format!("`{name}` must have one parameter")))
            }
            _ => Err(self.not_a("definition", name, |it| matches!(it, Entity::Definition(_)))),
        }
    }

    fn name_patterns(&mut self, list: Option<&syntax::Expr>) -> Resolved<Vec<NamePattern>> {
        all(list.into_iter().flat_map(syntax::Expr::items).map(|item| {
            let text = self.name_in(item, "a name or a pattern")?;
            NamePattern::new(text.as_str()).map_err(|why| self.error(item.span, why.to_string()))
        }))
    }

    fn control(&mut self, name: Name, fields: &[Field]) -> Resolved<()> {
        let keys = ["registers", "rounds", "rounding_kept_by", "f32_denormals", "other_denormals"];
        let [registers, rounds, kept, f32_denormals, other_denormals] =
            self.fields(fields, keys)?;
        let registers = self.required(registers, "registers", name)?;
        let control = Control {
            target: self.target,
            registers: self.words(Some(registers))?,
            rounds: rounds.map_or(Ok(false), |rounds| self.boolean(rounds))?,
            rounding_kept_by: self.words(kept)?,
            f32_denormals: self.words(f32_denormals)?,
            other_denormals: self.words(other_denormals)?,
        };
        self.rules.selection.controls.push(control);
        Ok(())
    }

    fn modifier_bits(&mut self, fields: &[Field]) -> Resolved<ModifierBits> {
        self.distinct(fields.iter().map(|field| field.key))?;
        let mut modifiers = ModifierBits::default();
        for Field { key, value } in fields {
            let ExprKind::Number(Number::Int(bits @ 1..)) = value.kind else {
                return Err(self.error(value.span, "expected a positive integer"));
            };
            match key.as_str() {
                "none" => modifiers.none = bits,
                _ => modifiers.bits.push((self.modifier(*key)?, bits)),
            }
        }
        Ok(modifiers)
    }

    fn modifier(&mut self, name: Name) -> Resolved<OpId> {
        let Some(Entity::Op(id)) = self.rules.names.get(name.text, self.target).map(|it| it.entity)
        else {
            return Err(self.not_a("operator", name, |entity| matches!(entity, Entity::Op(_))));
        };
        let op = &self.rules.ops[id];
        match &op.params[..] {
            [only] if only.shape == op.result => Ok(id),
            _ => Err(self.error(name.span, "a modifier has one operand, of its result's type")),
        }
    }
}

/// Reads the spellings of one operator. Mistakes are reported at its name.
struct FormReader<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    fields: &'r ModifierFields,
    op: OpId,
    span: Span,
}

impl FormReader<'_, '_> {
    /// `element` is what the operator's type variable stands for, if it has one.
    fn form(&mut self, text: &str, element: Element) -> Resolved<Form> {
        let (class, rest) = text.split_once('=').map_or((None, text), |(a, b)| (Some(a), b));
        let (opcode, operands) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        let op = &self.resolver.rules.ops[self.op];
        let param = |shape| {
            let ty = concrete(shape, element)?;
            Some(FormParam { ty, accepts: Accepts::Anything, modifiers: Modifiers::new() })
        };
        let params: Option<Vec<_>> = op.params.iter().map(|it| param(it.shape)).collect();
        let Some((result, params)) = concrete(op.result, element).zip(params) else {
            return Err(self.resolver.error(
                self.span,
                "an instruction has fixed lanes, and one type variable at most",
            ));
        };
        let (opcode, class) = (intern(opcode), class.map(|class| intern(class.trim())));
        let (fields, implicit) = Default::default();
        let mut form = Form { op: self.op, opcode, class, result, params, fields, implicit };
        if operands.is_empty() {
            form.fields = (0..form.params.len()).map(FormField::Operand).collect();
        } else {
            operands.split(',').try_for_each(|item| self.item(item.trim(), &mut form))?;
        }
        let is_written_once = |index| {
            let is_it = |it: &&FormField| matches!(it, FormField::Operand(i) if *i == index);
            form.fields.iter().filter(is_it).count() == 1
        };
        if !(0..form.params.len()).all(is_written_once) {
            let message = format!("`{text}` must have each operand of the operator once");
            return Err(self.resolver.error(self.span, message));
        }
        Ok(form)
    }

    fn item(&mut self, item: &str, form: &mut Form) -> Resolved<()> {
        if let Some((prefix @ ("" | "dead "), register)) = item.split_once('$') {
            form.implicit
                .push(Implicit { register: intern(register), clobbered: !prefix.is_empty() });
            return Ok(());
        }
        let hex = item.strip_prefix("0x").and_then(|digits| i64::from_str_radix(digits, 16).ok());
        let field = if let Some(number) = hex.or_else(|| item.parse().ok()) {
            FormField::Number(number)
        } else if let Some(name) = item.strip_prefix("%subreg.") {
            FormField::Subregister(intern(name))
        } else if let Some((bits, operand)) = self.modifier_field(item) {
            FormField::Modifiers(self.position(operand)?, bits)
        } else {
            FormField::Operand(self.operand(item, form)?)
        };
        form.fields.push(field);
        Ok(())
    }

    fn modifier_field<'t>(&self, item: &'t str) -> Option<(ModifierBits, &'t str)> {
        let (name, operand) = call(item)?;
        let declared = |target| self.fields.get(&(target, intern(name)));
        Some((declared(self.resolver.target).or(declared(None))?.clone(), operand))
    }

    /// `a`, `a:reg` or `fneg(fabs(a))`
    fn operand(&mut self, mut item: &str, form: &mut Form) -> Resolved<usize> {
        let mut modifiers = Modifiers::new();
        while let Some((name, inner)) = call(item) {
            modifiers.push(self.resolver.modifier(self.name(name))?);
            item = inner;
        }
        let (name, accepts) = match item.split_once(':') {
            Some((name, word)) => (name, self.accepts(word.trim())?),
            None => (item, Accepts::Anything),
        };
        let index = self.position(name)?;
        (form.params[index].accepts, form.params[index].modifiers) = (accepts, modifiers);
        Ok(index)
    }

    fn accepts(&mut self, word: &str) -> Resolved<Accepts> {
        let (rules, name) = (&self.resolver.rules, self.name(word));
        let banks: Vec<_> = rules.selection.banks.iter().map(|bank| bank.name.as_str()).collect();
        match (word, rules.names.get(name.text, self.resolver.target).map(|it| it.entity)) {
            ("reg", _) => Ok(Accepts::Register),
            ("imm", _) => Ok(Accepts::Immediate(None)),
            _ if banks.contains(&word) => Ok(Accepts::Bank(name.text)),
            (_, Some(Entity::Definition(_))) => {
                Ok(Accepts::Immediate(Some(self.resolver.predicate(name)?)))
            }
            _ => {
                let known = banks.into_iter().chain(["reg", "imm"]);
                Err(self.resolver.unknown("kind of operand", name, known))
            }
        }
    }

    fn position(&mut self, word: &str) -> Resolved<usize> {
        let (params, name) = (&self.resolver.rules.ops[self.op].params, self.name(word));
        match params.iter().position(|param| param.name == name.text) {
            Some(index) => Ok(index),
            None => {
                let known: Vec<_> = params.iter().map(|param| param.name.as_str()).collect();
                Err(self.resolver.unknown("operand", name, known))
            }
        }
    }

    fn name(&self, word: &str) -> Name {
        Name { text: intern(word.trim()), span: self.span }
    }
}

/// The two parts of `name(argument)`.
fn call(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.split_once('(')
}

fn concrete(shape: Shape, variable: Element) -> Option<Type> {
    match (shape.element, shape.lanes) {
        (Slot::Variable(0), Slot::Fixed(lanes)) => Some(Type { element: variable, lanes }),
        _ => shape.fixed(),
    }
}
