//! Loading and proving rules without the command line.

use satcomb::driver::prove::{self, Property, ProveOptions, ProveReport, Subject, Verdict};
use satcomb::lang::{NoFiles, Program, RuleSet};
use satcomb::source::Sources;

pub struct Loaded {
    pub rules: RuleSet,
    pub sources: Sources,
}

/// Compiles `text`, with the float and integer operators.
#[track_caller]
pub fn load(text: &str) -> Loaded {
    let mut sources = Sources::default();
    let file = sources.add(
        "test.rules",
        format!("include \"float/ops.rules\"; include \"int/ops.rules\";\n{text}"),
    );
    match Program::new(&mut sources, &mut NoFiles).add_file(file).compile() {
        Ok(rules) => Loaded { rules, sources },
        Err(errors) => panic!("{}", errors[0].render(&sources, false)),
    }
}

impl Loaded {
    pub fn prove(&self, property: Property) -> ProveReport {
        let options = ProveOptions { only: vec![property], ..ProveOptions::default() };
        prove::prove(
            Subject::Rules(&self.rules, &self.rules.all_subtargets()),
            &self.sources,
            &options,
        )
    }

    pub fn termination(&self) -> Verdict {
        self.prove(Property::Termination).termination.expect("it was asked for")
    }
}
