//! The e-graph: egg's, with negation on the edges and a flag's permission kept to its instruction.
//!
//! A class stands for one value of the program, and an [`Edge`] for that value or its negation. So
//! `x` and `-x` are paired from the start, and extraction computes only one of them.
//!
//! A term stands for its whole [`Orbit`](super::orbit::Orbit): the forms that differ from it by
//! signs alone. egg sees the least of those forms, so that hash-consing works up to sign.
//!
//! Flags are permissions, and a union would hand them to every equal term. So only the first term
//! of a class is keyed by its block, where an identical instruction can find it. What a rule
//! *offers* to a class is keyed by that class, and can never bridge two of them.

use egg::Id;
use index_vec::IndexVec;

use super::catalog::{Catalog, KindId, LiteralId, MAX_OPERANDS};
use super::freedom::Open;
use super::rewrite::RewriteId;
use crate::ir::{BlockId, InstId, OpId, Place, Setting, Type, ValueId};
use crate::source::index;

index! { pub ClassId }
index! { pub TermId }
index! { pub PhiId }

/// A class, or its negation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge(u32);

impl Edge {
    pub fn to(class: ClassId) -> Edge {
        Edge(class.raw() << 1)
    }

    pub fn class(self) -> ClassId {
        ClassId::from_raw(self.0 >> 1)
    }

    pub fn negated(self) -> bool {
        self.0 & 1 == 1
    }

    #[must_use]
    pub fn negate_if(self, negate: bool) -> Edge {
        Edge(self.0 ^ u32::from(negate))
    }

    pub fn raw(self) -> u32 {
        self.0
    }

    pub fn from_raw(raw: u32) -> Edge {
        Edge(raw)
    }
}

/// The operands of a term. Those past its arity are the default.
pub type Operands = [Edge; MAX_OPERANDS];

/// An instruction over classes, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Application {
    pub kind: KindId,
    pub operands: Operands,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Body {
    Apply(Application),
    /// The only term of its class, but for those that move a modifier out of it.
    Phi(KindId, PhiId),
    /// Another class will do.
    Alias(Edge),
}

/// One way to compute a class.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub body: Body,
    /// Absent for an instruction of the input.
    pub step: Option<Step>,
    pub next: Option<TermId>,
}

/// How a rule made a term: from which variant of which other term.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub rewrite: RewriteId,
    pub from: TermId,
    pub variant: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Its terms compute it.
    Computed,
    /// It comes from outside the graph.
    Input {
        followable: bool,
    },
    Symbolic,
    Literal(LiteralId),
    /// A rule found it to be this literal, which nothing can be cheaper than.
    Folded(Edge),
}

#[derive(Clone, Debug)]
pub struct Class {
    pub nature: Nature,
    pub ty: Type,
    pub place: Place,
    pub setting: Setting,
    /// The first value of the input that is this class. A class that a rule made has none.
    pub source: Option<ValueId>,
    /// The class of the input instruction that this one was made for, or itself.
    pub site: ClassId,
    /// A zero here may have either sign.
    pub loose: bool,
    pub open: Open,
    /// How many operands read the class or its negation, not counting the negations themselves.
    pub readers: u32,
    /// How many operands of the input read the class, and how many its negation.
    pub uses: [u32; 2],
    pub last_read: InstId,
    /// A rule has found a way for some user to do without it.
    pub bypassed: bool,
    /// A rule has given it a reader that may be needed along with the one it had.
    pub lent: bool,
    /// How many terms rules have made for this instruction of the input.
    pub made: u32,
    /// A filter over the operators of its terms: see [`op_bit`].
    pub ops: u64,
    pub first: Option<TermId>,
    last: Option<TermId>,
    id: Id,
    /// The class is the negation of the form that egg has for its first term.
    key_negated: bool,
}

/// An operator's bit in [`Class::ops`]. Several operators share each.
pub fn op_bit(op: OpId) -> u64 {
    1 << (op.raw() % 64)
}

/// Where a class is computed, and for which instruction of the input.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub place: Place,
    pub setting: Setting,
    pub class: Option<ClassId>,
}

