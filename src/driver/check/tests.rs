//! Runs one inline test through the combiner.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::combine::{self, Combiner, Extraction};
use crate::driver::Targets;
use crate::float::{Denormals, Env, Flags};
use crate::ir::{Graph, TargetHint};
use crate::lang::{Expectation, Expression, RuleId, RuleSet, Subtarget, Test};
use crate::source::{Diagnostic, Span, Symbol};

const OPTIONS: [&str; 7] =
    ["mtriple", "mcpu", "mattr", "nsz", "denormals", "function-flags", "extract"];

/// What a test's `on "..."` asks for.
pub struct Setup {
    pub subtarget: Subtarget,
    pub env: Env,
    pub options: combine::Options,
}

impl Setup {
    pub fn of(test: &Test, rules: &RuleSet) -> Result<Setup, Diagnostic> {
        let (text, span) =
            test.options.as_ref().map_or(("", test.span), |(text, span)| (text, *span));
        let triple = test.target.map(|target| rules.targets[target].name);
        let mut hint = TargetHint { triple, ..TargetHint::default() };
        let options = combine::Options { count_rules: true, ..Default::default() };
        let mut setup = Setup { subtarget: Subtarget::default(), env: Env::default(), options };
        for word in text.split_whitespace() {
            setup.read(word, &mut hint, span)?;
        }
        let targets = Targets::new(rules, &hint).map_err(|mut problem| {
            problem.span = Some(span);
            problem.help.pop();
            match rules.targets.is_empty() {
                true => problem.help(
                    "these files declare no target; `--with-builtin-rules` adds the library's",
                ),
                false => problem,
            }
        })?;
        Ok(Setup { subtarget: targets.choose(&TargetHint::default()).subtarget, ..setup })
    }

    fn read(&mut self, word: &str, hint: &mut TargetHint, span: Span) -> Result<(), Diagnostic> {
        let (name, value) = word.trim_start_matches('-').split_once('=').ok_or_else(|| {
            Diagnostic::error(span, format!("expected `-NAME=VALUE`, found `{word}`"))
        })?;
        let wrong =
            |choices| Diagnostic::error(span, format!("`{name}` takes {choices}, not `{value}`"));
        match name {
            "mtriple" => hint.triple = Some(value.into()),
            "mcpu" => hint.cpu = Some(value.into()),
            "mattr" => {
                hint.features =
                    Some(hint.features.iter().map(|it| it.as_str()).chain([value]).join(",").into())
            }
            "nsz" => self.options.nsz = value.parse().map_err(|_| wrong("result or operands"))?,
            "denormals" => {
                let mode = value
                    .parse()
                    .map_err(|_| wrong("ieee, preserve-sign, positive-zero or dynamic"))?;
                let both = Denormals { output: mode, input: mode };
                (self.env.f32_denormals, self.env.other_denormals) = (both, both);
            }
            "function-flags" => {
                let flags: Option<Flags> = value.split(',').map(Flags::from_word).collect();
                self.env.flags = flags.ok_or_else(|| wrong("flags such as nsz,nnan"))?;
            }
            "extract" if value == "fast" => self.options.extraction = Extraction::Fast,
            "extract" if value == "exact" => self.options.extraction = Extraction::Exact,
            "extract" => return Err(wrong("fast or exact")),
            _ => {
                return Err(Diagnostic::error(span, format!("unknown option `{name}`"))
                    .suggest(name, OPTIONS));
            }
        }
        Ok(())
    }
}

/// A test's input, and what the combiner made of it.
pub struct Run<'a> {
    rules: &'a RuleSet,
    test: &'a Test,
    setup: &'a Setup,
    combiner: &'a Combiner<'a>,
    input: Graph,
    /// Absent if the input was left as it is.
    output: Option<Expression>,
    pub fired: BTreeSet<RuleId>,
}

