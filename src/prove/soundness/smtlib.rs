//! Writes claims in SMT-LIB's theory of floats, for an outside solver. `unsat` means that one holds.
//!
//! That theory has one NaN and no poison, so each value is four terms: the number, whether it is
//! poison, and the sign and the signalling bit that it has if it is a NaN. The left side's choices are
//! enumerated, or quantified if there are many. This restates the semantics on purpose: it shares only
//! the operators' meanings with the prover.

use std::cmp::Ordering;

use itertools::Itertools;

use super::claim::{Claim, Direction, VALUE_FLAGS, claims};
use super::guard::combine;
use super::proof::{self, Attempt};
use super::{Prover, search};
use crate::float::{
    Arithmetic, Classes, DenormalMode, DenormalSet, Exact, Flags, Float, Format, Function, Meaning,
    Method, NszReading, OnNan, Primitive, Rounding, Sort, Term,
};
use crate::ir::Lane;
use crate::lang::{Expr, ExprKind, Pattern, PatternKind, Query, Rule, RuleKind};

/// With more choices than this on the left, they are quantified.
const MAX_ENUMERATED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SmtQuery {
    /// The rule, the direction, the types, the denormal mode, and `flags` if they are inherited.
    pub name: String,
    /// Its `:status` is satcomb's own answer.
    pub text: String,
}

impl Prover<'_> {
    /// The queries for a rule, with no flag inherited and with all. There are none if the rule needs
    /// what the theory lacks, such as lanes, integers, library functions or a guard on a constant.
    pub fn smt_queries(&self, rule: &Rule) -> Vec<SmtQuery> {
        let nsz = self.nsz.unwrap_or_default();
        let modes = rule.denormals.unwrap_or(self.denormals).modes();
        let claims = modes.flat_map(|mode| {
            claims(self.rules, rule, mode.possible(DenormalSet::all()), Some(nsz))
        });
        let promises = Flags::NNAN | Flags::NINF | Flags::NSZ;
        let variants = claims.flatten().cartesian_product([Flags::empty(), promises]);
        variants.filter_map(|(claim, inherited)| self.smt_query(&claim, inherited)).collect()
    }

    fn smt_query(&self, claim: &Claim, inherited: Flags) -> Option<SmtQuery> {
        (claim.rule.others.is_none()
            && claim.guard.as_ref().is_none_or(|it| can_ignore(claim, it)))
        .then_some(())?;
        let rule = with_flags_written(claim, inherited);
        let exact = Claim {
            rule: &rule,
            left: &rule.left,
            matched: &rule.left,
            right: rule.right.clone(),
            guard: None,
            ..claim.clone()
        };
        let body = Writer::query(&exact)?;
        let status = match proof::attempt(&exact, &[], &mut self.budget()) {
            Attempt::Proved { .. } => "unsat",
            _ if search::search(&exact, &[], self.effort.trials).is_some() => "sat",
            _ => "unknown",
        };
        let parts = [rule.name.to_string()]
            .into_iter()
            .chain((claim.direction == Direction::Backward).then(|| "back".to_owned()))
            .chain(
                claim
                    .patterns()
                    .filter_map(|it| claim.sort(it.shape).format())
                    .unique()
                    .map(|it| it.to_string()),
            )
            .chain(claim.denormals.modes().map(|mode| mode.to_string()))
            .chain((!inherited.is_empty()).then(|| "flags".to_owned()));
        Some(SmtQuery {
            name: { parts }.join("."),
            text: format!("(set-info :status {status})\n{body}"),
        })
    }
}

/// Whether the guard can hold, and says nothing about values.
fn can_ignore(claim: &Claim, guard: &Expr) -> bool {
    let mut is_about_values = false;
    let truth = combine(guard, &mut |test| match test.kind {
        ExprKind::Query(Query::NszFreesResult, _) => Some(claim.nsz == Some(NszReading::Result)),
        _ => {
            let asks_mode = matches!(
                test.kind,
                ExprKind::Query(Query::FunctionFlag | Query::FlushesDenormals, _)
            );
            is_about_values |= asks_mode || !search::is_about_surroundings(claim, test);
            None
        }
    });
    truth != Some(false) && !is_about_values
}

