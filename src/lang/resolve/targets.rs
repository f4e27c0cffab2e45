//! Targets and their cpus.

use rustc_hash::FxHashSet;

use super::{Item, Resolved, Resolver, all};
use crate::float::DenormalSet;
use crate::lang::syntax::{self, DeclKind, ExprKind, Field, Name, Record};
use crate::lang::{Cpu, Target, TargetId, Value};
use crate::source::{Span, intern};

const MODES: [(&str, DenormalSet); 3] = [
    ("ieee", DenormalSet::IEEE),
    ("preserve_sign", DenormalSet::PRESERVE_SIGN),
    ("positive_zero", DenormalSet::POSITIVE_ZERO),
];

impl Resolver<'_> {
    pub(super) fn open_target(&mut self, Name { text: name, span }: Name) -> TargetId {
        let targets = &mut self.rules.targets;
        let (features, cpus, denormals) = (Vec::new(), Vec::new(), DenormalSet::all());
        let existing = targets.position(|target| target.name == name);
        existing.unwrap_or_else(|| {
            targets.push(Target { name, span, aliases: Vec::new(), features, cpus, denormals })
        })
    }

    pub(super) fn denormals(&mut self, list: &syntax::Expr) -> Resolved<DenormalSet> {
        let modes = all(list.items().iter().map(|item| {
            let name = self.name_in(item, "a denormal mode")?;
            let mode = MODES.iter().find(|(word, _)| *word == name.as_str()).map(|(_, mode)| *mode);
            mode.ok_or_else(|| self.unknown("denormal mode", name, MODES.map(|(word, _)| word)))
        }))?;
        if modes.is_empty() {
            return Err(self.error(list.span, "expected at least one denormal mode"));
        }
        Ok(modes.into_iter().collect())
    }

    pub(super) fn define_targets(&mut self, items: &[Item]) {
        self.each(items, |resolver, item| match &item.kind {
            DeclKind::Property(field) => resolver.target_property(field),
            DeclKind::Record(record) if record.kind.as_str() == "cpu" => resolver.cpus(record),
            DeclKind::Record(record) if record.kind.as_str() == "alias" => resolver.aliases(record),
            _ => Ok(()),
        });
        for target in &mut self.rules.targets {
            let of_cpus = target.cpus.iter().flat_map(|cpu| &cpu.features);
            let features: FxHashSet<_> = of_cpus.chain(&target.features).copied().collect();
            target.features = features.into_iter().collect();
            target.features.sort_by_cached_key(|feature| feature.as_str());
        }
    }

    fn enclosing_target(&mut self, span: Span) -> Resolved<TargetId> {
        self.target.ok_or_else(|| self.error(span, "this belongs inside `target NAME { ... }`"))
    }

    fn target_property(&mut self, Field { key, value }: &Field) -> Resolved<()> {
        let target = self.enclosing_target(key.span)?;
        match key.as_str() {
            "denormals" => self.rules.targets[target].denormals = self.denormals(value)?,
            "features" => {
                let names = all(value.items().iter().map(|item| self.name_in(item, "a feature")))?;
                self.rules.targets[target].features.extend(names.iter().map(|name| name.text));
            }
            _ => return Err(self.unknown("property", *key, ["denormals", "features"])),
        }
        Ok(())
    }

    fn aliases(&mut self, record: &Record) -> Resolved<()> {
        let target = self.enclosing_target(record.kind.span)?;
        if let Some(field) = record.fields.first() {
            return Err(self.error(field.key.span, "an alias has no properties"));
        }
        self.rules.targets[target].aliases.extend(record.names.iter().map(|name| name.text));
        Ok(())
    }

    fn cpus(&mut self, record: &Record) -> Resolved<()> {
        let target = self.enclosing_target(record.kind.span)?;
        self.distinct(record.fields.iter().map(|field| field.key))?;
        let mut cpu = match record.fields.iter().find(|field| field.key.as_str() == "like") {
            Some(like) => self.earlier_cpu(target, &like.value)?,
            None => Cpu {
                name: record.kind.text,
                span: record.kind.span,
                features: Vec::new(),
                properties: Vec::new(),
            },
        };
        all(record.fields.iter().map(|field| self.cpu_property(field, &mut cpu)))?;
        for &name in &record.names {
            if let Some(first) =
                self.rules.targets[target].cpus.iter().find(|it| it.name == name.text)
            {
                return Err(self.duplicate(name, first.span));
            }
            self.rules.targets[target].cpus.push(Cpu {
                name: name.text,
                span: name.span,
                ..cpu.clone()
            });
        }
        Ok(())
    }

    fn earlier_cpu(&mut self, target: TargetId, expr: &syntax::Expr) -> Resolved<Cpu> {
        let name = self.name_in(expr, "the name of a cpu")?;
        let cpus = &self.rules.targets[target].cpus;
        let Some(cpu) = cpus.iter().find(|cpu| cpu.name == name.text).cloned() else {
            let known: Vec<_> = cpus.iter().map(|cpu| cpu.name.as_str()).collect();
            return Err(self.unknown("earlier cpu", name, known));
        };
        self.rules.names.references.push((name.span, cpu.span));
        Ok(cpu)
    }

    fn cpu_property(&mut self, Field { key, value }: &Field, cpu: &mut Cpu) -> Resolved<()> {
        match key.as_str() {
            "like" => {}
            "features" => {
                for item in value.items() {
                    let feature = self.name_in(item, "a feature")?;
                    let (removes, text) = (feature.as_str().starts_with('-'), feature.as_str());
                    let feature = text.strip_prefix(['+', '-']).map_or(feature.text, intern);
                    if removes {
                        cpu.features.retain(|other| *other != feature);
                    } else if !cpu.features.contains(&feature) {
                        cpu.features.push(feature);
                    }
                }
            }
            _ => {
                let value = self.plain_value(value)?;
                cpu.properties.retain(|(other, _)| *other != key.text);
                cpu.properties.push((key.text, value));
            }
        }
        Ok(())
    }

    fn plain_value(&mut self, expr: &syntax::Expr) -> Resolved<Value> {
        Ok(match &expr.kind {
            ExprKind::Number(number) => Value::Number(*number),
            ExprKind::Text(text) => Value::Text(text.text),
            ExprKind::Word(word) => match word.as_str().parse() {
                Ok(truth) => Value::Bool(truth),
                Err(_) => Value::Type(self.ty(*word)?),
            },
            ExprKind::List(items) => {
                Value::List(all(items.iter().map(|it| self.plain_value(it)))?.into())
            }
            _ => return Err(self.error(expr.span, "expected a number, a string, a type or a list")),
        })
    }
}
