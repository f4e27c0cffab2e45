//! The rewrites as [`egg::Rewrite`]s, for egg's own [`Runner`].
//!
//! It searches every class in every round, so it is several times slower than
//! [`in_order`](super::in_order). It serves as the check that the quick order misses nothing.

use std::time::Duration;

use egg::{
    Applier, Id, PatternAst, Runner, SearchMatches, Searcher, SimpleScheduler, Subst, Symbol, Var,
};

use super::{Saturating, Saturation, rewrite_term};
use crate::combine::catalog::Catalog;
use crate::combine::egraph::{self, Analysis, Node, op_bit};
use crate::combine::guard::Input;
use crate::combine::rewrite::RewriteId;

type Facts<'a> = Analysis<Saturation<'a>>;

/// One rewrite, or constant folding alone.
#[derive(Clone, Copy)]
struct Compiled(Option<RewriteId>);

impl<'a> Searcher<Node, Facts<'a>> for Compiled {
    /// A `Subst` cannot hold signs, so this finds only the classes that have the root's operator.
    fn search_eclass_with_limit(
        &self,
        egraph: &Saturating<'a>,
        eclass: Id,
        _: usize,
    ) -> Option<SearchMatches<'_, Node>> {
        let Analysis { tables, context } = &egraph.analysis;
        let root =
            self.0.map_or(!0, |rewrite| op_bit(context.input.program.rewrites[rewrite].root.op));
        let matches = SearchMatches { eclass, substs: vec![Subst::default()], ast: None };
        (tables.classes[tables.class_of(eclass)].ops & root != 0).then_some(matches)
    }

    fn vars(&self) -> Vec<Var> {
        Vec::new()
    }
}

impl<'a> Applier<Node, Facts<'a>> for Compiled {
    fn apply_one(
        &self,
        egraph: &mut Saturating<'a>,
        eclass: Id,
        _: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let tables = &egraph.analysis.tables;
        let (class, known) = (tables.class_of(eclass), tables.terms.len());
        for term in tables.terms_of(class).collect::<Vec<_>>() {
            rewrite_term(egraph, class, term, |rewrite| Some(rewrite) == self.0);
        }
        if egraph.analysis.tables.terms.len() > known { vec![eclass] } else { Vec::new() }
    }
}

pub fn with_runner<'a>(egraph: Saturating<'a>) -> Saturating<'a> {
    let program = egraph.analysis.context.input.program;
    let named = program
        .rewrites
        .iter_enumerated()
        .map(|(id, rewrite)| (format!("{} {id:?}", rewrite.rule.name), Compiled(Some(id))));
    let rewrite = |(name, compiled)| {
        egg::Rewrite::new(name, compiled, compiled).expect("the applier has no variables")
    };
    let rewrites: Vec<_> =
        named.chain([("fold".to_owned(), Compiled(None))]).map(rewrite).collect();
    // A runner is made from an analysis, which the e-graph given to it then replaces.
    let Analysis { tables, context } = &egraph.analysis;
    let spare = egraph::new(
        Catalog::new(tables.catalog.conditions),
        0,
        Saturation::new(Input::new(program, context.input.graph, false)),
    );
    let runner: Runner<Node, Facts, ()> = Runner::new(spare.analysis)
        .with_egraph(egraph)
        .with_scheduler(SimpleScheduler)
        .with_iter_limit(usize::MAX)
        .with_node_limit(usize::MAX)
        .with_time_limit(Duration::MAX);
    let mut egraph = runner.run(&rewrites).egraph;
    super::phi::move_modifiers(&mut egraph);
    egraph
}