/// The claim as a directed rule that inherits nothing, and has all its flags written out.
fn with_flags_written(claim: &Claim, extra: Flags) -> Rule {
    let (sure, possible) = claim.inherited();
    let with = |pattern: &Pattern, flags: Flags| {
        let mut pattern = pattern.clone();
        pattern.add_flags(flags);
        pattern
    };
    let (left, right) = (with(claim.left, extra), with(&claim.right, sure | extra & possible));
    Rule {
        kind: RuleKind::Directed,
        left,
        right,
        guard: None,
        drops: VALUE_FLAGS,
        ..claim.rule.clone()
    }
}

#[derive(Clone)]
struct Value {
    /// Absent for a condition.
    format: Option<Format>,
    number: String,
    poison: String,
    nan_is_negative: String,
    nan_signals: String,
}

impl Value {
    fn new(format: Option<Format>, number: String) -> Value {
        let no = || "false".to_owned();
        Value { format, number, poison: no(), nan_is_negative: no(), nan_signals: no() }
    }

    fn test(&self, predicate: &str) -> String {
        format!("(fp.{predicate} {})", self.number)
    }

    fn is_negative(&self) -> String {
        ite(&self.test("isNaN"), &self.nan_is_negative, &self.test("isNegative"))
    }

    fn signals(&self) -> String {
        format!("(and {} {})", self.test("isNaN"), self.nan_signals)
    }

    fn with_sign(&self, negative: &str) -> Value {
        let number = ite(negative, &format!("(fp.neg {})", self.test("abs")), &self.test("abs"));
        Value { number, nan_is_negative: negative.to_owned(), ..self.clone() }
    }

    fn pick(condition: &str, yes: &Value, no: &Value) -> Value {
        Value {
            format: yes.format,
            number: ite(condition, &yes.number, &no.number),
            poison: ite(condition, &yes.poison, &no.poison),
            nan_is_negative: ite(condition, &yes.nan_is_negative, &no.nan_is_negative),
            nan_signals: ite(condition, &yes.nan_signals, &no.nan_signals),
        }
    }
}

fn ite(condition: &str, yes: &str, no: &str) -> String {
    if yes == no { yes.to_owned() } else { format!("(ite {condition} {yes} {no})") }
}

fn any(terms: impl IntoIterator<Item = String>) -> String {
    match &terms.into_iter().filter(|term| term != "false").collect_vec()[..] {
        [] => "false".to_owned(),
        [term] => term.clone(),
        terms => format!("(or {})", terms.join(" ")),
    }
}

fn widths(format: Format) -> String {
    format!("{} {}", format.bits() - format.precision(), format.precision())
}

fn constant(x: Float) -> Value {
    let bits = format!("((_ to_fp {}) #x{})", widths(x.format), &format!("{x:x}")[2..]);
    Value { nan_is_negative: x.is_negative().to_string(), ..Value::new(Some(x.format), bits) }
}

fn rounding_mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestTiesToEven => "RNE",
        Rounding::NearestTiesToAway => "RNA",
        Rounding::TowardPositive => "RTP",
        Rounding::TowardNegative => "RTN",
        Rounding::TowardZero => "RTZ",
    }
}

/// Its methods give nothing for what the theory cannot express.
struct Writer<'a> {
    claim: &'a Claim<'a>,
    /// `(let ((name term))`, for each term that has a name.
    bindings: Vec<String>,
    choices: Vec<String>,
}

