//! The instructions of LLVM IR, grouped by their syntax.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::tokens::Cursor;
use crate::source::Symbol;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `op T a, b`
    Binary,
    /// `op predicate T a, b`
    Compare,
    /// `op T a to U`
    Cast,
    /// `op T a, U b, ...`, with this many operands.
    List(u8),
    Phi,
    /// Has a result unless the callee returns `void`.
    Call,
    /// Any other instruction with a result.
    Value,
    /// Any other instruction with none.
    Statement,
}

const GROUPS: [(Syntax, &str); 10] = [
    (
        Syntax::Binary,
        "fadd fsub fmul fdiv frem add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    ),
    (Syntax::Compare, "fcmp icmp"),
    (
        Syntax::Cast,
        "fpext fptrunc fptosi fptoui sitofp uitofp bitcast trunc zext sext ptrtoint ptrtoaddr \
         inttoptr addrspacecast",
    ),
    (Syntax::List(1), "fneg freeze"),
    (Syntax::List(2), "extractelement"),
    (Syntax::List(3), "select insertelement shufflevector"),
    (Syntax::Phi, "phi"),
    (Syntax::Call, "call tail musttail notail invoke callbr"),
    (
        Syntax::Value,
        "alloca load getelementptr extractvalue insertvalue cmpxchg atomicrmw va_arg landingpad \
         catchswitch catchpad cleanuppad",
    ),
    (
        Syntax::Statement,
        "store fence br switch indirectbr ret resume unreachable catchret cleanupret uselistorder",
    ),
];

#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    pub name: &'static str,
    pub symbol: Symbol,
    pub syntax: Syntax,
}

impl Opcode {
    pub fn named(name: &str) -> Option<Opcode> {
        static TABLE: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
            let all = GROUPS.iter().flat_map(|&(syntax, names)| {
                names
                    .split(' ')
                    .map(move |name| (name, Opcode { name, symbol: name.into(), syntax }))
            });
            all.collect()
        });
        TABLE.get(name).copied()
    }

    /// Whether constant expressions have, or once had, this opcode.
    pub fn may_be_constant(self) -> bool {
        match self.syntax {
            Syntax::Binary | Syntax::Compare | Syntax::Cast | Syntax::List(_) => true,
            _ => matches!(self.name, "getelementptr" | "extractvalue" | "insertvalue"),
        }
    }
}

impl Cursor<'_> {
    pub fn opcode(&self) -> Option<Opcode> {
        Opcode::named(self.word()?)
    }
}

/// The predicates of `fcmp` and `icmp`.
pub const PREDICATES: [&str; 22] = [
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno", "true", "false", "eq", "ne", "sgt", "sge", "slt", "sle",
];
