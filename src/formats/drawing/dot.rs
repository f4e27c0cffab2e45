//! Drawings in Graphviz's language.

use std::fmt::{self, Display};

use super::{Drawing, Escaped, Node};

/// One graph, with a titled cluster for each drawing.
pub fn dot<'a>(drawings: &'a [(String, &'a Drawing)]) -> impl Display + 'a {
    fmt::from_fn(move |f| {
        writeln!(f, "digraph satcomb {{\n  node [shape=plain, fontname=monospace];")?;
        for (cluster, (title, drawing)) in drawings.iter().enumerate() {
            writeln!(f, "  subgraph cluster{cluster} {{\n    label=<{}>;", label(title))?;
            for (index, node) in drawing.nodes.iter().enumerate() {
                writeln!(f, "    n{cluster}_{index} [label=<{}>];", table(node))?;
            }
            for arrow in &drawing.arrows {
                let style = if arrow.marked { "penwidth=2" } else { "color=gray50" };
                writeln!(f, "    n{cluster}_{} -> n{cluster}_{} [{style}];", arrow.from, arrow.to)?;
            }
            writeln!(f, "  }}")?;
        }
        writeln!(f, "}}")
    })
}

/// Graphviz reads `\N` and its kin even in an HTML label.
fn label(text: &str) -> String {
    Escaped(&text.replace('\\', "\\\\")).to_string()
}

fn table(node: &Node) -> impl Display {
    fmt::from_fn(|f| {
        write!(f, r#"<table cellborder="0" cellspacing="0">"#)?;
        write!(f, r#"<tr><td colspan="2"><b>{}</b></td></tr>"#, label(&node.title))?;
        for row in &node.rows {
            let fill = if row.marked { r#" bgcolor="khaki1""# } else { "" };
            let (text, note) = (label(&row.text), label(&row.note));
            write!(
                f,
                r#"<tr><td align="left"{fill}>{text}</td><td align="right"{fill}>{note}</td></tr>"#
            )?;
        }
        write!(f, "</table>")
    })
}
