//! An explanation as text.

use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::report::{Explained, FunctionExplanation, Obstacle, Site, Verdict, WhyNot};
use crate::combine::Cost;
use crate::combine::explain::{Line, Listing};

/// A listing longer than this shows only the values that changed.
const SHORT: usize = 16;
/// Costs stand in one column, unless a line is longer than this.
const WIDEST: usize = 72;

impl Display for Explained {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let has_news = |function: &&FunctionExplanation| match &function.why_not {
            _ if self.functions.len() == 1 => true,
            Some(why_not) => why_not.unavailable.is_some() || !why_not.sites.is_empty(),
            None => function.is_changed(),
        };
        let shown = self.functions.iter().filter(has_news).collect_vec();
        write!(f, "{}", shown.iter().format("\n"))?;
        let gap = if shown.is_empty() { "" } else { "\n" };
        let others = counted(self.functions.len() - shown.len(), "function");
        match self.functions.first().map(|function| &function.why_not) {
            None => writeln!(f, "no instruction here is an operator of the rules"),
            Some(_) if shown.len() == self.functions.len() => Ok(()),
            Some(None) => writeln!(f, "{gap}nothing cheaper was found for {others}"),
            Some(Some(why_not)) => {
                writeln!(f, "{gap}nothing matches the root of {} in {others}", why_not.rule)
            }
        }
    }
}

impl FunctionExplanation {
    pub fn is_changed(&self) -> bool {
        self.before.values.iter().chain(&self.after.values).any(|line| line.changed)
    }

    /// The listings, and the steps between them.
    pub(super) fn account(&self) -> impl Display {
        fmt::from_fn(|f| {
            if !self.part_of.is_empty() {
                let users = self.part_of.iter().format(", ");
                writeln!(
                    f,
                    "the output does not compute this value by itself; it is part of {users}"
                )?;
            }
            let lines = self.before.values.iter().chain(&self.after.values);
            let width = lines.map(|line| statement(line).len()).filter(|&it| it <= WIDEST).max();
            let width = width.unwrap_or(0);
            if !self.is_changed() {
                return listing(f, "unchanged", &self.before, width);
            }
            listing(f, "before", &self.before, width)?;
            writeln!(f, "steps:")?;
            for step in &self.steps {
                let location =
                    step.location.iter().format_with("", |at, f| f(&format_args!(" ({at})")));
                writeln!(f, "  {} by {}{location}", step.value, step.by)?;
                writeln!(f, "       {}\n    => {}", step.from, step.to)?;
            }
            listing(f, "after", &self.after, width)
        })
    }
}

impl Display for FunctionExplanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{} ({})", self.name, self.location)?;
        match &self.why_not {
            Some(why_not) => why_not.fmt(f),
            None => self.account().fmt(f),
        }
    }
}

fn statement(line: &Line) -> String {
    format!("{} = {}", line.name, line.form)
}

fn listing(f: &mut Formatter, title: &str, listing: &Listing, width: usize) -> fmt::Result {
    writeln!(f, "{title}: {}", listing.total)?;
    let (shown, hidden): (Vec<_>, Vec<_>) =
        listing.values.iter().partition(|line| line.changed || listing.values.len() <= SHORT);
    for line in shown {
        write!(f, "  {:width$}  ", statement(line))?;
        match line.weight {
            _ if line.cost == Cost::default() => writeln!(f, "free")?,
            1 => writeln!(f, "{}", line.cost)?,
            weight => writeln!(f, "{} (counted {weight} times, for its loops)", line.cost)?,
        }
    }
    if !hidden.is_empty() {
        let cost = hidden.iter().fold(Cost::default(), |sum, line| sum + line.cost);
        writeln!(f, "  {:width$}  {cost}", counted(hidden.len(), "unchanged value"))?;
    }
    Ok(())
}

impl Display for WhyNot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "rule {} ({})", self.rule, self.location)?;
        match &self.unavailable {
            Some(obstacle) => writeln!(f, "  cannot apply in this function\n    {obstacle}")?,
            None if self.sites.is_empty() && self.roots.is_empty() => {
                writeln!(f, "  nothing matches it")?
            }
            None if self.sites.is_empty() => {
                writeln!(
                    f,
                    "  nothing matches its root: no value has a form that is `{}`",
                    self.roots.iter().format("` or `")
                )?;
            }
            None => self.sites.iter().try_for_each(|site| site.fmt(f))?,
        }
        if self.omitted > 0 {
            writeln!(
                f,
                "  and at {}; ask about one with --value",
                counted(self.omitted, "more value")
            )?;
        }
        Ok(())
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "  {} as {}\n    ", self.value, self.form)?;
        match &self.verdict {
            Verdict::Used => writeln!(f, "it fired, and the output uses it"),
            Verdict::Lost { with, without } => {
                let difference = |new: u64, old: u64, unit| match new.cmp(&old) {
                    Ordering::Equal => None,
                    Ordering::Greater => Some(format!("{} more", counted(new - old, unit))),
                    Ordering::Less => Some(format!("{} less", counted(old - new, unit))),
                };
                let instructions =
                    difference(with.instructions, without.instructions, "instruction");
                let by = instructions
                    .into_iter()
                    .chain(difference(with.bytes, without.bytes, "byte"))
                    .join(" and ");
                match with.cmp(without) {
                    Ordering::Greater => writeln!(f, "it fired, and lost on cost: {by}"),
                    Ordering::Equal => writeln!(
                        f,
                        "it fired, and lost a tie; those go to the form nearer the input"
                    ),
                    Ordering::Less => {
                        writeln!(f, "it fired, and would cost {by}; try --extract=exact")
                    }
                }?;
                writeln!(f, "    the function with it: {with}; as chosen: {without}")
            }
            Verdict::Unusable => writeln!(
                f,
                "it fired, but its result cannot be written for this target and dump, or reads itself"
            ),
            Verdict::NothingNew => {
                writeln!(f, "it matched, and gave no form that the e-graph lacked")
            }
            Verdict::Stopped { matched, of, obstacles } => {
                if matched == of {
                    writeln!(f, "every operator of the pattern is there, but")?;
                } else {
                    writeln!(f, "the pattern matched as far as {matched} of its {of} operators")?;
                }
                obstacles.iter().try_for_each(|obstacle| writeln!(f, "    {obstacle}"))
            }
        }
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.at.iter().try_for_each(|at| write!(f, "at {at}: "))?;
        f.write_str(&self.message)
    }
}

fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}
