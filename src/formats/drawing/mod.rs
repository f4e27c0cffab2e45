//! Boxes and arrows, as SVG with a layout of its own or as DOT for Graphviz.
//!
//! Every piece of text is escaped for the format that it goes into.

mod dot;
mod layout;
mod svg;

pub use dot::dot;
pub use svg::Escaped;

#[derive(Clone, Debug, Default)]
pub struct Drawing {
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub title: String,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub text: String,
    /// Set to the right of the text, and fainter.
    pub note: String,
    pub marked: bool,
}

/// Between two nodes, by their indices. It points down unless it closes a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub marked: bool,
}
