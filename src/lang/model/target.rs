//! Targets, their cpus, and one choice among them.

use crate::float::DenormalSet;
use crate::source::{Span, Symbol, index};

use super::Value;

index! { pub TargetId }

#[derive(Clone, Debug)]
pub struct Target {
    /// The architecture, as the first part of a triple names it.
    pub name: Symbol,
    pub span: Span,
    /// Other names that triples have for it.
    pub aliases: Vec<Symbol>,
    /// Every feature that the target's rules can ask about.
    pub features: Vec<Symbol>,
    pub cpus: Vec<Cpu>,
    /// What the hardware can do to subnormals, and so what `dynamic` can mean.
    pub denormals: DenormalSet,
}

#[derive(Clone, Debug)]
pub struct Cpu {
    pub name: Symbol,
    pub span: Span,
    pub features: Vec<Symbol>,
    pub properties: Vec<(Symbol, Value)>,
}

/// A target with a cpu and features. The default has no target, and gets the generic rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subtarget {
    pub target: Option<TargetId>,
    /// An index into [`Target::cpus`].
    pub cpu: Option<usize>,
    /// Those of the cpu after `-mattr`, in the order of [`Target::features`].
    pub features: Vec<Symbol>,
}
