//! Builds the right side of a match, and offers it to the class that matched.

use super::search::Slot;
use super::{Saturating, offer_value};
use crate::combine::catalog::{Kind, KindId, MAX_OPERANDS};
use crate::combine::egraph::{
    Application, Body, ClassId, Edge, Grow, Nature, Operands, Site, Step, Tables,
};
use crate::combine::freedom::{Open, frees_own_zero, hides_zero_sign};
use crate::combine::guard::Bound;
use crate::combine::import::inherit_open;
use crate::combine::rewrite::{Rewrite, Test, strip};
use crate::float::{DenormalSet, Flags};
use crate::ir::{Constant, Dialect, Lane, OpId, Setting, Type};
use crate::lang::{self, Pattern, PatternKind, Shape};
use crate::source::Symbol;

/// A value that a class already stands for, or an instruction that has no class yet.
enum Built {
    Edge(Edge),
    Instruction(Application),
}

pub struct Apply<'m, 'a> {
    egraph: &'m mut Saturating<'a>,
    rewrite: &'m Rewrite<'a>,
    slots: &'m [Slot],
    step: Step,
    /// Where new inner values go.
    site: Site,
    inherited: Flags,
    /// Flags that the left side asked for and had only by grant. They are not written out.
    granted: Flags,
}

impl<'m, 'a> Apply<'m, 'a> {
    /// Says whether the class gained a term, or nothing if the rule did not fire after all.
    pub fn run(
        egraph: &'m mut Saturating<'a>,
        rewrite: &'m Rewrite<'a>,
        slots: &'m [Slot],
        step: Step,
    ) -> Option<bool> {
        let tables = &egraph.analysis.tables;
        let class = slots[0].edge.class();
        let root = &tables.classes[class];
        let site =
            Site { place: root.place.before(), setting: root.setting, class: Some(root.site) };
        // A move below the root computes nothing, so it has no flags to withhold.
        let ops = &egraph.analysis.context.input.program.rules.ops;
        let kinds =
            |slots: &'m [Slot]| slots.iter().filter_map(|slot| Some(&tables.catalog[slot.kind?]));
        let below = || kinds(&slots[1..]).filter(|kind| !ops[kind.op].is_move());
        let flags = || kinds(&slots[..1]).chain(below()).map(|kind| kind.flags);
        let inherited = flags().fold(Flags::all(), Flags::intersection) - rewrite.rule.drops;
        let granted = rewrite.required - flags().collect();
        let loose = root.loose;
        let mut apply = Apply { egraph, rewrite, slots, step, site, inherited, granted };
        if rewrite.rule.guard.as_ref().is_some_and(|guard| !apply.bound().holds(guard)) {
            return None;
        }
        if apply.duplicates_undef() {
            return None;
        }
        let built = apply.build(rewrite.right, loose)?;
        apply.offer(class, built)
    }

    /// Each read of `undef` may give another value, so `x + x` is no `x * 2` there.
    fn duplicates_undef(&self) -> bool {
        let tables = &self.egraph.analysis.tables;
        let edges = self
            .rewrite
            .duplicated
            .iter()
            .map(|&variable| self.slots[self.rewrite.variables[variable].0].edge);
        edges
            .filter_map(|edge| tables.literal(edge))
            .any(|literal| tables.catalog.literal(literal).1.lanes().contains(&Lane::Undef))
    }

