//! Drawings as SVG. The page that holds one gives it its colours, by the classes used here.

use std::fmt::{self, Display, Write};

use itertools::Itertools;

use super::layout::{Frame, Size, place};
use super::{Arrow, Drawing, Node};

/// The advance of a 12-pixel monospace font, rounded up.
const LETTER: f64 = 7.3;
const LINE: f64 = 18.0;
const PADDING: f64 = 7.0;
const MARGIN: f64 = 40.0;
/// Longer text is cut, and shown whole under the pointer.
const MOST_LETTERS: usize = 72;

/// Text for HTML or XML, where it stays text in an element or in a quoted attribute.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\n' | '\t' => f.write_char(letter),
            _ if letter.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(letter),
        })
    }
}

impl Drawing {
    pub fn svg(&self) -> impl Display {
        fmt::from_fn(|f| {
            let frames = place(&self.nodes.iter().map(size).collect_vec(), &self.arrows);
            let width = frames.iter().map(Frame::right).fold(0.0, f64::max) + 2.0 * MARGIN;
            let height = frames.iter().map(Frame::bottom).fold(0.0, f64::max) + 2.0 * MARGIN;
            writeln!(
                f,
                r#"<svg width="{width:.0}" height="{height:.0}" viewBox="-{MARGIN} -{MARGIN} {width:.0} {height:.0}">"#
            )?;
            self.arrows.iter().try_for_each(|arrow| write_arrow(f, arrow, &frames))?;
            for (index, (node, frame)) in self.nodes.iter().zip(&frames).enumerate() {
                write_node(f, index, node, frame)?;
            }
            writeln!(f, "</svg>")
        })
    }
}

fn size(node: &Node) -> Size {
    let letters = |text: &str| text.chars().count().min(MOST_LETTERS + 1);
    let rows = node.rows.iter().map(|row| letters(&row.text) + letters(&row.note) + 2);
    let widest = rows.fold(letters(&node.title), usize::max);
    Size {
        width: widest as f64 * LETTER + 2.0 * PADDING,
        height: (node.rows.len() + 1) as f64 * LINE + 4.0,
    }
}

fn write_arrow(f: &mut fmt::Formatter, arrow: &Arrow, frames: &[Frame]) -> fmt::Result {
    let (from, to) = (&frames[arrow.from], &frames[arrow.to]);
    let is_back = to.top < from.bottom();
    // Arrows from either side end on that side, so that they can be told apart.
    let reach = to.size.width * 0.4;
    let end = to.centre() + ((from.centre() - to.centre()) * 0.3).clamp(-reach, reach);
    let (start, bend) =
        (from.centre(), if is_back { MARGIN * 2.0 } else { (to.top - from.bottom()) / 2.0 });
    let class = [(true, "arrow"), (arrow.marked, "marked"), (is_back, "back")];
    writeln!(
        f,
        r#"<path class="{}" data-ends="{} {}" d="M{start:.0} {:.0}C{start:.0} {:.0} {end:.0} {:.0} {end:.0} {:.0}m-3 -6l3 6l3 -6"/>"#,
        class.iter().filter(|(is, _)| *is).map(|(_, name)| name).format(" "),
        arrow.from,
        arrow.to,
        from.bottom(),
        from.bottom() + bend,
        to.top - bend,
        to.top,
    )
}

fn write_node(f: &mut fmt::Formatter, index: usize, node: &Node, frame: &Frame) -> fmt::Result {
    let Frame { left, top, size: Size { width, height } } = *frame;
    write!(f, r#"<g class="node" data-node="{index}" transform="translate({left:.0} {top:.0})">"#)?;
    write!(f, r#"<rect class="box" width="{width:.0}" height="{height:.0}" rx="4"/>"#)?;
    write_text(f, "title", (PADDING, 0.0), &node.title)?;
    for (row, line) in node.rows.iter().zip(1..) {
        let top = f64::from(line) * LINE + 1.0;
        if row.marked {
            write!(
                f,
                r#"<rect class="marked" x="2" y="{top}" width="{:.0}" height="{LINE}"/>"#,
                width - 4.0
            )?;
        }
        write_text(f, "row", (PADDING, top - 1.0), &row.text)?;
        write_text(f, "note", (width - PADDING, top - 1.0), &row.note)?;
    }
    writeln!(f, "</g>")
}

fn write_text(
    f: &mut fmt::Formatter,
    class: &str,
    (x, top): (f64, f64),
    text: &str,
) -> fmt::Result {
    write!(f, r#"<text class="{class}" x="{x:.0}" y="{:.0}">"#, top + LINE - 3.0)?;
    match text.char_indices().nth(MOST_LETTERS) {
        Some((cut, _)) => {
            write!(f, "{}…<title>{}</title></text>", Escaped(&text[..cut]), Escaped(text))
        }
        None => write!(f, "{}</text>", Escaped(text)),
    }
}
