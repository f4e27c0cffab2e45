//! The names in guards, prices, computed constants and definitions.

use index_vec::{IndexSlice, IndexVec};
use petgraph::graph::{DiGraph, NodeIndex};
use strum::VariantNames;

use super::{Item, Reported, Resolved, Resolver, all};
use crate::float::Flags;
use crate::lang::syntax::{self, DeclKind, Name};
use crate::lang::*;
use crate::source::{Diagnostic, Span, Symbol};

type Variables = IndexSlice<VarId, [Variable]>;

/// The `$names` that an expression can see.
struct Visible<'v> {
    variables: &'v Variables,
    /// Innermost last.
    locals: Vec<Symbol>,
}

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &syntax::Expr, variables: &Variables) -> Resolved<Expr> {
        self.expr_of(Sort::Any, expr, variables)
    }

    pub(super) fn expr_of(
        &mut self,
        sort: Sort,
        expr: &syntax::Expr,
        variables: &Variables,
    ) -> Resolved<Expr> {
        let expr = self.inner(expr, &mut Visible { variables, locals: Vec::new() })?;
        self.expect(&expr, sort).map(|()| expr)
    }

    pub(super) fn variable(&mut self, name: Name, variables: &Variables) -> Resolved<VarId> {
        let Some(id) = variables.position(|variable| variable.name == name.text) else {
            let names = variables.iter().map(|variable| variable.name.as_str());
            let written = names.filter(|name| *name != "_" && !name.starts_with("..."));
            let known: Vec<_> = written.map(|name| format!("${name}")).collect();
            let problem = Diagnostic::error(name.span, format!("`${name}` is not bound"));
            return Err(self.report(match &known[..] {
                [] => problem,
                _ => problem.help(format!("the pattern binds {}", known.join(", "))),
            }));
        };
        self.rules.names.references.push((name.span, variables[id].span));
        Ok(id)
    }

    fn inner(&mut self, expr: &syntax::Expr, visible: &mut Visible<'_>) -> Resolved<Expr> {
        use syntax::ExprKind as Written;

        let kind = match &expr.kind {
            Written::Number(number) => ExprKind::Value(Value::Number(*number)),
            Written::Text(text) => ExprKind::Value(Value::Text(text.text)),
            Written::Word(word) => self.word(*word)?,
            Written::Variable(name) => {
                match visible.locals.iter().rev().position(|it| *it == name.text) {
                    Some(depth) => ExprKind::Local(depth),
                    None => ExprKind::Variable(self.variable(*name, visible.variables)?),
                }
            }
            Written::List(items) => list(self.several(items, visible)?),
            Written::Call(name, arguments) => {
                let arguments = self.several(arguments, visible)?;
                self.call(*name, arguments, expr.span)?
            }
            Written::Unary(op, operand) => {
                ExprKind::Unary(*op, Box::new(self.inner(operand, visible)?))
            }
            Written::Binary(op, pair) => {
                ExprKind::Binary(*op, boxed(self.several(&pair[..], visible)?))
            }
            Written::Field(value, name) if value.name().is_some_and(|it| it.as_str() == "cpu") => {
                self.cpu_field(*name)?
            }
            Written::Field(value, name) => {
                ExprKind::Field(Box::new(self.inner(value, visible)?), name.text)
            }
            Written::If(parts) => ExprKind::If(boxed(self.several(&parts[..], visible)?)),
            Written::Fold(word, item, pair) => {
                let fold = word
                    .as_str()
                    .parse()
                    .map_err(|_| self.unknown("loop", *word, Fold::VARIANTS.iter().copied()));
                let list = self.inner(&pair[0], visible);
                visible.locals.push(item.text);
                let body = self.inner(&pair[1], visible);
                visible.locals.pop();
                ExprKind::Fold(fold?, Box::new([list?, body?]))
            }
        };
        Ok(Expr { kind, span: expr.span })
    }

    fn several(
        &mut self,
        exprs: &[syntax::Expr],
        visible: &mut Visible<'_>,
    ) -> Resolved<Vec<Expr>> {
        all(exprs.iter().map(|expr| self.inner(expr, visible)))
    }

    fn word(&mut self, word: Name) -> Resolved<ExprKind> {
        let value = match self.lookup(word) {
            Some(Entity::Op(op)) => Value::Op(op),
            Some(Entity::Types(set) | Entity::Ops(set)) => {
                Value::List(self.rules.sets[set].members[..].into())
            }
            Some(Entity::Inst | Entity::Flow) => Value::Text(word.text),
            Some(Entity::Definition(_)) => return self.call(word, Vec::new(), word.span),
            Some(Entity::Type) | None => {
                let ty = self.rules.names.ty(word.as_str()).map(Value::Type);
                ty.or(word.as_str().parse().ok().map(Value::Bool)).ok_or_else(|| {
                    let names = &self.rules.names;
                    let known: Vec<_> = names.of_kind(|_| true).chain(names.type_names()).collect();
                    self.unknown("name", word, known)
                })?
            }
        };
        Ok(ExprKind::Value(value))
    }

    fn call(&mut self, name: Name, arguments: Vec<Expr>, span: Span) -> Resolved<ExprKind> {
        if let Some(Entity::Definition(id)) =
            self.rules.names.get(name.text, self.target).map(|it| it.entity)
        {
            self.lookup(name);
            self.arity(name, self.rules.definitions[id].arity, &arguments, span)?;
            return Ok(ExprKind::Call(id, arguments));
        }
        let Some(function) = Function::named(name.as_str()) else {
            let defined = self.rules.names.of_kind(|it| matches!(it, Entity::Definition(_)));
            let known: Vec<_> =
                defined.chain(FUNCTIONS.iter().map(|function| function.name)).collect();
            return Err(self.unknown("function", name, known));
        };
        self.arity(name, function.params.len(), &arguments, span)?;
        Ok(match function.body {
            Body::Builtin(builtin) => ExprKind::Builtin(builtin, arguments),
            Body::Query(query) => {
                if query == Query::FunctionFlag {
                    self.one_of(
                        "flag",
                        &arguments[0],
                        Flags::all().words().chain(["fast"]).collect(),
                    )?;
                }
                ExprKind::Query(query, arguments)
            }
            Body::MachineQuery(query) => ExprKind::Query(Query::Machine(query), arguments),
            Body::PairQuery(query) => ExprKind::Query(Query::Pair(query), arguments),
            Body::SinkQuery(query) => ExprKind::Query(Query::Sink(query), arguments),
            Body::OneUse => {
                let kinds = [
                    ExprKind::Query(Query::Uses, arguments),
                    ExprKind::Value(Value::Number(Number::Int(1))),
                ];
                ExprKind::Binary(BinaryOp::Equal, Box::new(kinds.map(|kind| Expr { kind, span })))
            }
            Body::Feature => ExprKind::Feature(self.feature(&arguments[0])?),
        })
    }

    fn arity(
        &mut self,
        name: Name,
        expected: usize,
        arguments: &[Expr],
        span: Span,
    ) -> Resolved<()> {
        let (found, plural) = (arguments.len(), if expected == 1 { "" } else { "s" });
        if found == expected {
            return Ok(());
        }
        Err(self.error(span, format!("`{name}` takes {expected} argument{plural}, not {found}")))
    }

    /// The target at hand, or else all of them.
    fn possible_targets(&self) -> &[Target] {
        let targets = &self.rules.targets;
        self.target.map_or(&targets.raw, |id| std::slice::from_ref(&targets[id]))
    }

    fn feature(&mut self, argument: &Expr) -> Resolved<Symbol> {
        let features = || self.possible_targets().iter().flat_map(|target| &target.features);
        match argument.kind {
            ExprKind::Value(Value::Text(name)) if features().any(|it| *it == name) => Ok(name),
            _ => self.one_of("feature", argument, features().map(|it| it.as_str()).collect()),
        }
    }

    /// The string that `argument` is, which must be one of the `known` ones.
    fn one_of(&mut self, what: &str, argument: &Expr, known: Vec<&str>) -> Resolved<Symbol> {
        match argument.kind {
            ExprKind::Value(Value::Text(text)) if known.contains(&text.as_str()) => Ok(text),
            ExprKind::Value(Value::Text(text)) => {
                Err(self.unknown(what, Name { text, span: argument.span }, known))
            }
            _ => {
                Err(self
                    .error(argument.span, format!("expected the name of a {what}, as a string")))
            }
        }
    }

    fn cpu_field(&mut self, name: Name) -> Resolved<ExprKind> {
        let cpus = self.possible_targets().iter().flat_map(|target| &target.cpus);
        let known = cpus.flat_map(|cpu| &cpu.properties).map(|(key, _)| *key);
        if name.as_str() == "name" || known.clone().any(|key| key == name.text) {
            return Ok(ExprKind::CpuProperty(name.text));
        }
        let known: Vec<_> = known.map(|key| key.as_str()).collect();
        Err(self.unknown("cpu property", name, known))
    }
}