impl Writer<'_> {
    fn query(claim: &Claim) -> Option<String> {
        let mut writer = Writer { claim, bindings: Vec::new(), choices: Vec::new() };
        let left = writer.pattern(claim.left)?;
        let count = writer.choices.len();
        let right = writer.pattern(&claim.right)?;
        let (quantified, free) = writer.choices.split_at(count);
        let mut text =
            format!("(set-logic {})\n", if count > MAX_ENUMERATED { "FP" } else { "QF_FP" });
        for id in claim.left.variables().unique() {
            let format = claim.sort(claim.rule.variables[id].shape).format();
            let sort =
                format.map_or("Bool".to_owned(), |it| format!("(_ FloatingPoint {})", widths(it)));
            text += &format!("(declare-const x{} {sort})\n", id.index());
            text.extend(
                ["poison", "negative", "signals"]
                    .map(|it| format!("(declare-const x{}.{it} Bool)\n", id.index())),
            );
        }
        text.extend(free.iter().map(|choice| format!("(declare-const {choice} Bool)\n")));
        let parameters = quantified.iter().map(|choice| format!("({choice} Bool)")).join(" ");
        let (bindings, closing) = (writer.bindings.join("\n  "), ")".repeat(writer.bindings.len()));
        text += &format!(
            "(define-fun allows ({parameters}) Bool\n  {bindings}\n  {}{closing})\n",
            allows(&left, &right)
        );
        let denial = |arguments: String| {
            format!(
                "(not {})",
                if count == 0 { "allows".to_owned() } else { format!("(allows {arguments})") }
            )
        };
        if count > MAX_ENUMERATED {
            text += &format!("(assert (forall ({parameters}) {}))\n", denial(quantified.join(" ")));
        } else {
            let ways =
                (0..1 << count).map(|way| (0..count).map(|bit| way >> bit & 1 == 1).join(" "));
            text.extend(ways.map(|way| format!("(assert {})\n", denial(way))));
        }
        Some(text + "(check-sat)\n")
    }

    fn choice(&mut self) -> String {
        self.choices.push(format!("c{}", self.choices.len()));
        format!("c{}", self.choices.len() - 1)
    }

    /// Gives names to the terms of a value, so that each is written once.
    fn bind(&mut self, mut value: Value) -> Value {
        let Value { number, poison, nan_is_negative, nan_signals, .. } = &mut value;
        for term in [number, poison, nan_is_negative, nan_signals]
            .into_iter()
            .filter(|it| it.starts_with('('))
        {
            let name = format!("t{}", self.bindings.len());
            self.bindings.push(format!("(let (({name} {term}))"));
            *term = name;
        }
        value
    }

    fn pattern(&mut self, pattern: &Pattern) -> Option<Value> {
        let sort =
            self.claim.element(pattern.shape).sort().filter(|it| !matches!(it, Sort::Int(2..)))?;
        match &pattern.kind {
            PatternKind::Variable(id, _) if self.claim.rule.named(*id).is_none() => {
                let part = |name| format!("x{}.{name}", id.index());
                let (poison, nan_is_negative, nan_signals) =
                    (part("poison"), part("negative"), part("signals"));
                Some(Value {
                    format: sort.format(),
                    number: format!("x{}", id.index()),
                    poison,
                    nan_is_negative,
                    nan_signals,
                })
            }
            PatternKind::Literal(number) => match number.at(self.claim.element(pattern.shape))? {
                Lane::Float(x) => Some(constant(x)),
                lane => Some(Value::new(None, (lane != Lane::Int(0)).to_string())),
            },
            PatternKind::Apply(application) => {
                let operands = application
                    .operands
                    .iter()
                    .map(|it| self.pattern(it))
                    .collect::<Option<_>>()?;
                self.instruction(
                    self.claim.op(pattern)?.meaning.as_ref()?,
                    application.flags,
                    operands,
                    sort,
                )
            }
            _ => None,
        }
    }

    fn instruction(
        &mut self,
        meaning: &Meaning,
        flags: Flags,
        operands: Vec<Value>,
        sort: Sort,
    ) -> Option<Value> {
        let Meaning::Lanewise(term) = meaning else { return None };
        let is_poison = |value: &Value| {
            let forbidden = [(Flags::NNAN, "isNaN"), (Flags::NINF, "isInfinite")].into_iter();
            let forbidden =
                forbidden.filter(|(flag, _)| flags.contains(*flag) && value.format.is_some());
            any(forbidden.map(|(_, test)| value.test(test)).chain([value.poison.clone()]))
        };
        let floats = operands.iter().filter(|it| it.format.is_some()).collect_vec();
        let equal_zeros = floats
            .iter()
            .map(|it| format!("{} (= {} {})", it.test("isZero"), it.number, floats[0].number));
        let is_fixed = if meaning.keeps_equal_zeros() {
            format!("(and {})", { equal_zeros }.join(" "))
        } else {
            "false".to_owned()
        };
        let frees = flags.contains(Flags::NSZ);
        let read = operands.iter().map(|it| self.free_zero(it, frees, &is_fixed)).collect_vec();
        let result =
            self.term(term, &read, sort.format().or(floats.first().and_then(|it| it.format)))?;
        let strict =
            operands.iter().enumerate().filter(|&(position, _)| !term.has_only_as_arm(position));
        let poison = any(strict.map(|(_, operand)| operand).chain([&result]).map(is_poison));
        let result =
            self.free_zero(&result, frees && self.claim.nsz == Some(NszReading::Result), &is_fixed);
        Some(self.bind(Value { poison, ..result }))
    }

    fn free_zero(&mut self, x: &Value, frees: bool, is_fixed: &str) -> Value {
        if !frees || x.format.is_none() {
            return x.clone();
        }
        let flips = format!("(and {} {} (not {is_fixed}))", self.choice(), x.test("isZero"));
        self.bind(Value { number: ite(&flips, &x.test("neg"), &x.number), ..x.clone() })
    }

    fn term(&mut self, term: &Term, operands: &[Value], format: Option<Format>) -> Option<Value> {
        let parts: Vec<_> = term
            .children()
            .iter()
            .map(|it| self.term(it, operands, format))
            .collect::<Option<_>>()?;
        let value = match term {
            Term::Operand(position) => operands[*position].clone(),
            Term::Real(value) => constant(Float::rounded(format?, *value)),
            Term::Truth(truth) => Value::new(None, truth.to_string()),
            Term::Integer(_) => return None,
            Term::If(_) => Value::pick(&parts[0].number, &parts[1], &parts[2]),
            Term::Either(_) => Value::pick(&self.choice(), &parts[0], &parts[1]),
            Term::Apply(primitive, _) => self.primitive(primitive, &parts, format?)?,
        };
        Some(self.bind(value))
    }

    fn primitive(&mut self, primitive: &Primitive, raw: &[Value], format: Format) -> Option<Value> {
        let condition = |term| Value::new(None, term);
        raw.iter().all(|it| it.format.is_some()).then_some(())?;
        let mode = self.claim.denormals.modes().next()?;
        let read = raw.iter().map(|it| flushed(it, mode, "true")).collect_vec();
        Some(match primitive {
            Primitive::Negate => Value {
                number: raw[0].test("neg"),
                nan_is_negative: format!("(not {})", raw[0].nan_is_negative),
                ..raw[0].clone()
            },
            Primitive::Abs => Value {
                number: raw[0].test("abs"),
                nan_is_negative: "false".to_owned(),
                ..raw[0].clone()
            },
            Primitive::CopySign => raw[0].with_sign(&raw[1].is_negative()),
            Primitive::Flush => flushed(&raw[0], DenormalMode::PreserveSign, "true"),
            Primitive::Round(Method::Ieee(rounding), exact) => self.arithmetic(
                rounded(exact, &read, format, rounding_mode(*rounding))?,
                format,
                raw,
            ),
            Primitive::Canonical => Value {
                nan_is_negative: self.choice(),
                ..Value::new(Some(format), read[0].number.clone())
            },
            Primitive::Extreme(side, on_nan) => {
                self.arithmetic(extreme(*side, *on_nan, &read[0], &read[1]), format, raw)
            }
            Primitive::Compare(orders) if raw[0].format == raw[1].format => {
                condition(any(orders.iter().map(|order| stands(*order, &read[0], &read[1]))))
            }
            Primitive::Is(classes) => {
                condition(any(classes.iter().map(|class| is_of_class(&raw[0], class))))
            }
            Primitive::IsNegative => condition(raw[0].is_negative()),
            _ => return None,
        })
    }

    fn arithmetic(&mut self, number: String, format: Format, operands: &[Value]) -> Value {
        let nan_signals =
            format!("(and {} {})", self.choice(), any(operands.iter().map(Value::signals)));
        let result = Value {
            nan_is_negative: self.choice(),
            nan_signals,
            ..Value::new(Some(format), number)
        };
        match self.claim.denormals.modes().find(|&mode| mode != DenormalMode::Ieee) {
            Some(mode) => flushed(&self.bind(result), mode, &self.choice()),
            None => result,
        }
    }
}