/// A term as egg knows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    kind: Option<KindId>,
    scope: Scope,
    children: [Id; MAX_OPERANDS],
    arity: u8,
    /// Bit `i` negates child `i`.
    signs: u8,
}

/// Equal nodes are one only within a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Block { block: BlockId, state: u32 },
    Class(ClassId),
}

impl std::hash::Hash for Node {
    /// Hashes a few words and not a dozen fields: this is the hottest function of saturation.
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let scope = match self.scope {
            Scope::Block { block, state } => !(block.raw() ^ state.rotate_left(16)),
            Scope::Class(class) => class.raw(),
        };
        let kind = self.kind.map_or(0, KindId::raw) << 8 | u32::from(self.signs);
        hasher.write_u64(u64::from(scope) << 32 | u64::from(kind));
        let children = self.children.iter().map(|&child| usize::from(child) as u64);
        hasher.write_u64(children.fold(0, |word, child| word.rotate_left(21) ^ child));
    }
}

impl egg::Language for Node {
    type Discriminant = Option<KindId>;

    fn discriminant(&self) -> Option<KindId> {
        self.kind
    }

    fn matches(&self, other: &Node) -> bool {
        (self.kind, self.scope, self.signs) == (other.kind, other.scope, other.signs)
    }

    fn children(&self) -> &[Id] {
        &self.children[..usize::from(self.arity)]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children[..usize::from(self.arity)]
    }
}

impl Node {
    fn leaf(class: ClassId) -> Node {
        let children = [Id::default(); MAX_OPERANDS];
        Node { kind: None, scope: Scope::Class(class), children, arity: 0, signs: 0 }
    }
}

/// What is known of each class and term. It is egg's analysis, but kept in tables of its own,
/// which are quicker to index than egg's map of classes.
pub struct Tables {
    pub catalog: Catalog,
    pub classes: IndexVec<ClassId, Class>,
    pub terms: IndexVec<TermId, Term>,
    /// The inputs of each PHI, with the ends of their edges.
    pub phis: IndexVec<PhiId, Vec<(Edge, Place)>>,
    /// For each of egg's ids, the class of its node.
    class_of: Vec<ClassId>,
    literals: rustc_hash::FxHashMap<LiteralId, ClassId>,
}

impl Tables {
    pub fn class_of(&self, id: Id) -> ClassId {
        self.class_of[usize::from(id)]
    }

    pub fn terms_of(&self, class: ClassId) -> impl Iterator<Item = TermId> + '_ {
        std::iter::successors(self.classes[class].first, |&term| self.terms[term].next)
    }

    /// The instruction that the class was made for.
    pub fn first_body(&self, class: ClassId) -> Option<Body> {
        self.classes[class].first.map(|term| self.terms[term].body)
    }

    /// The edge, or the literal that it was folded to.
    pub fn resolve(&self, edge: Edge) -> Edge {
        match self.classes[edge.class()].nature {
            Nature::Folded(literal) => literal.negate_if(edge.negated()),
            _ => edge,
        }
    }

    pub fn literal(&self, edge: Edge) -> Option<LiteralId> {
        match self.classes[edge.class()].nature {
            Nature::Literal(literal) => Some(literal.negate_if(edge.negated())),
            _ => None,
        }
    }

    /// The application with its operands resolved.
    pub fn refreshed(&self, mut application: Application) -> Application {
        let arity = self.catalog.arity(application.kind);
        for operand in &mut application.operands[..arity] {
            *operand = self.resolve(*operand);
        }
        application
    }

    /// The form that egg has for an application, and whether that is its negation.
    fn key(&self, application: &Application, scope: Scope) -> (Node, bool) {
        let orbit = self.catalog.orbit(application.kind);
        let (variant, operands) = orbit.least(&application.operands);
        let arity = self.catalog.arity(application.kind);
        let mut node = Node {
            kind: Some(variant.kind),
            scope,
            arity: arity as u8,
            ..Node::leaf(ClassId::new(0))
        };
        for (index, operand) in operands[..arity].iter().enumerate() {
            node.children[index] = self.classes[operand.class()].id;
            node.signs |= u8::from(operand.negated()) << index;
        }
        (node, variant.negated != application.negated)
    }

    fn push_term(&mut self, class: ClassId, body: Body, step: Option<Step>) {
        let term = self.terms.push(Term { body, step, next: None });
        let ops = match body {
            Body::Apply(application) => self.catalog.orbit(application.kind).ops,
            Body::Alias(edge) => self.classes[edge.class()].ops,
            Body::Phi(..) => 0,
        };
        let class = &mut self.classes[class];
        class.ops |= ops;
        match class.last.replace(term) {
            Some(last) => self.terms[last].next = Some(term),
            None => class.first = Some(term),
        }
    }

    fn push_class(&mut self, id: Id, nature: Nature, ty: Type, site: Site) -> ClassId {
        let class = self.classes.next_idx();
        self.class_of.push(class);
        self.classes.push(Class {
            nature,
            ty,
            place: site.place,
            setting: site.setting,
            source: None,
            site: site.class.unwrap_or(class),
            loose: false,
            open: Open::empty(),
            readers: 0,
            uses: [0; 2],
            last_read: site.place.inst,
            bypassed: false,
            lent: false,
            made: 0,
            ops: 0,
            first: None,
            last: None,
            id,
            key_negated: false,
        })
    }
}

