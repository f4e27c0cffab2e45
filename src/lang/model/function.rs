//! The functions that guards can call without defining them.

use super::{Builtin, MachineQuery, PairQuery, Query, SinkQuery};

/// What kind of value an expression has, as far as can be told before it is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Any,
    Truth,
    /// A number or a constant.
    Number,
    Type,
    Text,
    List,
    Op,
    /// Something in the program. It can stand for its type, and for its value if it is a literal.
    Subject,
}

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    pub params: &'static [Sort],
    pub result: Sort,
    pub body: Body,
    pub summary: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Builtin(Builtin),
    Query(Query),
    MachineQuery(MachineQuery),
    PairQuery(PairQuery),
    SinkQuery(SinkQuery),
    /// `uses($x) == 1`
    OneUse,
    Feature,
}

impl Function {
    pub fn named(name: &str) -> Option<&'static Function> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }
}

macro_rules! functions {
    ($($name:literal($($param:ident),*) -> $result:ident = $kind:ident$(::$variant:ident)?, $summary:literal;)*) => {
        &[$(Function {
            name: $name,
            params: &[$(Sort::$param),*],
            result: Sort::$result,
            body: Body::$kind$(($kind::$variant))?,
            summary: $summary,
        }),*]
    };
}

pub const FUNCTIONS: &[Function] = functions! {
    "has"(Text) -> Truth = Feature, "whether the subtarget has the feature";
    "phase"(Text) -> Truth = Query::Phase, "whether the combiner is in that phase";
    "dialect"() -> Text = Query::Dialect, "the kind of dump: \"ll\", \"mir\" (generic), \"machine\" (selected), \"dag\" or \"expr\"";
    "function_flag"(Text) -> Truth = Query::FunctionFlag, "whether the function grants the flag";
    "nsz_frees_result"() -> Truth = Query::NszFreesResult, "whether `nsz` frees a result's sign";
    "flushes_denormals"(Subject) -> Truth = Query::FlushesDenormals,
        "whether subnormals of its type are flushed, keeping their sign";

    "one_use"(Subject) -> Truth = OneUse, "whether one operand reads it";
    "uses"(Subject) -> Number = Query::Uses, "how many operands read it";
    "users"(Subject) -> List = Query::Users, "the instructions that read it";
    "is_const"(Subject) -> Truth = Query::IsConstant, "whether it is a literal or symbolic constant";
    "is_literal"(Subject) -> Truth = Query::IsLiteral, "whether it is a constant of known value";
    "defined_by"(Subject, List) -> Truth = Query::DefinedBy, "whether one of the operators computes it";
    "class"(Subject) -> Text = Query::Class, "its register class or bank";
    "modified"(Subject) -> Truth = Query::Modified, "in a price, whether it comes through a modifier";
    "dies"(Subject) -> Truth = Query::Dies, "in a price, whether nothing reads it afterwards";
    "same"(Subject, Subject) -> Truth = Query::Same, "in a price, whether they are one operand";

    "type"(Subject) -> Type = Query::Type, "its type";
    "element"(Type) -> Type = Builtin::Element, "the type of one lane";
    "lanes"(Type) -> Number = Builtin::Lanes, "the number of lanes, which is 1 for a scalar";
    "bits"(Type) -> Number = Builtin::Bits, "the width of one lane";
    "is_vector"(Type) -> Truth = Builtin::IsVector, "whether it is a vector";
    "is_float"(Type) -> Truth = Builtin::IsFloat, "whether its lanes are floats";

    "bit_pattern"(Number) -> Number = Builtin::BitPattern, "the bits of a splat, as an integer";
    "is_splat"(Number) -> Truth = Builtin::IsSplat, "whether all lanes are the same";
    "is_negative"(Number) -> Truth = Builtin::IsNegative, "whether the sign bit is set";
    "is_zero"(Number) -> Truth = Builtin::IsZero, "whether it is a zero of either sign";
    "is_nan"(Number) -> Truth = Builtin::IsNan, "whether it is a NaN";
    "is_inf"(Number) -> Truth = Builtin::IsInf, "whether it is an infinity";
    "is_subnormal"(Number) -> Truth = Builtin::IsSubnormal, "whether it is subnormal";
    "is_power_of_two"(Number) -> Truth = Builtin::IsPowerOfTwo, "whether it is 2 to an integer power";
    "has_exact_inverse"(Number) -> Truth = Builtin::HasExactInverse, "whether 1/x is exact and normal";
    "log2"(Number) -> Number = Builtin::Log2, "the exponent of a power of two";
    "abs"(Number) -> Number = Builtin::Abs, "its magnitude";
    "min"(Number, Number) -> Number = Builtin::Min, "the smaller";
    "max"(Number, Number) -> Number = Builtin::Max, "the larger";
    "len"(List) -> Number = Builtin::Len, "the number of items";

    "opcode"(Subject) -> Text = MachineQuery::Opcode, "the opcode of an instruction, or of an operand's";
    "instruction"(Subject) -> Subject = MachineQuery::Instruction, "the instruction of an operand";
    "operands"(Subject) -> List = MachineQuery::Operands, "all the operands of an instruction";
    "inputs"(Subject) -> List = MachineQuery::Inputs, "its explicit operands, without the results";
    "reads"(Subject) -> List = MachineQuery::Reads, "the registers that it reads, implicit ones too";
    "writes"(Subject) -> List = MachineQuery::Writes, "the registers that it writes, implicit ones too";
    "has_flag"(Subject, Text) -> Truth = MachineQuery::HasFlag, "whether it has a flag such as \"nsz\"";
    "bundled_with"(Subject) -> List = MachineQuery::Bundled, "the other instructions of its bundle";
    "is_register"(Subject) -> Truth = MachineQuery::IsRegister, "whether an operand is a register";
    "is_implicit"(Subject) -> Truth = MachineQuery::IsImplicit, "whether an operand is implicit";
    "is_moved"(Subject) -> Truth = MachineQuery::IsMoved,
        "whether the operand is only copied, selected or spilled here";
    "register_file"(Subject) -> Text = MachineQuery::RegisterFile,
        "the prefix of the file that a register is in, or \"\"";
    "register_number"(Subject) -> Number = MachineQuery::RegisterNumber,
        "the number there of its lowest register";
    "register_count"(Subject) -> Number = MachineQuery::RegisterCount, "how many registers it spans";
    "overlaps"(Subject, Any) -> Truth = MachineQuery::Overlaps,
        "whether it shares a part with another operand, or with the register that a string names";
    "may_hold"(Subject, Any) -> Truth = MachineQuery::MayHold,
        "whether on some path its value is in one of the flows";
    "must_hold"(Subject, Any) -> Truth = MachineQuery::MustHold,
        "whether on every path its value is in one of the flows";
    "may_hold_moved"(Subject, Any) -> Truth = MachineQuery::MayHoldMoved,
        "whether on some path it is such a value, and has been copied, selected or spilled";
    "property"(Text) -> Any = MachineQuery::Property,
        "the value of a key in the function's YAML, such as \"isEntryFunction\", or \"\"";

    "encoding"(Subject) -> Text = PairQuery::Encoding, "in a pair check, the `dual` of a half";
    "operands_named"(Subject, List) -> List = PairQuery::Named,
        "in a pair check, those of the named operands that a half has";
    "distinct_operands"(List) -> Number = PairQuery::Distinct,
        "in a pair check, how many different operands are in a list or a list of lists";
    "highest_register"(Text) -> Number = PairQuery::HighestRegister,
        "in a pair check, the highest number that the function names in a register file";

    "is_known"(Subject) -> Truth = SinkQuery::IsKnown, "in a sink check, whether rules describe it";
    "memory_flags"(Subject) -> List = SinkQuery::Memory,
        "in a sink check, a list of words such as \"volatile\" for each memory operand";
    "is_virtual"(Subject) -> Truth = SinkQuery::IsVirtual, "in a sink check, whether it is virtual";
    "is_dead"(Subject) -> Truth = SinkQuery::IsDead, "in a sink check, whether it is marked `dead`";
    "is_written"(Subject) -> Truth = SinkQuery::IsWritten,
        "in a sink check, whether the function writes the physical register anywhere";
    "definition"(Subject) -> Subject = SinkQuery::Definition,
        "in a sink check, the instruction that defines a virtual register";
    "result_uses"(Subject) -> List = SinkQuery::ResultUses,
        "in a sink check, the operands that read its results";
    "name_matches"(Text, List) -> Truth = SinkQuery::Matches,
        "in a sink check, whether the text matches one of the patterns";
    "reaches"(Subject, Subject) -> Truth = SinkQuery::Reaches,
        "in a sink check, whether a place dominates a use";
    "is_live"(Subject, Subject) -> Truth = SinkQuery::IsLive,
        "in a sink check, whether a physical register may be live at a place";
    "is_ahead"(Subject, Subject) -> Truth = SinkQuery::IsAhead,
        "in a sink check, whether an instruction is ahead of a place in its block";
    "prologue"(Subject) -> List = SinkQuery::Prologue,
        "in a sink check, the leading instructions of a place's block that are `in_prologue`";
    "edge_branches"(Subject) -> List = SinkQuery::EdgeBranches,
        "in a sink check, the terminators ahead of the edge that a place splits, if it does";
    "is_join"(Subject) -> Truth = SinkQuery::IsJoin,
        "in a sink check, whether a place's block has several predecessors";
    "store_follows"(Subject) -> Truth = SinkQuery::StoreFollows,
        "in a sink check, whether a store, call or ordered load follows it in its block";
    "store_between"(Subject, Subject) -> Truth = SinkQuery::StoreBetween,
        "in a sink check, whether one may run after its block and before a place";
    "passes_unknown"(Subject, Subject) -> Truth = SinkQuery::PassesUnknown,
        "in a sink check, whether an unknown opcode may run between it and a place";
    "cycle_of"(Subject) -> Subject = SinkQuery::Cycle,
        "in a sink check, the innermost cycle around a place, block or instruction";
    "cycles_left"(Subject, Subject) -> List = SinkQuery::CyclesLeft,
        "in a sink check, the cycles that hold the first and not the second";
    "cycle_contains"(Subject, Subject) -> Truth = SinkQuery::Contains,
        "in a sink check, whether a cycle holds a place, block or instruction";
    "is_reducible"(Subject) -> Truth = SinkQuery::IsReducible,
        "in a sink check, whether a cycle has one entry";
    "cycle_exits"(Subject) -> List = SinkQuery::Exits,
        "in a sink check, one terminator for each opcode that can leave a cycle";
};