fn allows(left: &Value, right: &Value) -> String {
    let same_nan = format!(
        "(= {} {}) (= {} {})",
        left.nan_is_negative, right.nan_is_negative, left.nan_signals, right.nan_signals
    );
    let as_nans = left
        .format
        .map_or(String::new(), |_| format!(" (=> {} (and {same_nan}))", left.test("isNaN")));
    format!(
        "(or {} (and (not {}) (= {} {}){as_nans}))",
        left.poison, right.poison, left.number, right.number
    )
}

fn flushed(x: &Value, mode: DenormalMode, chosen: &str) -> Value {
    let Some(format) = x.format.filter(|_| mode != DenormalMode::Ieee) else { return x.clone() };
    let [plus, minus] = ["+", "-"].map(|sign| format!("(_ {sign}zero {})", widths(format)));
    let zero = if mode == DenormalMode::PreserveSign {
        ite(&x.test("isNegative"), &minus, &plus)
    } else {
        plus
    };
    Value {
        number: ite(&format!("(and {chosen} {})", x.test("isSubnormal")), &zero, &x.number),
        ..x.clone()
    }
}

fn is_of_class(x: &Value, class: Classes) -> String {
    match class {
        Classes::ZERO => x.test("isZero"),
        Classes::SUBNORMAL => x.test("isSubnormal"),
        Classes::NORMAL => x.test("isNormal"),
        Classes::INFINITE => x.test("isInfinite"),
        Classes::SIGNALLING => x.signals(),
        _ => format!("(and {} (not {}))", x.test("isNaN"), x.nan_signals),
    }
}