/// The analysis of an [`EGraph`]: the tables, and whatever their user keeps beside them.
pub struct Analysis<Context> {
    pub tables: Tables,
    pub context: Context,
}

impl<Context> egg::Analysis<Node> for Analysis<Context> {
    type Data = ();

    fn make(_: &mut egg::EGraph<Node, Self>, _: &Node, _: Id) {}

    fn merge(&mut self, (): &mut (), (): ()) -> egg::DidMerge {
        egg::DidMerge(false, false)
    }
}

pub type EGraph<Context> = egg::EGraph<Node, Analysis<Context>>;

pub fn new<Context>(catalog: Catalog, values: usize, context: Context) -> EGraph<Context> {
    let tables = Tables {
        catalog,
        classes: IndexVec::with_capacity(values + values / 2),
        terms: IndexVec::with_capacity(2 * values),
        phis: IndexVec::new(),
        class_of: Vec::with_capacity(2 * values),
        literals: Default::default(),
    };
    EGraph::new(Analysis { tables, context })
}

/// The ways to add to an e-graph.
///
/// None of them leaves work for `rebuild`: the only union is of a class with a node that has just
/// been made, which has no parents, so no id changes and no congruence arises.
pub trait Grow {
    /// A class that equals no other.
    fn leaf(&mut self, nature: Nature, ty: Type, site: Site) -> ClassId;

    fn phi(
        &mut self,
        kind: KindId,
        inputs: Vec<(Edge, Place)>,
        site: Site,
        step: Option<Step>,
    ) -> ClassId;

    fn literal(&mut self, literal: LiteralId, site: Site) -> Edge;

    /// The class that already computes this ahead of `site`, or else a new one.
    fn value(&mut self, application: Application, site: Site, step: Option<Step>) -> Edge;

    /// Gives a class another way to be computed, and says whether it was new.
    fn offer(&mut self, class: ClassId, application: Application, step: Option<Step>) -> bool;

    fn offer_alias(&mut self, class: ClassId, edge: Edge, step: Option<Step>) -> bool;
}

impl<Context> Grow for EGraph<Context> {
    fn leaf(&mut self, nature: Nature, ty: Type, site: Site) -> ClassId {
        let id = self.add_uncanonical(Node::leaf(self.analysis.tables.classes.next_idx()));
        self.analysis.tables.push_class(id, nature, ty, site)
    }

    fn phi(
        &mut self,
        kind: KindId,
        inputs: Vec<(Edge, Place)>,
        site: Site,
        step: Option<Step>,
    ) -> ClassId {
        let class = self.leaf(Nature::Computed, self.analysis.tables.catalog[kind].ty, site);
        let phi = self.analysis.tables.phis.push(inputs);
        self.analysis.tables.push_term(class, Body::Phi(kind, phi), step);
        class
    }

