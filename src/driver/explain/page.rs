//! An explanation with its drawings: as one HTML page that needs nothing else, or as DOT.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::report::{Explained, FunctionExplanation};
use crate::formats::drawing::{self, Drawing, Escaped};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

const CHANGED: &str = "Marked values differ on the other side. \
    Each has its cost in instructions and bytes.";
const CHOSEN: &str = "A box is a value, and a row one way to compute it, with the rule that made it. \
    A row also stands for its variants, which differ in signs and operand order. \
    The output is made of the marked rows.";

/// In a file with more functions than this, they start folded.
const FEW: usize = 3;

impl Explained {
    pub fn html(&self) -> impl Display {
        fmt::from_fn(|f| {
            let file = Escaped(&self.file);
            writeln!(f, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
            writeln!(f, "<meta name=\"viewport\" content=\"width=device-width\">")?;
            writeln!(f, "<title>{file}</title>\n<style>\n{STYLE}</style>\n<h1>{file}</h1>")?;
            for function in &self.functions {
                function.write_html(f, self.functions.len() <= FEW)?;
            }
            writeln!(f, "<script>\n{SCRIPT}</script>\n</html>")
        })
    }

    pub fn dot(&self) -> String {
        let titled = self.functions.iter().flat_map(|function| {
            function
                .figures()
                .map(|(title, _, drawing)| (format!("{}: {title}", function.name), drawing))
        });
        drawing::dot(&titled.collect_vec()).to_string()
    }
}

impl FunctionExplanation {
    /// Each drawing, with its title and its legend.
    fn figures(&self) -> impl Iterator<Item = (&'static str, &'static str, &Drawing)> {
        self.drawings.iter().flat_map(|drawings| {
            [
                ("before", CHANGED, &drawings.before),
                ("after", CHANGED, &drawings.after),
                ("e-graph", CHOSEN, &drawings.egraph),
            ]
        })
    }

    fn write_html(&self, f: &mut Formatter, is_open: bool) -> fmt::Result {
        write!(
            f,
            "<details{}><summary><b>{}</b> ",
            if is_open { " open" } else { "" },
            Escaped(&self.name)
        )?;
        if self.is_changed() {
            writeln!(f, "{} → {}</summary>", self.before.total, self.after.total)?;
        } else {
            writeln!(f, "{}, unchanged</summary>", self.before.total)?;
        }
        if let Some(why_not) = &self.why_not {
            writeln!(f, "<pre>{}</pre>", Escaped(&why_not.to_string()))?;
        }
        writeln!(
            f,
            "<pre>{}</pre>\n<div class=\"figures\">",
            Escaped(&self.account().to_string())
        )?;
        for (title, legend, drawing) in self.figures() {
            writeln!(
                f,
                "<figure class=\"{title}\"><figcaption><b>{title}</b> <span>{legend}</span></figcaption>"
            )?;
            writeln!(f, "<div class=\"view\">{}</div></figure>", drawing.svg())?;
        }
        writeln!(f, "</div></details>")
    }
}
