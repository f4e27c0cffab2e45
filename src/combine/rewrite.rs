//! One direction of a rule, compiled for the e-graph.
//!
//! The left side becomes a short program over registers, one register for each subpattern.
//! Negations vanish from it: `(fneg P)` matches an edge if `P` matches its negation.

use index_vec::IndexVec;

use super::catalog::MAX_OPERANDS;
use super::egraph::op_bit;
use crate::float::Flags;
use crate::ir::{Element, Lanes, OpId, Type};
use crate::lang::{
    Application, Binds, ExprKind, Number, Pattern, PatternKind, Rule, RuleId, RuleKind, RuleSet,
    Shape, Slot, VarId,
};
use crate::source::index;

index! { pub RewriteId }

/// Register 0 holds the value that the root instruction computes.
pub type Register = usize;

#[derive(Clone, Debug)]
pub struct Rewrite<'r> {
    pub id: RuleId,
    pub rule: &'r Rule,
    pub right: &'r Pattern,
    /// The left side is the negation of its root instruction.
    pub negated: bool,
    pub root: Bind,
    /// What must hold below the root, cheap tests first.
    pub tests: Vec<Test<'r>>,
    pub registers: usize,
    /// Each variable's register, and whether the variable is its negation.
    pub variables: IndexVec<VarId, (Register, bool)>,
    /// For each type variable, a register that has it.
    pub elements: Vec<Option<Register>>,
    pub lanes: Vec<Option<Register>>,
    /// Variables that the right side reads more often than the left.
    pub duplicated: Vec<VarId>,
    /// Every flag that the left side requires.
    pub required: Flags,
    /// The operators that the root's operands must have among them, by [`op_bit`].
    pub operand_ops: u64,
    /// An operand of the root must be a literal.
    pub needs_literal: bool,
    pub shuffle: Option<Shuffle>,
}

/// Matches an instruction, and loads its operands.
#[derive(Clone, Debug)]
pub struct Bind {
    pub register: Register,
    pub op: OpId,
    pub flags: Flags,
    /// The register of the first operand. The others follow.
    pub operands: Register,
    /// Bit `i` negates operand `i` as it is loaded.
    pub negations: u8,
    /// Swapping the commutative operands would give the same result, so one order is enough.
    pub either_order: bool,
}

#[derive(Clone, Debug)]
pub enum Test<'r> {
    Bind(Bind),
    /// The first is the second, negated or not.
    Same(Register, Register, bool),
    Is(Register, Number),
    Constant(Register, Binds),
    Element(Register, Element),
    ElementIn(Register, &'r [Element]),
    SameElement(Register, Register),
    Lanes(Register, Lanes),
    SameLanes(Register, Register),
}

/// An equality that only reorders and negates the operands of one instruction, perhaps under
/// another operator. Such rules make up orbits.
#[derive(Clone, Debug)]
pub struct Shuffle {
    pub op: OpId,
    /// For each new operand, the old one and whether to negate it.
    pub operands: Vec<(usize, bool)>,
    pub negated: bool,
}

/// The pattern inside any negations, whether their number is odd, and the flags that they require.
pub fn strip(mut pattern: &Pattern, negation: Option<OpId>) -> (&Pattern, bool, Flags) {
    let (mut negated, mut flags) = (false, Flags::empty());
    while let Some(application) = pattern.application().filter(|a| Some(a.op) == negation) {
        (pattern, negated, flags) = (&application.operands[0], !negated, flags | application.flags);
    }
    (pattern, negated, flags)
}

fn occurrences(pattern: &Pattern, variable: VarId) -> usize {
    pattern
        .walk()
        .filter(|p| matches!(p.kind, PatternKind::Variable(v, _) if v == variable))
        .count()
}

/// Whether the pattern asks more of a negation than an edge's sign can tell: flags of its own, or
/// to be an instruction at all. It then matches the negations of the input, kept as terms.
pub fn names_negation(pattern: &Pattern, negation: Option<OpId>, is_root: bool) -> bool {
    let Some(outer) = pattern.application().filter(|a| Some(a.op) == negation) else {
        return false;
    };
    let bare = is_root && outer.operands[0].application().is_none();
    bare || !Flags::NSZ.contains(outer.flags)
}

struct Compiler<'r> {
    rules: &'r RuleSet,
    rule: &'r Rule,
    left: &'r Pattern,
    right: &'r Pattern,
    negation: Option<OpId>,
    /// Whether a negation that [`names_negation`] is matched as an instruction.
    explicit: bool,
    tests: Vec<Test<'r>>,
    registers: usize,
    variables: IndexVec<VarId, Option<(Register, bool)>>,
    elements: Vec<Option<Register>>,
    lanes: Vec<Option<Register>>,
}