    fn literal(&mut self, literal: LiteralId, site: Site) -> Edge {
        let base = literal.negate_if(literal.negated());
        let class = self.analysis.tables.literals.get(&base).copied().unwrap_or_else(|| {
            let ty = self.analysis.tables.catalog.literal(base).0;
            let class =
                self.leaf(Nature::Literal(base), ty, Site { setting: Setting::default(), ..site });
            self.analysis.tables.literals.insert(base, class);
            class
        });
        Edge::to(class).negate_if(literal.negated())
    }

    fn value(&mut self, application: Application, site: Site, step: Option<Step>) -> Edge {
        let scope = Scope::Block { block: site.place.block, state: site.setting.state };
        let (node, key_negated) = self.analysis.tables.key(&application, scope);
        let mut id = self.add_uncanonical(node.clone());
        let tables = &self.analysis.tables;
        if let Some(&twin) = tables.class_of.get(usize::from(id)) {
            let found = &tables.classes[twin];
            if found.place <= site.place {
                return tables.resolve(Edge::to(twin).negate_if(found.key_negated != key_negated));
            }
            // The twin comes too late to be used here, so this site gets a class of its own.
            let own =
                Scope::Block { block: BlockId::from_raw(u32::MAX), state: site.place.inst.raw() };
            id = self.add_uncanonical(Node { scope: own, ..node });
            let tables = &self.analysis.tables;
            if let Some(&twin) = tables.class_of.get(usize::from(id)) {
                let negated = tables.classes[twin].key_negated != key_negated;
                return tables.resolve(Edge::to(twin).negate_if(negated));
            }
        }
        let tables = &mut self.analysis.tables;
        let kind = tables.catalog[application.kind];
        let class = tables.push_class(id, Nature::Computed, kind.ty, site);
        tables.classes[class].key_negated = key_negated != application.negated;
        tables.classes[class].loose = kind.loose;
        tables.push_term(class, Body::Apply(Application { negated: false, ..application }), step);
        Edge::to(class).negate_if(application.negated)
    }

    fn offer(&mut self, class: ClassId, application: Application, step: Option<Step>) -> bool {
        let tables = &self.analysis.tables;
        let Class { id, place, setting, .. } = tables.classes[class];
        let (node, key_negated) = tables.key(&application, Scope::Class(class));
        let public = Node {
            scope: Scope::Block { block: place.block, state: setting.state },
            ..node.clone()
        };
        if *self.id_to_node(id) == public {
            return false;
        }
        let added = self.add_uncanonical(node);
        if usize::from(added) < self.analysis.tables.class_of.len() {
            return false;
        }
        self.union(id, added);
        self.analysis.tables.class_of.push(class);
        self.analysis.tables.push_term(class, Body::Apply(application), step);
        if let Some(twin) = self.lookup(public).map(|twin| self.analysis.tables.class_of(twin)) {
            let found = &self.analysis.tables.classes[twin];
            if found.place < place {
                let twin = Edge::to(twin).negate_if(found.key_negated != key_negated);
                self.analysis.tables.classes[twin.class()].lent = true;
                self.offer_alias(class, twin, step);
            }
        }
        true
    }

    fn offer_alias(&mut self, class: ClassId, edge: Edge, step: Option<Step>) -> bool {
        let tables = &self.analysis.tables;
        let edge = tables.resolve(edge);
        if edge.class() == class {
            return false;
        }
        let mut node = Node { arity: 1, signs: edge.negated().into(), ..Node::leaf(class) };
        node.children[0] = tables.classes[edge.class()].id;
        let (id, literal) = (tables.classes[class].id, tables.literal(edge));
        let added = self.add_uncanonical(node);
        if usize::from(added) < self.analysis.tables.class_of.len() {
            return false;
        }
        self.union(id, added);
        let tables = &mut self.analysis.tables;
        tables.class_of.push(class);
        tables.push_term(class, Body::Alias(edge), step);
        if literal.is_some() && tables.classes[class].nature == Nature::Computed {
            tables.classes[class].nature = Nature::Folded(edge);
        }
        true
    }
}
