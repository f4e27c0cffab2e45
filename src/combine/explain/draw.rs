//! The graph before, the graph after, and the e-graph between them, as boxes and arrows.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Listing, Scene};
use crate::combine::egraph::{ClassId, TermId};
use crate::combine::extract::Pick;
use crate::formats::drawing::{Arrow, Drawing, Node, Row};
use crate::ir::ValueId;

/// A class with more terms than this shows the first of them, and the one that was chosen.
const MOST_ROWS: usize = 12;

#[derive(Clone, Debug)]
pub struct Drawings {
    /// Marked are the values that the other graph lacks, or computes or prices differently.
    pub before: Drawing,
    pub after: Drawing,
    /// A node is a class and a row a term. Marked are those that the output is made of.
    pub egraph: Drawing,
}

impl Scene<'_> {
    pub(super) fn draw(
        &self,
        [before, after]: &[Listing; 2],
        within: &IndexVec<ValueId, bool>,
        needed: &IndexVec<ClassId, bool>,
    ) -> Drawings {
        Drawings { before: graph(before), after: graph(after), egraph: self.egraph(within, needed) }
    }

    fn egraph(
        &self,
        within: &IndexVec<ValueId, bool>,
        needed: &IndexVec<ClassId, bool>,
    ) -> Drawing {
        let sites = within.indices().filter(|&value| within[value]).map(|it| self.edge(it).class());
        let terms = sites.unique().flat_map(|site| &self.terms_at[site]);
        let classes = terms.flat_map(|&term| self.read_by(term).chain([self.class_of[term]]));
        let classes = classes.sorted_unstable().dedup().collect_vec();
        let mut drawing = Drawing::default();
        for (to, &class) in classes.iter().enumerate() {
            let chosen = self.chosen(class).filter(|_| needed[class]);
            let terms = self.tables.terms_of(class).collect_vec();
            let is_chosen = |term: TermId| chosen.is_some_and(|pick| pick.term == term);
            let shown =
                terms.iter().enumerate().filter(|&(at, &term)| at < MOST_ROWS || is_chosen(term));
            let mut rows = Vec::new();
            for (_, &term) in shown.sorted_by_key(|&(_, &term)| term) {
                rows.push(self.row(Pick::of(term), chosen));
                rows.extend(
                    chosen
                        .filter(|it| it.term == term && it.variant > 0)
                        .map(|it| self.row(it, chosen)),
                );
            }
            if terms.len() > MOST_ROWS {
                rows.push(Row { text: format!("{} terms in all", terms.len()), ..Row::default() });
            }
            let reads = terms.iter().sorted_by_key(|&&term| !is_chosen(term));
            let reads = reads.flat_map(|&term| self.read_by(term).map(move |class| (class, term)));
            drawing.arrows.extend(reads.unique_by(|&(class, _)| class).filter_map(
                |(operand, term)| {
                    Some(Arrow {
                        from: classes.binary_search(&operand).ok()?,
                        to,
                        marked: is_chosen(term),
                    })
                },
            ));
            let title = format!("{}: {}", self.class_name(class), self.tables.classes[class].ty);
            drawing.nodes.push(Node { title, rows });
        }
        drawing
    }

    /// Literals are written where they are read, and have no node.
    fn read_by(&self, term: TermId) -> impl Iterator<Item = ClassId> {
        let edges = self.operands(term).into_iter().map(|edge| self.tables.resolve(edge));
        edges.filter(|&edge| self.tables.literal(edge).is_none()).map(|edge| edge.class())
    }

    fn row(&self, pick: Pick, chosen: Option<Pick>) -> Row {
        let step = self.tables.terms[pick.term].step.filter(|_| pick.variant == 0);
        let rule = step.map(|step| self.program.rewrites[step.rewrite].rule.name.to_string());
        let variants = match self.variants(pick.term).len() {
            _ if pick.variant > 0 => Some("variant".to_owned()),
            0 | 1 => None,
            count => Some(format!("1 of {count}")),
        };
        let note = rule.into_iter().chain(variants).join(", ");
        Row { text: self.pick_form(pick, 0).to_string(), note, marked: chosen == Some(pick) }
    }
}

fn graph(listing: &Listing) -> Drawing {
    let mut drawing = Drawing::default();
    let mut nodes: FxHashMap<&str, usize> = FxHashMap::default();
    for line in &listing.values {
        let note = format!("{}, {} B", line.cost.instructions, line.cost.bytes);
        let rows = vec![Row { text: line.form.clone(), note, marked: line.changed }];
        nodes.insert(&line.name, drawing.nodes.len());
        drawing.nodes.push(Node { title: format!("{}: {}", line.name, line.ty), rows });
    }
    for (to, line) in listing.values.iter().enumerate() {
        for operand in line.operands.iter().unique() {
            let from = *nodes.entry(operand).or_insert_with(|| {
                drawing.nodes.push(Node { title: operand.clone(), rows: Vec::new() });
                drawing.nodes.len() - 1
            });
            drawing.arrows.push(Arrow { from, to, marked: line.changed });
        }
    }
    drawing
}
