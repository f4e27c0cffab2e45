//! Writes inline tests as one `.ll` file for lit.
//!
//! Each test gives its input as it stands, once without each flag, once with a second user of an
//! inner value, and once on vectors. What llc makes of them is the target's business, so the checks
//! are labels, for `update_llc_test_checks.py` to fill in. A comment says what satcomb makes of each.

use itertools::Itertools;

use super::Exported;
use crate::combine::{Combiner, Options};
use crate::float::{Flags, Meaning};
use crate::ir::{Def, Graph, Root, Type};
use crate::lang::{RuleSet, Slot, Subtarget, Test};
use crate::prove::termination::witness::reproducer;
use crate::source::{Diagnostic, Severity};

/// An inline test, with what its `on` asks for.
pub struct Case<'a> {
    pub test: &'a Test,
    pub subtarget: Subtarget,
    pub graph: Graph,
    pub options: Options,
}

/// `default` names the target and the cpu where the tests do not.
pub fn export(rules: &RuleSet, cases: &[Case], default: &Subtarget) -> Exported {
    let named = || [default].into_iter().chain(cases.iter().map(|case| &case.subtarget));
    let target = named().find_map(|subtarget| subtarget.target);
    let triple =
        target.map_or(String::new(), |target| format!(" -mtriple={}", rules.targets[target].name));
    let cpu = cpu_name(rules, default).map_or(String::new(), |cpu| format!(" -mcpu={cpu}"));
    let mut text = format!(
        "; Written by `satcomb export --to=lit`. Run utils/update_llc_test_checks.py to fill in the checks.\n\
         ; RUN: llc{triple}{cpu} < %s | FileCheck %s\n"
    );
    let (mut declarations, mut refusals, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for case in cases {
        let namesakes = names.iter().filter(|&&name| name == case.test.name).count();
        names.push(case.test.name);
        let name = format!(
            "{}{}",
            case.test.name,
            if namesakes == 0 { String::new() } else { format!(".{namesakes}") }
        );
        let written = match case.subtarget.target.is_none_or(|own| Some(own) == target) {
            true => functions(rules, case, &name, &mut declarations),
            false => Err("it is for another target".to_owned()),
        };
        match written {
            Ok(functions) => text += &functions,
            Err(reason) => {
                let message = format!("test `{}` is not exported, since {reason}", case.test.name);
                refusals.push(Diagnostic::new(Severity::Warning, case.test.input.span, message));
            }
        }
    }
    text.extend(declarations.iter().unique().map(|line| format!("\n{line}\n")));
    Exported { text, refusals }
}

fn cpu_name(rules: &RuleSet, subtarget: &Subtarget) -> Option<&'static str> {
    Some(rules.targets[subtarget.target?].cpus[subtarget.cpu?].name.as_str())
}

fn functions(
    rules: &RuleSet,
    case: &Case,
    name: &str,
    declarations: &mut Vec<String>,
) -> Result<String, String> {
    if case.graph.values.iter().any(|value| has_variable_mask(rules, &case.graph, &value.def)) {
        return Err("LLVM IR takes only a constant as the mask of a shuffle".to_owned());
    }
    let combiner = Combiner::new(rules, &case.subtarget);
    let cpu = cpu_name(rules, &case.subtarget)
        .map_or(String::new(), |cpu| format!(" \"target-cpu\"=\"{cpu}\""));
    let function = |(suffix, graph): (String, Graph)| {
        let name = format!("{name}{suffix}");
        let function =
            reproducer::function(rules, &case.subtarget, &graph, &name, &cpu, declarations)?;
        let outcome = combiner.run(&graph, &case.options).graph;
        let outcome = outcome.map_or("no change".to_owned(), |graph| {
            rules.print_graph(&graph, &[]).split_whitespace().join(" ")
        });
        Ok(format!(
            "\n; satcomb: {outcome}\n{}",
            function.replacen('\n', &format!("\n; CHECK-LABEL: {name}:\n"), 1)
        ))
    };
    variants(rules, &case.graph).into_iter().map(function).collect()
}

fn has_variable_mask(rules: &RuleSet, graph: &Graph, def: &Def) -> bool {
    let Def::Apply(op, operands) = def else { return false };
    let Some(Meaning::Shuffle { mask, .. }) = rules.ops[*op].meaning else { return false };
    !matches!(graph.values[operands[mask]].def, Def::Constant(_))
}

/// The input and its variants, each with the end of its function's name.
fn variants(rules: &RuleSet, graph: &Graph) -> Vec<(String, Graph)> {
    let flags: Flags = graph.values.iter().map(|value| value.flags).collect();
    let without = |flag: Flags| {
        let mut graph = graph.clone();
        graph.values.iter_mut().for_each(|value| value.flags -= flag);
        (format!("_no_{flag}"), graph)
    };
    [(String::new(), graph.clone())]
        .into_iter()
        .chain(flags.iter().map(without))
        .chain(with_second_user(graph).map(|graph| ("_second_user".to_owned(), graph)))
        .chain(on_vectors(rules, graph).map(|graph| ("_vector".to_owned(), graph)))
        .collect()
}

fn with_second_user(graph: &Graph) -> Option<Graph> {
    let root = *graph.roots.first()?;
    let mut operands = graph.values[root.value].def.operands();
    let value = operands.find(|&operand| graph.values[operand].def.op().is_some())?;
    let roots = graph.roots.iter().copied().chain([Root { value, ..root }]).collect();
    Some(Graph { roots, ..graph.clone() })
}

/// The graph on pairs, if it is all scalar and each of its operators works lane by lane.
fn on_vectors(rules: &RuleSet, graph: &Graph) -> Option<Graph> {
    let mut graph = graph.clone();
    for value in &mut graph.values {
        let widens = value.def.op().map(|op| &rules.ops[op]).is_none_or(|op| {
            let mut shapes = op.params.iter().map(|param| param.shape).chain([op.result]);
            // A target's own operators are generic in satcomb, but its llc may take only scalars.
            op.target.is_none()
                && matches!(op.meaning, None | Some(Meaning::Lanewise(_)))
                && shapes.all(|shape| matches!(shape.lanes, Slot::Variable(_)))
        });
        (widens && value.ty.lanes.is_none() && value.def != Def::Symbolic).then_some(())?;
        value.ty = Type { lanes: 2.try_into().ok(), ..value.ty };
    }
    Some(graph)
}
