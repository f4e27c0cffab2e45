//! Declarations of operators.

use super::{Item, Reported, Resolved, Resolver, all};
use crate::float::Sight;
use crate::ir::{Dialect, Type};
use crate::lang::syntax::{self, DeclKind, ExprKind, Field, Name};
use crate::lang::{Entity, Generics, Op, Param, Shape, Slot, meaning};

const PROPERTIES: [&str; 8] =
    ["ll", "gmir", "mir", "dag", "commutes", "involution", "means", "like"];

/// The type variables of the operator at hand.
struct Variables<'d> {
    declared: &'d [Field],
    generics: Generics,
    /// The lane count that all bare type parameters share, once it is needed.
    shared_lanes: Option<usize>,
}

impl Variables<'_> {
    fn fresh_lanes(&mut self) -> usize {
        self.generics.lanes += 1;
        self.generics.lanes - 1
    }

    fn shared_lanes(&mut self) -> usize {
        let lanes = self.shared_lanes.unwrap_or_else(|| self.fresh_lanes());
        *self.shared_lanes.insert(lanes)
    }
}

impl Resolver<'_> {
    pub(super) fn declare_op(&mut self, op: &syntax::Op) -> Resolved<()> {
        self.bind(op.name, Entity::Op(self.rules.ops.next_idx()))?;
        self.rules.ops.push(Op {
            name: op.name.text,
            span: op.name.span,
            target: self.target,
            generics: Generics::default(),
            params: Vec::new(),
            result: Type::OPAQUE.into(),
            spellings: Vec::new(),
            commutes: None,
            involution: false,
            meaning: None,
            arithmetic: true,
            chooses: false,
        });
        Ok(())
    }

    pub(super) fn define_op(&mut self, item: &Item) -> Resolved<()> {
        let DeclKind::Op(decl) = &item.kind else { return Ok(()) };
        let declared = self.rules.names.get(decl.name.text, self.target);
        let Some(Entity::Op(id)) =
            declared.filter(|it| it.span == decl.name.span).map(|it| it.entity)
        else {
            return Err(Reported);
        };
        let mut op = self.rules.ops[id].clone();
        self.signature(decl, &mut op)?;
        self.distinct(decl.fields.iter().map(|field| field.key))?;
        let outcome = all(decl.fields.iter().map(|field| self.property(field, &mut op)));
        self.rules.ops[id] = op;
        outcome.map(drop)
    }

    fn signature(&mut self, decl: &syntax::Op, op: &mut Op) -> Resolved<()> {
        self.distinct(decl.generics.iter().chain(&decl.params).map(|field| field.key))?;
        let elements = all(decl.generics.iter().map(|generic| self.elements(&generic.value)))?;
        let generics = Generics { elements, lanes: 0 };
        let mut variables = Variables { declared: &decl.generics, generics, shared_lanes: None };
        op.params = all(decl.params.iter().map(|param| {
            let shape = self.shape(&param.value, &mut variables)?;
            Ok(Param { name: param.key.text, shape, sight: Sight::ALL })
        }))?;
        op.result = self.shape(&decl.result, &mut variables)?;
        op.generics = variables.generics;
        Ok(())
    }

    /// `T`, `f32`, `scalar(T)`, `any_lanes(T)` or `same_lanes(i1)`
    fn shape(&mut self, expr: &syntax::Expr, variables: &mut Variables<'_>) -> Resolved<Shape> {
        let (wrapper, inner) = match &expr.kind {
            ExprKind::Call(wrapper, arguments) if arguments.len() == 1 => {
                (Some(*wrapper), &arguments[0])
            }
            _ => (None, expr),
        };
        let name = self.name_in(inner, "a type")?;
        let (element, own_lanes) =
            match variables.declared.iter().position(|it| it.key.text == name.text) {
                Some(index) => (Slot::Variable(index), None),
                None => self.ty(name).map(|ty| (Slot::Fixed(ty.element), Some(ty.lanes)))?,
            };
        let lanes = match (wrapper.map(|it| (it, it.as_str())), own_lanes) {
            (None, Some(lanes)) => Slot::Fixed(lanes),
            (None | Some((_, "same_lanes")), _) => Slot::Variable(variables.shared_lanes()),
            (Some((_, "any_lanes")), _) => Slot::Variable(variables.fresh_lanes()),
            (Some((_, "scalar")), _) => Slot::Fixed(None),
            (Some((other, _)), _) => {
                return Err(self.unknown(
                    "kind of type",
                    other,
                    ["scalar", "any_lanes", "same_lanes"],
                ));
            }
        };
        Ok(Shape { element, lanes })
    }

    fn property(&mut self, Field { key, value }: &Field, op: &mut Op) -> Resolved<()> {
        let dialect = match key.as_str() {
            "ll" => Dialect::Ll,
            "gmir" => Dialect::Mir,
            "mir" => Dialect::Machine,
            "dag" => Dialect::Dag,
            "commutes" => return self.commutes(value, op),
            "involution" => return self.involution(value, op),
            "means" => return meaning::define(op, value).map_err(|it| self.report(it)),
            "like" => return self.like(value, op),
            _ => return Err(self.unknown("property", *key, PROPERTIES)),
        };
        for spelling in value.items() {
            op.spellings.push((dialect, self.name_in(spelling, "a string")?.text));
        }
        Ok(())
    }

    fn commutes(&mut self, value: &syntax::Expr, op: &mut Op) -> Resolved<()> {
        let mut position = |item: &syntax::Expr| {
            let name: Name = self.name_in(item, "the name of an operand")?;
            let names = || op.params.iter().map(|param| param.name.as_str());
            names()
                .position(|it| it == name.as_str())
                .ok_or_else(|| self.unknown("operand", name, names()))
        };
        match all(value.items().iter().map(&mut position))?[..] {
            [a, b] if a != b && op.params[a].shape == op.params[b].shape => {
                op.commutes = Some((a.min(b), a.max(b)))
            }
            _ => return Err(self.error(value.span, "expected two operands of one type")),
        }
        Ok(())
    }

    /// Gives `op` the meaning of an earlier operator that takes its types.
    fn like(&mut self, value: &syntax::Expr, op: &mut Op) -> Resolved<()> {
        let name = self.name_in(value, "an operator")?;
        let Some(Entity::Op(id)) = self.lookup(name) else {
            return Err(self.not_a("operator", name, |entity| matches!(entity, Entity::Op(_))));
        };
        let other = &self.rules.ops[id];
        let types: Option<Vec<_>> = op.params.iter().map(|param| param.shape.fixed()).collect();
        let types = types.zip(op.result.fixed());
        if types.and_then(|(operands, result)| other.instance(operands, result)).is_none() {
            let message = format!("`{name}` must be declared earlier, and take these exact types");
            return Err(self.error(value.span, message));
        }
        (op.meaning, op.commutes) = (other.meaning.clone(), other.commutes);
        (op.arithmetic, op.chooses) = (other.arithmetic, other.chooses);
        op.params.iter_mut().zip(&other.params).for_each(|(own, its)| own.sight = its.sight);
        Ok(())
    }

    fn involution(&mut self, value: &syntax::Expr, op: &mut Op) -> Resolved<()> {
        op.involution = self.boolean(value)?;
        if op.involution && !matches!(&op.params[..], [only] if only.shape == op.result) {
            op.involution = false;
            return Err(
                self.error(value.span, "an involution has one operand, of its result's type")
            );
        }
        Ok(())
    }

    pub(super) fn boolean(&mut self, value: &syntax::Expr) -> Resolved<bool> {
        let parsed = value.name().and_then(|word| word.as_str().parse().ok());
        parsed.ok_or_else(|| self.error(value.span, "expected `true` or `false`"))
    }
}
