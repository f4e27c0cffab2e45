//! What a proof or a refutation of termination consists of. The search writes these, and the
//! checker reads them. Symbols go by name, so that they can be stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::model::Precision;
use super::trs::{Position, TermBuf};

/// A proof about guarded rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RulesProof {
    /// Stages for the rules of all cases together.
    pub common: Vec<Stage>,
    /// Stages for each case that is then left and is part of no other, largest first.
    pub cases: Vec<Vec<Stage>>,
}

/// A reason why some of the rules that are left fire only finitely often.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub precision: Precision,
    pub method: Method,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Method {
    /// No rule makes a term larger, and some make it smaller.
    Order(Order),
    /// The whole system stops.
    Whole(Proof),
}

/// Steps that leave nothing of a system.
pub type Proof = Vec<Step>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    /// Drops the rules that make terms smaller in an order in which none makes them larger.
    RemoveRules(Order),
    /// Flattens the applications of this symbol.
    Uncurry(String),
    /// Takes the cycles of dependency pairs in turn, each step working on the smallest one left.
    Pairs(Vec<PairStep>),
}

/// A reason why some pairs of a cycle cannot occur for ever.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum PairStep {
    /// One operand of each marked symbol stays or becomes a subterm of itself.
    Subterm(BTreeMap<String, usize>),
    /// No pair, and no rule usable between pairs, makes terms larger.
    Order(Order),
}

/// A well-founded order on terms: by weight, and among equal weights by a path order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// A weight is a vector of this many natural numbers. To be smaller, its first must fall and
    /// none may rise.
    pub dimension: usize,
    pub weights: BTreeMap<String, Vec<Maximum>>,
    /// Empty if weights alone decide.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub path: BTreeMap<String, PathRole>,
}

/// The greatest of these, and of 0.
pub type Maximum = Vec<Linear>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linear {
    pub constant: i32,
    /// One for each component of the first operand's weight, then of the second, and so on.
    pub factors: Vec<u32>,
}

/// How a symbol takes part in the weighted path order of Yamada, Kusakari and Sakabe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum PathRole {
    /// An application stands for this operand.
    Operand(usize),
    /// Applications compare by precedence, and then by these operands in this order.
    Compare { precedence: u32, operands: Vec<usize> },
}

/// Moves that lead from a term to an instance of it, and so can be repeated for ever.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub start: TermBuf,
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    /// A variable that the rule's left side does not bind becomes the loop's start.
    Rewrite { rule: usize, position: Position },
    /// Goes on with a subterm alone.
    Enter(Position),
}
