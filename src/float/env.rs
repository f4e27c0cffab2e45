//! What an instruction or a function says about how floats may be treated.

use super::Format;

bitflags::bitflags! {
    /// LLVM's fast-math flags, and the flags of integer operations that make poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Flags: u16 {
        const REASSOC = 1 << 0;
        const NNAN = 1 << 1;
        const NINF = 1 << 2;
        const NSZ = 1 << 3;
        const ARCP = 1 << 4;
        const CONTRACT = 1 << 5;
        const AFN = 1 << 6;
        const NUW = 1 << 7;
        const NSW = 1 << 8;
        const EXACT = 1 << 9;
    }
}

impl Flags {
    /// What `fast` stands for.
    pub const FAST: Flags = Flags::from_bits_retain(0x7f);
    /// The flags that let a result be rounded differently.
    pub const LICENCES: Flags =
        Flags::REASSOC.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN);

    const WORDS: [(&'static str, Flags); 10] = [
        ("reassoc", Flags::REASSOC),
        ("nnan", Flags::NNAN),
        ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ),
        ("arcp", Flags::ARCP),
        ("contract", Flags::CONTRACT),
        ("afn", Flags::AFN),
        ("nuw", Flags::NUW),
        ("nsw", Flags::NSW),
        ("exact", Flags::EXACT),
    ];

    /// Reads one flag as LLVM spells it, or `fast`.
    pub fn from_word(word: &str) -> Option<Flags> {
        let single = || Self::WORDS.iter().find(|(name, _)| *name == word).map(|&(_, flag)| flag);
        if word == "fast" { Some(Flags::FAST) } else { single() }
    }

    /// The flags one by one, in the order of MIR and SelectionDAG, which print `reassoc` later.
    pub fn back_end_words(self) -> impl Iterator<Item = &'static str> {
        let groups = [Flags::FAST - Flags::REASSOC, Flags::REASSOC, !Flags::FAST];
        groups.into_iter().flat_map(move |group| (self & group).words())
    }

    /// The flags one by one, in the order that LLVM IR prints them.
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        Self::WORDS.into_iter().filter(move |&(_, flag)| self.contains(flag)).map(|(name, _)| name)
    }
}

/// Prints as LLVM IR does, with `fast` for the whole set.
impl std::fmt::Display for Flags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use itertools::Itertools;

        if *self == Flags::FAST { f.write_str("fast") } else { self.words().format(" ").fmt(f) }
    }
}

/// What `nsz` sets free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum NszReading {
    /// The sign of a zero operand and of a zero result, as llc 22 takes it.
    #[default]
    Result,
    /// The sign of a zero operand only, as newer LangRefs say.
    Operands,
}

/// What happens to a subnormal number.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DenormalMode {
    #[default]
    Ieee,
    PreserveSign,
    PositiveZero,
    /// Any of the others, chosen at run time.
    Dynamic,
}

bitflags::bitflags! {
    /// A set of the ways in which subnormals can be treated.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct DenormalSet: u8 {
        const IEEE = 1;
        const PRESERVE_SIGN = 2;
        const POSITIVE_ZERO = 4;
    }
}

impl DenormalSet {
    pub fn modes(self) -> impl Iterator<Item = DenormalMode> + Clone {
        [DenormalMode::Ieee, DenormalMode::PreserveSign, DenormalMode::PositiveZero]
            .into_iter()
            .filter(move |mode| self.contains(mode.possible(self)))
    }
}

impl DenormalMode {
    /// What may happen in this mode on hardware that can do any of `hardware`.
    pub fn possible(self, hardware: DenormalSet) -> DenormalSet {
        match self {
            DenormalMode::Ieee => DenormalSet::IEEE,
            DenormalMode::PreserveSign => DenormalSet::PRESERVE_SIGN,
            DenormalMode::PositiveZero => DenormalSet::POSITIVE_ZERO,
            DenormalMode::Dynamic => hardware,
        }
    }
}

/// The treatment of subnormal results and of subnormal operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Denormals {
    pub output: DenormalMode,
    pub input: DenormalMode,
}

/// The floating-point environment of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Env {
    /// Flags that attributes such as `"no-signed-zeros-fp-math"` grant to every instruction.
    pub flags: Flags,
    pub f32_denormals: Denormals,
    pub other_denormals: Denormals,
    /// Rounding may be directed and exceptions observed, so no float rule holds.
    pub strict: bool,
}

impl Env {
    pub fn denormals(&self, format: Format) -> Denormals {
        if format == Format::F32 { self.f32_denormals } else { self.other_denormals }
    }

    /// Each environment that this one can turn out to be at run time.
    pub fn resolutions(self) -> impl Iterator<Item = Env> {
        let modes = |mode: DenormalMode| mode.possible(DenormalSet::all()).modes();
        let pairs = move |stated: Denormals| {
            itertools::iproduct!(modes(stated.output), modes(stated.input))
                .map(|(output, input)| Denormals { output, input })
        };
        itertools::iproduct!(pairs(self.f32_denormals), pairs(self.other_denormals)).map(
            move |(f32_denormals, other_denormals)| Env { f32_denormals, other_denormals, ..self },
        )
    }
}