impl<'a> Run<'a> {
    pub fn new(
        rules: &'a RuleSet,
        test: &'a Test,
        setup: &'a Setup,
        combiner: &'a Combiner<'a>,
    ) -> Self {
        let input = Graph { env: setup.env, ..test.input.graph.clone() };
        let outcome = combiner.run(&input, &setup.options);
        let output = outcome.graph.map(|graph| test.input.with_graph(graph));
        let fired = outcome
            .stats
            .rules
            .iter()
            .filter(|(_, stats)| stats.fired > 0)
            .map(|(id, _)| *id)
            .collect();
        Run { rules, test, setup, combiner, input, output, fired }
    }

    /// An error for each expectation that is not met.
    pub fn failures(&self) -> Vec<Diagnostic> {
        let failures =
            self.test.expectations.iter().filter_map(|expectation| self.fault(expectation));
        let describe = |(span, fault)| {
            let result = match &self.output {
                Some(output) => {
                    format!("the output is {}", output.to_text(self.rules).replace('\n', "; "))
                }
                None => "the input comes out unchanged".to_owned(),
            };
            let fired = match self.fired_names().join(", ") {
                names if names.is_empty() => "no rule fires".to_owned(),
                names => format!("these rules fire: {names}"),
            };
            Diagnostic::error(span, format!("test `{}` fails: {fault}", self.test.name))
                .help(result)
                .help(fired)
        };
        failures.map(describe).collect()
    }

    fn fired_names(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.fired.iter().map(|&id| self.rules.rules[id].name).unique()
    }

    fn fault(&self, expectation: &Expectation) -> Option<(Span, String)> {
        let fires = |name| self.fired_names().contains(name);
        match expectation {
            Expectation::Output(wanted) => Some((wanted.span, self.difference(wanted)?)),
            Expectation::Reaches(wanted) => {
                (!self.reaches(wanted)).then(|| (wanted.span, "no rules lead to this".into()))
            }
            Expectation::Unchanged(span) => {
                self.output.as_ref().map(|_| (*span, "the input is changed".into()))
            }
            Expectation::Fires(name, span) => {
                (!fires(name)).then(|| (*span, format!("`{name}` does not fire")))
            }
            Expectation::Blocks(name, span) => {
                fires(name).then(|| (*span, format!("`{name}` fires")))
            }
        }
    }

    fn reaches(&self, wanted: &Expression) -> bool {
        let leaf = |value| self.test.input.leaf_like(wanted, value);
        self.combiner.reaches(&self.input, &wanted.graph, leaf, &self.setup.options)
    }

    /// Why `wanted` is not the output. A form that ties with the output and has its flags will do,
    /// so that a test does not depend on how ties are broken.
    fn difference(&self, wanted: &Expression) -> Option<String> {
        let output = self.output.as_ref().unwrap_or(&self.test.input);
        if output.is_same(wanted, self.rules) {
            return None;
        }
        if !self.reaches(wanted) {
            return Some("no rules lead to this".into());
        }
        let cost = |it: &Expression| {
            self.combiner
                .measure(&Graph { env: self.setup.env, ..it.graph.clone() }, &self.setup.options)
                .total
        };
        let flags = |it: &Expression| {
            let computed =
                it.graph.values.iter().filter(|value| {
                    value.def.op().is_some_and(|op| Some(op) != self.rules.negation())
                });
            computed.map(|value| value.flags).collect::<BTreeSet<_>>()
        };
        match cost(wanted).cmp(&cost(output)) {
            std::cmp::Ordering::Greater => {
                Some("this form is reached, but it costs more than the output".into())
            }
            std::cmp::Ordering::Less => {
                Some("this form is reached and is cheaper, but it is not chosen".into())
            }
            _ if self.output.is_none() => {
                Some("this form is reached, but it is no cheaper than the input".into())
            }
            _ if flags(wanted) != flags(output) => Some("the output has other flags".into()),
            _ => None,
        }
    }
}