fn stands(order: Option<Ordering>, a: &Value, b: &Value) -> String {
    let relation = match order {
        Some(Ordering::Less) => "lt",
        Some(Ordering::Equal) => "eq",
        Some(Ordering::Greater) => "gt",
        None => return any([a.test("isNaN"), b.test("isNaN")]),
    };
    format!("(fp.{relation} {} {})", a.number, b.number)
}

/// `fp.min` leaves the order of the zeros open, so it is not used.
fn extreme(side: Ordering, on_nan: OnNan, a: &Value, b: &Value) -> String {
    let sign = a.test(if side == Ordering::Less { "isNegative" } else { "isPositive" });
    let tie = format!("(and {} {sign})", stands(Some(Ordering::Equal), a, b));
    let by_nan = if on_nan == OnNan::Ignore { b.test("isNaN") } else { a.test("isNaN") };
    ite(&any([stands(Some(side), a, b), tie, by_nan]), &a.number, &b.number)
}

/// One of the theory's operations, on leaves that have the result's format.
fn rounded(exact: &Exact, leaves: &[Value], format: Format, mode: &str) -> Option<String> {
    fn plain(exact: &Exact, leaves: &[Value], format: Format) -> Option<String> {
        match exact {
            Exact::Float(leaf) => {
                (leaves[*leaf].format == Some(format)).then(|| leaves[*leaf].number.clone())
            }
            Exact::Real(value) => Some(constant(Float::from_f64(format, *value)?).number),
            Exact::Unary(Function::Neg, x) => {
                Some(format!("(fp.neg {})", plain(x, leaves, format)?))
            }
            _ => None,
        }
    }
    let call = |name: &str, mode: &str, operands: &[&Exact]| {
        let operands: Vec<_> =
            operands.iter().map(|it| plain(it, leaves, format)).collect::<Option<_>>()?;
        Some(format!("(fp.{name} {mode} {})", operands.join(" ")))
    };
    match exact {
        Exact::Float(leaf) => {
            Some(format!("((_ to_fp {}) {mode} {})", widths(format), leaves[*leaf].number))
        }
        Exact::Unary(Function::Sqrt, x) => call("sqrt", mode, &[x]),
        Exact::Unary(function, x) => {
            call("roundToIntegral", rounding_mode(function.to_integral()?), &[x])
        }
        Exact::Binary(arithmetic, pair) => match (arithmetic, &**pair) {
            (Arithmetic::Add, [Exact::Binary(Arithmetic::Mul, factors), c]) => {
                call("fma", mode, &[&factors[0], &factors[1], c])
            }
            (Arithmetic::Add, [a, b]) => call("add", mode, &[a, b]),
            (Arithmetic::Mul, [a, b]) => call("mul", mode, &[a, b]),
            (Arithmetic::Div, [a, b]) => call("div", mode, &[a, b]),
            (Arithmetic::Rem, _) => None,
        },
        _ => None,
    }
}