impl<'r> Rewrite<'r> {
    /// Compiles `left => right`, unless no term can match it.
    pub fn compile(
        rules: &'r RuleSet,
        id: RuleId,
        [left, right]: [&'r Pattern; 2],
        negation: Option<OpId>,
        explicit: bool,
    ) -> Option<Rewrite<'r>> {
        let rule = &rules.rules[id];
        let applications = || left.walk().chain(right.walk()).filter_map(Pattern::application);
        if applications().any(|application| application.operands.len() > MAX_OPERANDS) {
            return None;
        }
        let mut compiler = Compiler {
            rules,
            rule,
            left,
            right,
            negation,
            explicit,
            tests: Vec::new(),
            registers: 1,
            variables: index_vec::index_vec![None; rule.variables.len()],
            elements: vec![None; rule.generics.elements.len()],
            lanes: vec![None; rule.generics.lanes],
        };
        compiler.check_type(0, left.shape);
        let (inner, negated, flags) = compiler.unwrap(left, 0);
        let root = compiler.bind(inner.application()?, inner.shape, 0, flags)?;
        compiler.finish(id, root, negated)
    }
}

impl<'r> Compiler<'r> {
    /// Like [`strip`], and binds the names of the negations to the register of what is inside.
    fn unwrap(
        &mut self,
        mut pattern: &'r Pattern,
        register: Register,
    ) -> (&'r Pattern, bool, Flags) {
        let (mut names, mut negated, mut flags) = (Vec::new(), false, Flags::empty());
        while let Some(application) = pattern.application().filter(|a| Some(a.op) == self.negation)
        {
            if self.explicit
                && names_negation(pattern, self.negation, std::ptr::eq(pattern, self.left))
            {
                break;
            }
            names.extend(application.name.map(|name| (name, negated)));
            (pattern, negated, flags) =
                (&application.operands[0], !negated, flags | application.flags);
        }
        for (name, outside) in names {
            self.define(name, register, negated != outside);
        }
        (pattern, negated, flags)
    }

    fn define(&mut self, variable: VarId, register: Register, negated: bool) {
        match self.variables[variable] {
            Some((first, was_negated)) => {
                self.tests.push(Test::Same(register, first, negated != was_negated))
            }
            None => self.variables[variable] = Some((register, negated)),
        }
    }

    fn check_type(&mut self, register: Register, shape: Shape) {
        let sets = &self.rule.generics.elements;
        match shape.element {
            Slot::Fixed(element) => self.tests.push(Test::Element(register, element)),
            Slot::Variable(index) => match *self.elements[index].get_or_insert(register) {
                first if first == register => {
                    self.tests.push(Test::ElementIn(register, &sets[index]))
                }
                first => self.tests.push(Test::SameElement(register, first)),
            },
        }
        match shape.lanes {
            Slot::Fixed(lanes) => self.tests.push(Test::Lanes(register, lanes)),
            Slot::Variable(index) => match *self.lanes[index].get_or_insert(register) {
                first if first == register => {}
                first => self.tests.push(Test::SameLanes(register, first)),
            },
        }
    }

    /// Compiles an application whose value is in `register`. A negation around it has no flags of
    /// its own in the e-graph, so `flags` are asked of the application.
    fn bind(
        &mut self,
        application: &'r Application,
        shape: Shape,
        register: Register,
        flags: Flags,
    ) -> Option<Bind> {
        let op = &self.rules.ops[application.op];
        let first = self.registers;
        self.registers += application.operands.len();
        let mut bind = Bind {
            register,
            op: application.op,
            flags: flags | application.flags,
            operands: first,
            negations: 0,
            either_order: self.is_symmetric(application),
        };
        let slot = self.tests.len();
        if register != 0 {
            self.tests.push(Test::Bind(bind.clone()));
        }
        if let Some(name) = application.name {
            self.define(name, register, false);
        }
        let mut nested = Vec::new();
        for (index, operand) in application.operands.iter().enumerate() {
            if operand.shape != shape || op.params[index].shape != op.result {
                self.check_type(first + index, operand.shape);
            }
            let (inner, negated, flags) = self.unwrap(operand, first + index);
            bind.negations |= u8::from(negated) << index;
            match &inner.kind {
                PatternKind::Apply(application) => {
                    nested.push((application, inner.shape, first + index, flags))
                }
                // Around a leaf there is no instruction to ask but the user.
                leaf => {
                    bind.flags |= flags;
                    self.leaf(leaf, first + index)?;
                }
            }
        }
        if register != 0 {
            self.tests[slot] = Test::Bind(bind.clone());
        }
        for (application, shape, register, flags) in nested {
            self.bind(application, shape, register, flags)?;
        }
        Some(bind)
    }

    fn leaf(&mut self, leaf: &PatternKind, register: Register) -> Option<()> {
        match *leaf {
            PatternKind::Variable(variable, binds) => {
                self.define(variable, register, false);
                if binds != Binds::Anything {
                    self.tests.push(Test::Constant(register, binds));
                }
            }
            PatternKind::Literal(number) => self.tests.push(Test::Is(register, number)),
            PatternKind::Computed(_) | PatternKind::Apply(_) => return None,
        }
        Some(())
    }

