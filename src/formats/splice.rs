//! Changes to a text that leave the rest of it alone.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;

/// Puts `text` in place of a range of bytes. Its `\n` become the line ends of the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// The changes that the edits of one function come to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    /// In any order, and without overlap. Insertions at one offset keep their order.
    pub splices: Vec<Splice>,
    /// Made once however many functions ask for them, as declarations are.
    pub shared: Vec<Splice>,
}

impl Patch {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push(Splice { range, text: text.into() });
    }

    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace(range, String::new());
    }
}

/// A text with patches applied. It is put together only as it is displayed.
#[derive(Clone, Debug)]
pub struct Spliced<'a> {
    original: &'a str,
    splices: Vec<Splice>,
}

impl<'a> Spliced<'a> {
    pub fn new(original: &'a str, patches: impl IntoIterator<Item = Patch>) -> Self {
        let (mut splices, mut shared) = (Vec::new(), Vec::new());
        for patch in patches {
            splices.extend(patch.splices);
            shared.extend(patch.shared);
        }
        splices.extend(shared.into_iter().unique());
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        debug_assert!(splices.is_sorted_by(|a, b| a.range.end <= b.range.start), "splices overlap");
        if original.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) {
            for splice in &mut splices {
                splice.text = splice.text.replace("\r\n", "\n").replace('\n', "\r\n");
            }
        }
        Spliced { original, splices }
    }

    /// What has become of a range of the original. No splice may cross either end of it.
    pub fn excerpt(&self, range: Range<usize>) -> impl fmt::Display {
        let first = self.splices.partition_point(|splice| splice.range.start < range.start);
        fmt::from_fn(move |f| {
            let mut copied = range.start;
            for splice in
                self.splices[first..].iter().take_while(|splice| splice.range.end <= range.end)
            {
                f.write_str(&self.original[copied..splice.range.start])?;
                f.write_str(&splice.text)?;
                copied = splice.range.end;
            }
            f.write_str(&self.original[copied..range.end])
        })
    }
}

impl Spliced<'_> {
    /// Maps offsets in the excerpt that starts at `start` to offsets in the original. New text maps
    /// to where it was put.
    pub fn origins(&self, start: usize) -> impl Fn(usize) -> usize {
        let (mut old, mut new) = (start, 0);
        // For each splice: where its text is in the excerpt, and what it replaces.
        let later = self.splices.iter().filter(move |splice| splice.range.start >= start);
        let placed = later.map(|splice| {
            let at = new + splice.range.start - old;
            (old, new) = (splice.range.end, at + splice.text.len());
            (at..new, splice.range.clone())
        });
        let placed = placed.collect_vec();
        move |offset| match placed[..placed.partition_point(|(new, _)| new.start <= offset)].last()
        {
            Some((new, old)) => {
                offset.checked_sub(new.end).map_or(old.start, |past| old.end + past)
            }
            None => start + offset,
        }
    }
}

impl fmt::Display for Spliced<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.excerpt(0..self.original.len()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_splices_are_made_once_with_the_line_ends_of_the_file() {
        let shared = vec![Splice { range: 6..6, text: "c\n".into() }];
        let mut first = Patch { shared: shared.clone(), ..Patch::default() };
        first.replace(3..4, "B");
        first.insert(3, "x\n");
        let second = Patch { shared, ..Patch::default() };
        assert_eq!(Spliced::new("a\r\nb\r\n", [first, second]).to_string(), "a\r\nx\r\nB\r\nc\r\n");
    }
}