    fn bound(&self) -> Bound<'_> {
        Bound {
            tables: &self.egraph.analysis.tables,
            input: &self.egraph.analysis.context.input,
            rewrite: self.rewrite,
            slots: self.slots,
        }
    }

    fn offer(&mut self, class: ClassId, built: Built) -> Option<bool> {
        let negated = self.slots[0].edge.negated() != self.rewrite.negated;
        let grew = match built {
            Built::Instruction(new) => self.egraph.offer(
                class,
                Application { negated: new.negated != negated, ..new },
                Some(self.step),
            ),
            Built::Edge(edge) => {
                let classes = &self.egraph.analysis.tables.classes;
                let other = &classes[edge.class()];
                // The users of a class expect its register class.
                if other.setting.class != classes[class].setting.class
                    && !matches!(other.nature, Nature::Literal(_))
                {
                    return None;
                }
                offer_value(self.egraph, class, edge.negate_if(negated), Some(self.step))
            }
        };
        let Tables { classes, catalog, .. } = &mut self.egraph.analysis.tables;
        for slot in &self.slots[1..] {
            classes[slot.edge.class()].bypassed |= slot.kind.is_some();
        }
        // The root now reads the operands of a shared instruction that may be computed as well.
        for test in &self.rewrite.tests {
            let Test::Bind(bind) = test else { continue };
            let Slot { edge, kind, .. } = self.slots[bind.register];
            let copied = &classes[edge.class()];
            let is_shared =
                copied.lent || copied.readers > 1 && copied.uses[0] + copied.uses[1] > 1;
            if let Some(kind) = kind.filter(|_| is_shared) {
                let operands = &self.slots[bind.operands..][..catalog.arity(kind)];
                for operand in operands {
                    let operand = &mut classes[operand.edge.class()];
                    operand.lent |= operand.source.is_some();
                }
            }
        }
        for &variable in &self.rewrite.duplicated {
            classes[self.slots[self.rewrite.variables[variable].0].edge.class()].readers += 1;
        }
        Some(grew)
    }

    fn ty(&self, shape: Shape) -> Option<Type> {
        let tables = &self.egraph.analysis.tables;
        let at =
            |register: Option<usize>| Some(tables.classes[self.slots[register?].edge.class()].ty);
        let element = match shape.element {
            lang::Slot::Fixed(element) => element,
            lang::Slot::Variable(index) => at(self.rewrite.elements[index])?.element,
        };
        let lanes = match shape.lanes {
            lang::Slot::Fixed(lanes) => lanes,
            lang::Slot::Variable(index) => at(self.rewrite.lanes[index])?.lanes,
        };
        let modes = self.rewrite.rule.denormals.unwrap_or(DenormalSet::IEEE);
        Some(Type { element, lanes }).filter(|&ty| tables.catalog.conditions.within(ty, modes))
    }

    /// `loose` is whether the user leaves the sign of a zero free.
    fn build(&mut self, pattern: &Pattern, loose: bool) -> Option<Built> {
        let (pattern, negated, _) =
            strip(pattern, self.egraph.analysis.context.input.program.negation);
        let edge = match &pattern.kind {
            PatternKind::Variable(variable, _) => {
                let (register, negated) = self.rewrite.variables[*variable];
                self.slots[register].edge.negate_if(negated)
            }
            PatternKind::Literal(number) => {
                let ty = self.ty(pattern.shape)?;
                self.literal(ty, &Constant::Splat(number.at(ty.element)?))
            }
            PatternKind::Computed(expr) => {
                let ty = self.ty(pattern.shape)?;
                self.literal(ty, &self.bound().constant(expr, ty)?)
            }
            PatternKind::Apply(application) => {
                let new = self.instruction(application, self.ty(pattern.shape)?, loose)?;
                match self.undone(&new) {
                    Some(edge) => edge,
                    None => return Some(Built::Instruction(Application { negated, ..new })),
                }
            }
        };
        Some(Built::Edge(edge.negate_if(negated)))
    }

    fn literal(&mut self, ty: Type, constant: &Constant) -> Edge {
        let literal = self.egraph.analysis.tables.catalog.intern_literal(ty, constant);
        self.egraph.literal(literal, self.site)
    }

    fn instruction(
        &mut self,
        application: &lang::Application,
        ty: Type,
        loose: bool,
    ) -> Option<Application> {
        let program = self.egraph.analysis.context.input.program;
        let conditions = self.egraph.analysis.tables.catalog.conditions;
        let flags = self.inherited | (application.flags - self.granted);
        let is_root = strip(self.rewrite.right, program.negation)
            .0
            .application()
            .is_some_and(|root| std::ptr::eq(root, application));
        let loose = ty.format().is_some()
            && (loose || !is_root && frees_own_zero(application.op, flags, program, &conditions));
        let nsz = program.has_nsz(application.op, flags, &conditions.env);
        let (mut operands, mut types) = (Operands::default(), [Type::OPAQUE; MAX_OPERANDS]);
        for (index, (operand, param)) in
            application.operands.iter().zip(&program.rules.ops[application.op].params).enumerate()
        {
            operands[index] = match self.build(operand, hides_zero_sign(param.sight, nsz, loose))? {
                Built::Edge(edge) => edge,
                Built::Instruction(inner) => self.inner_value(inner),
            };
            types[index] = self.egraph.analysis.tables.classes[operands[index].class()].ty;
        }
        let class = self.result_class(application.op, operands[0], is_root)?;
        let accuracy = self.accuracy(application.op, is_root);
        let setting = Setting { class, accuracy, ..self.site.setting };
        let kind = Kind { loose, ..Kind::new(application.op, ty, types, flags, setting) };
        let kind = self.egraph.analysis.tables.catalog.intern_with_orbit(program, kind);
        Some(Application { kind, operands, negated: false })
    }

    /// The register class of a new value, unless there can be no such value. In selected code a
    /// modifier is no instruction, so it reads a register and is in that register's class.
    fn result_class(&self, op: OpId, first: Edge, is_root: bool) -> Option<Option<Symbol>> {
        let (tables, own) = (&self.egraph.analysis.tables, self.site.setting.class);
        if tables.catalog.conditions.dialect != Dialect::Machine
            || !self.egraph.analysis.context.input.program.is_modifier(op)
        {
            return Some(own);
        }
        let class = tables.classes[first.class()].setting.class;
        (tables.literal(first).is_none() && (!is_root || class == own)).then_some(class)
    }

    /// A new instruction keeps the `!fpmath` of the old one with its operator, or else the root's.
    fn accuracy(&self, op: OpId, is_root: bool) -> Option<Symbol> {
        let catalog = &self.egraph.analysis.tables.catalog;
        let same =
            self.slots.iter().filter_map(|slot| slot.kind).find(|&kind| catalog[kind].op == op);
        same.or(self.slots[0].kind.filter(|_| is_root)).and_then(|kind| catalog[kind].accuracy)
    }

    /// The value itself, if the instruction is an involution of the same involution of it.
    fn undone(&self, new: &Application) -> Option<Edge> {
        let tables = &self.egraph.analysis.tables;
        let op = |kind: KindId| tables.catalog[kind].op;
        if !self.egraph.analysis.context.input.program.rules.ops[op(new.kind)].involution
            || new.operands[0].negated()
        {
            return None;
        }
        match tables.first_body(new.operands[0].class())? {
            Body::Apply(inner) if op(inner.kind) == op(new.kind) => {
                Some(tables.resolve(inner.operands[0]))
            }
            _ => None,
        }
    }

    fn inner_value(&mut self, application: Application) -> Edge {
        let fresh = self.egraph.analysis.tables.classes.next_idx();
        let class = self.egraph.analysis.tables.catalog[application.kind].class;
        let site = Site { setting: Setting { class, ..self.site.setting }, ..self.site };
        let edge = self.egraph.value(application, site, Some(self.step));
        if edge.class() == fresh {
            let program = self.egraph.analysis.context.input.program;
            let tables = &mut self.egraph.analysis.tables;
            let open = Open::of(
                &tables.catalog[application.kind],
                true,
                program,
                &tables.catalog.conditions,
            );
            let class = &mut tables.classes[fresh];
            (class.open, class.readers, class.uses) = (open, 1, [1, 0]);
            inherit_open(tables, fresh, program);
        } else {
            let classes = &mut self.egraph.analysis.tables.classes;
            let from_elsewhere = Some(classes[edge.class()].site) != self.site.class
                && !classes[edge.class()].bypassed;
            classes[edge.class()].lent |=
                from_elsewhere && self.slots.iter().all(|slot| slot.edge.class() != edge.class());
        }
        edge
    }
}