/// Definitions.
impl Resolver<'_> {
    pub(super) fn declare_definition(&mut self, def: &syntax::Def) -> Resolved<()> {
        let Name { text: name, span } = def.name;
        if Function::named(name.as_str()).is_some() {
            return Err(self.error(span, format!("`{name}` is a built-in function")));
        }
        self.bind(def.name, Entity::Definition(self.rules.definitions.next_idx()))?;
        self.rules.definitions.push(Definition { name, span, arity: def.params.len(), body: None });
        Ok(())
    }

    pub(super) fn define_definitions(&mut self, items: &[Item]) {
        self.each(items, |resolver, item| {
            let DeclKind::Def(def) = &item.kind else { return Ok(()) };
            let declared = resolver.rules.names.get(def.name.text, resolver.target);
            let Some(Entity::Definition(id)) =
                declared.filter(|it| it.span == def.name.span).map(|it| it.entity)
            else {
                return Err(Reported);
            };
            resolver.distinct(def.params.iter().copied())?;
            let locals = def.params.iter().map(|param| param.text).collect();
            let mut visible = Visible { variables: &IndexVec::new(), locals };
            let body = def.body.as_ref().map(|body| resolver.inner(body, &mut visible));
            resolver.rules.definitions[id].body = body.transpose()?;
            Ok(())
        });
        self.limit_definitions();
        for id in self.rules.definitions.indices() {
            // No body calls itself, so none is missed while it is taken out.
            let body = self.rules.definitions[id].body.take();
            self.rules.definitions[id].body =
                body.filter(|body| self.expect(body, Sort::Any).is_ok());
        }
    }

    /// Refuses recursion, and definitions that are too large with their calls written out.
    fn limit_definitions(&mut self) {
        let mut calls = DiGraph::<(), ()>::new();
        let definitions = &self.rules.definitions;
        definitions.iter().for_each(|_| _ = calls.add_node(()));
        for (caller, definition) in definitions.iter().enumerate() {
            for expr in definition.body.iter().flat_map(Expr::walk) {
                if let ExprKind::Call(callee, _) = expr.kind {
                    calls.add_edge(NodeIndex::new(caller), NodeIndex::new(callee.index()), ());
                }
            }
        }
        let mut extents: IndexVec<DefinitionId, (usize, usize)> =
            definitions.iter().map(|_| (0, 0)).collect();
        // Callees come first.
        for group in petgraph::algo::kosaraju_scc(&calls) {
            let id = DefinitionId::new(group.iter().min().map_or(0, |node| node.index()));
            let Definition { name, span, ref body, .. } = self.rules.definitions[id];
            let (size, height) = body.as_ref().map_or((0, 0), |body| extent(body, &extents));
            let fault = if group.len() > 1 || calls.contains_edge(group[0], group[0]) {
                "is defined in terms of itself"
            } else if size > limits::DEFINITION_SIZE || height > usize::from(limits::EXPR_HEIGHT) {
                "is too large, with the definitions that it calls"
            } else {
                extents[id] = (size, height);
                continue;
            };
            self.error(span, format!("`{name}` {fault}"));
            group.iter().for_each(|node| {
                self.rules.definitions[DefinitionId::new(node.index())].body = None
            });
        }
    }
}

/// The size and the height of an expression with its calls written out.
fn extent(expr: &Expr, known: &IndexVec<DefinitionId, (usize, usize)>) -> (usize, usize) {
    let called = if let ExprKind::Call(id, _) = expr.kind { known[id] } else { (0, 0) };
    let parts = expr.kind.children().iter().map(|child| extent(child, known));
    let (size, height) =
        parts.fold(called, |(size, height), part| (size + part.0, height.max(part.1)));
    (size + 1, height + 1)
}

/// A list of plain values is made once, here, and not at each evaluation.
fn list(items: Vec<Expr>) -> ExprKind {
    let values: Option<_> = items.iter().map(|item| item.value().cloned()).collect();
    values.map_or(ExprKind::List(items), |values| ExprKind::Value(Value::List(values)))
}

fn boxed<const N: usize>(exprs: Vec<Expr>) -> Box<[Expr; N]> {
    exprs.try_into().expect("there is one result for each operand")
}
