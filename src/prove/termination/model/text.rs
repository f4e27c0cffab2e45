//! Rules and expressions as text that does not depend on layout, comments or file names.

use itertools::Itertools;

use crate::combine::greedy;
use crate::lang::{Expr, ExprKind, Pattern, PatternKind, Rule, RuleSet, Subtarget};

/// One node of an expression. With the prefix order, it determines the whole.
fn node(expr: &Expr) -> String {
    let count = expr.kind.children().len();
    match &expr.kind {
        ExprKind::Call(id, _) => format!("call{}/{count}", id.index()),
        ExprKind::Query(query, _) => format!("{query:?}/{count}"),
        ExprKind::Builtin(builtin, _) => format!("{builtin:?}/{count}"),
        ExprKind::List(_) => format!("list/{count}"),
        ExprKind::Unary(op, _) => format!("{op:?}"),
        ExprKind::Binary(op, _) => format!("{op:?}"),
        ExprKind::Fold(fold, _) => format!("{fold:?}"),
        ExprKind::Field(_, name) => format!(".{name}"),
        ExprKind::If(_) => "if".to_owned(),
        leaf => format!("{leaf:?}"),
    }
}

pub fn expression(expr: &Expr) -> String {
    expr.walk().map(node).join(" ")
}

fn pattern(rules: &RuleSet, pattern: &Pattern) -> String {
    let kind = match &pattern.kind {
        PatternKind::Apply(it) => {
            let op = &rules.ops[it.op];
            format!("{} {:?} {} {} {:?}", op.name, op.commutes, op.involution, it.flags, it.name)
        }
        PatternKind::Computed(_) => "computed".to_owned(),
        leaf => format!("{leaf:?}"),
    };
    format!("{kind} {:?}", pattern.shape)
}

/// A hash of all that the termination and saturation of these rules can depend on.
pub fn fingerprint(rules: &RuleSet, subtargets: &[Subtarget]) -> String {
    let mut hash = sha1_smol::Sha1::new();
    for rule in &rules.rules {
        let Rule { name, target, kind, bound, generics, drops, denormals, .. } = rule;
        let others = rule.others.as_ref().map(|others| others.value);
        let patterns =
            rule.results().chain([&rule.left]).flat_map(Pattern::walk).map(|it| pattern(rules, it));
        let body = patterns.chain(greedy::expressions(rules, rule).into_iter().map(node)).join(" ");
        let header = (name, target, kind, bound, generics, drops, denormals, others);
        hash.update(format!("{header:?} {body}\n").as_bytes());
    }
    for target in &rules.targets {
        let cpus =
            target.cpus.iter().map(|cpu| (cpu.name, &cpu.features, &cpu.properties)).collect_vec();
        hash.update(format!("{:?}\n", (target.name, target.denormals, cpus)).as_bytes());
    }
    hash.update(format!("{subtargets:?}").as_bytes());
    hash.hexdigest()
}
