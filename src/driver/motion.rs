//! Runs the passes that move machine instructions, and checks the text that they write.
//!
//! Each changed function is read back and judged as `validate --against` would judge it. If it
//! fails, it is left as it was.

use super::machines::{Machine, Machines};
use super::opt::PassOutput;
use super::validate::differences;
use super::{Input, Opened, Targets};
use crate::formats::{Dump, DumpFormat, Mir, Patch, Spliced};
use crate::ir::{Edits, Function};
use crate::machine::{self, Code};
use crate::source::{Diagnostic, Severity, Span};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Motion {
    Sink,
    Pair,
}

pub(super) fn run(
    motion: Motion,
    input: Input,
    targets: &Targets,
) -> Result<PassOutput, Vec<Diagnostic>> {
    let input = input.require(&[DumpFormat::Mir], &format!("opt --passes={motion}"));
    let dump = input.and_then(|input| Ok((input.text, Mir::open(input.file, input.text)?)));
    let (text, dump) = dump.map_err(|error| vec![error])?;
    let spans: Vec<Span> = (0..dump.function_count()).map(|index| dump.span(index)).collect();
    let (opened, machines) =
        (Opened { dump: Box::new(dump) }, Machines::new(targets.rules(), targets));
    let outcomes = opened.map_functions(|index, function| {
        let machine = machines.of(&function);
        let code = Code::new(&machine.model, &function);
        let edits = motion.edits(&machine, &code)?;
        if edits.is_empty() {
            return Ok(Patch::default());
        }
        let patch = opened.dump.write(index, &function, &edits);
        let rewritten =
            Spliced::new(text, [patch.clone()]).excerpt(spans[index].range()).to_string();
        let new = Mir::open(spans[index].file, &rewritten).and_then(|dump| dump.read(0));
        match new.map_or_else(|error| Some(error.message), |new| fault(&machine, &code, &new)) {
            None => Ok(patch),
            Some(fault) => {
                let message = format!(
                    "`{}` is left as it was, because `{motion}` failed its check: {fault}",
                    function.name
                );
                Err(Diagnostic::new(Severity::Warning, function.span, message))
            }
        }
    })?;

    let (mut output, mut said) = (PassOutput::default(), rustc_hash::FxHashSet::default());
    for outcome in outcomes {
        match outcome {
            Ok(patch) => output.patches.push(patch),
            Err(note) => output.notes.extend(said.insert(note.message.clone()).then_some(note)),
        }
    }
    Ok(output)
}

impl Motion {
    /// Fails with a note on why the function is left alone.
    fn edits(self, machine: &Machine, code: &Code) -> Result<Edits, Diagnostic> {
        let note = |span, message: String| Diagnostic::new(Severity::Note, span, message);
        let (function, name) = (code.function, &code.function.name);
        let no_rules = || {
            let message = machine
                .note
                .clone()
                .unwrap_or_else(|| format!("this cpu has no rules for `{self}`"));
            note(function.span, message).help("`-mcpu=CPU` names the cpu, where the dump does not")
        };
        match (self, function.first_virtual_register()) {
            (Motion::Sink, _) if !machine.sinking().is_possible() => Err(no_rules()),
            (Motion::Pair, _) if !machine.pairing().is_possible() => Err(no_rules()),
            (Motion::Sink, _) => machine::sink(code, machine.sinking()).map_err(|span| {
                note(span, format!("`{name}` is not in SSA form, so nothing sinks"))
            }),
            (Motion::Pair, Some(span)) => {
                Err(note(span, format!("`{name}` has virtual registers, so nothing is paired"))
                    .help("pairs are formed after register allocation"))
            }
            (Motion::Pair, None) => Ok(machine::pair(code, machine.pairing())),
        }
    }
}

/// Why the rewrite is not legal. Bad pairs that the input had are not its fault.
fn fault(machine: &Machine, old: &Code, new: &Function) -> Option<String> {
    let new = Code::new(&machine.model, new);
    let bad_pairs = |code| machine::validate_pairs(code, machine.pairing());
    let mut found = bad_pairs(&new);
    if !found.is_empty() && found.len() <= bad_pairs(old).len() {
        found.clear();
    }
    match differences(machine, old, &new) {
        Ok(differences) => {
            differences.into_iter().chain(found).next().map(|finding| finding.message)
        }
        Err(error) => Some(error.message),
    }
}
