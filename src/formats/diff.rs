//! The difference between two texts, in the unified format that `patch` reads.

use std::fmt;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

/// How many unchanged lines are shown around each change.
const CONTEXT: u32 = 3;

/// Empty if the texts are the same.
pub fn unified_diff<'a>(name: &'a str, before: &'a str, after: &'a str) -> impl fmt::Display {
    let input = InternedInput::new(before, after);
    let hunks: Vec<Hunk> = Diff::compute(Algorithm::Histogram, &input).hunks().collect();
    fmt::from_fn(move |f| {
        if !hunks.is_empty() {
            writeln!(f, "--- {name}\n+++ {name}")?;
        }
        let mut groups = hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT);
        groups.try_for_each(|group| write_group(f, &input, group))
    })
}

fn write_group(f: &mut fmt::Formatter, input: &InternedInput<&str>, group: &[Hunk]) -> fmt::Result {
    let (first, last) = (&group[0], &group[group.len() - 1]);
    let lead = CONTEXT.min(first.before.start);
    let trail = CONTEXT.min(input.before.len() as u32 - last.before.end);
    let extent = |start: u32, end: u32| {
        let length = end + trail - (start - lead);
        format!("{},{length}", start - lead + u32::from(length > 0))
    };
    let (old, new) =
        (extent(first.before.start, last.before.end), extent(first.after.start, last.after.end));
    writeln!(f, "@@ -{old} +{new} @@")?;
    let mut lines = |mark: char, tokens: &[Token], range: Range<u32>| {
        tokens[range.start as usize..range.end as usize].iter().try_for_each(|&token| {
            let line = input.interner[token];
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            write!(f, "{mark}{line}{end}")
        })
    };
    let mut shown = first.before.start - lead;
    for hunk in group {
        lines(' ', &input.before, shown..hunk.before.start)?;
        lines('-', &input.before, hunk.before.clone())?;
        lines('+', &input.after, hunk.after.clone())?;
        shown = hunk.before.end;
    }
    lines(' ', &input.before, shown..shown + trail)
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    use super::unified_diff;

    #[test]
    fn distant_changes_get_hunks_of_their_own() {
        let diff = unified_diff("f", "a\n1\n2\n3\n4\n5\n6\n7\nb", "1\n2\n3\n4\n5\n6\n7\nc\n");
        assert_eq!(
            diff.to_string(),
            "--- f\n+++ f\n@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n\
             @@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n\\ No newline at end of file\n+c\n"
        );
        assert_eq!(unified_diff("f", "a\n", "a\n").to_string(), "");
    }
}