    /// Whether the commutative operands are two variables that the rule only passes on, together,
    /// to another commutative pair.
    fn is_symmetric(&self, application: &Application) -> bool {
        let pair = |application: &Application| {
            let (a, b) = self.rules.ops[application.op].commutes?;
            match (&application.operands[a].kind, &application.operands[b].kind) {
                (
                    &PatternKind::Variable(a, Binds::Anything),
                    &PatternKind::Variable(b, Binds::Anything),
                ) => Some([a.min(b), a.max(b)]),
                _ => None,
            }
        };
        let Some(variables) = pair(application) else { return false };
        let computes = self.right.walk().any(|p| matches!(p.kind, PatternKind::Computed(_)));
        let guarded = |variable| {
            self.rule.guard.as_ref().is_some_and(|guard| {
                guard.walk().any(|expr| matches!(expr.kind, ExprKind::Variable(v) if v == variable))
            })
        };
        let passed_on = |&v: &VarId| {
            occurrences(self.left, v) == 1 && occurrences(self.right, v) == 1 && !guarded(v)
        };
        !computes
            && variables.iter().all(passed_on)
            && self
                .right
                .walk()
                .filter_map(Pattern::application)
                .any(|a| pair(a) == Some(variables))
    }

    fn finish(self, id: RuleId, root: Bind, negated: bool) -> Option<Rewrite<'r>> {
        let root_operands = root.operands..root.operands + self.rules.ops[root.op].params.len();
        let (mut operand_ops, mut needs_literal) = (0, false);
        for test in &self.tests {
            match test {
                Test::Bind(bind) if root_operands.contains(&bind.register) => {
                    operand_ops |= op_bit(bind.op)
                }
                Test::Is(register, _) | Test::Constant(register, Binds::Literal) => {
                    needs_literal |= root_operands.contains(register);
                }
                _ => {}
            }
        }
        let variables: IndexVec<VarId, _> =
            self.variables.iter().copied().collect::<Option<_>>()?;
        let duplicated = variables
            .indices()
            .filter(|&v| occurrences(self.right, v) > occurrences(self.left, v).max(1));
        let required = self.left.walk().filter_map(Pattern::application).map(|a| a.flags).collect();
        Some(Rewrite {
            id,
            rule: self.rule,
            right: self.right,
            negated,
            shuffle: self.shuffle(&root, &variables, negated, required),
            root,
            duplicated: duplicated.collect(),
            required,
            operand_ops,
            needs_literal,
            tests: self.tests,
            registers: self.registers,
            variables,
            elements: self.elements,
            lanes: self.lanes,
        })
    }

    fn shuffle(
        &self,
        root: &Bind,
        variables: &IndexVec<VarId, (Register, bool)>,
        left_negated: bool,
        required: Flags,
    ) -> Option<Shuffle> {
        let (inner, negated, _) = strip(self.right, self.negation);
        let right = inner.application()?;
        let written: Flags =
            self.right.walk().filter_map(Pattern::application).map(|a| a.flags).collect();
        let only_types = |test: &Test| {
            !matches!(test, Test::Bind(_) | Test::Same(..) | Test::Is(..) | Test::Constant(..))
        };
        let plain = self.rule.kind == RuleKind::Equality
            && Some(root.op) != self.negation
            && self.rule.drops.is_empty()
            && Flags::NSZ.contains(required)
            && written == required
            && self.tests.iter().all(only_types)
            && right.operands.len() + 1 == self.registers;
        let operand = |pattern| match strip(pattern, self.negation) {
            (&Pattern { kind: PatternKind::Variable(variable, _), .. }, negated, _)
                if occurrences(self.right, variable) == 1 =>
            {
                let index = variables[variable].0.checked_sub(root.operands)?;
                Some((index, negated ^ variables[variable].1 ^ (root.negations >> index & 1 == 1)))
            }
            _ => None,
        };
        let operands =
            right.operands.iter().map(operand).collect::<Option<_>>().filter(|_| plain)?;
        Some(Shuffle { op: right.op, operands, negated: negated != left_negated })
    }
}

impl Test<'_> {
    /// The outcome, if this is a test of types and those types are known.
    pub fn on_types(&self, ty: impl Fn(Register) -> Option<Type>) -> Option<bool> {
        Some(match *self {
            Test::Element(register, element) => ty(register)?.element == element,
            Test::ElementIn(register, set) => set.contains(&ty(register)?.element),
            Test::SameElement(a, b) => ty(a)?.element == ty(b)?.element,
            Test::Lanes(register, lanes) => ty(register)?.lanes == lanes,
            Test::SameLanes(a, b) => ty(a)?.lanes == ty(b)?.lanes,
            Test::Bind(_) | Test::Same(..) | Test::Is(..) | Test::Constant(..) => return None,
        })
    }
}
