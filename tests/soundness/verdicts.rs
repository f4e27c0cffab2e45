//! Rules whose verdicts are known.

use itertools::Itertools;
use satcomb::float::NszReading;
use satcomb::prove::soundness::{Effort, Prover, Report, Standing};
use satcomb::source::Sources;

const OPERATORS: &str = "
    op mul_up<T: Float>(a: T, b: T) -> T { means: round_up(a * b) }
    op dot<T: Float>(a: T, b: T, c: T, d: T) -> T { means: round(a * b + c * d) }
    op mystery<T: Float>(a: T) -> T;
    def known_positive($x);";

/// Each line of the table is a verdict and a rule. The verdict `result` stands for a rule that is
/// proved where `nsz` frees results, and refuted where it frees only operands. Words between the
/// verdict and the colon are denormal modes.
#[track_caller]
fn check(table: &str) {
    let rows = table.lines().filter_map(|line| line.trim().split_once(": ")).collect_vec();
    let declare = |(number, (head, rule)): (usize, &(&str, &str))| {
        let modes = head.split_once(' ').map_or("ieee", |(_, modes)| modes);
        format!("target amdgcn {{ denormals [{modes}] {{ rule r{number}: {rule}; }} }}")
    };
    let sources = &mut Sources::default();
    let text = format!("{OPERATORS}\n{}", rows.iter().enumerate().map(declare).join("\n"));
    let rules = super::compile(&text, sources).unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!(rules.rules.len(), rows.len());
    let mut wrong = String::new();
    for ((id, rule), (head, text)) in rules.rules.iter_enumerated().zip(rows) {
        for nsz in [NszReading::Result, NszReading::Operands] {
            let expected = match (head.split(' ').next().unwrap(), nsz) {
                ("result", NszReading::Result) => "proved",
                ("result", NszReading::Operands) => "refuted",
                (verdict, _) => verdict,
            };
            let prover = Prover { nsz: Some(nsz), effort: Effort::QUICK, ..Prover::new(&rules) };
            let standing: Standing = prover.verdict(rule).standing();
            if standing.to_string() != expected {
                let report = Report::new(&rules, &[prover.finding(id)], sources);
                wrong += &format!("{text}\n  should be {expected} with --nsz={nsz}\n{report}");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn negation_moves_through_symmetric_operations() {
    check(
        "proved: (fneg (fmul $a, $b)) <=> (fmul $a, (fneg $b))
         proved: (fneg (fmul $a, $b)) <=> (fmul (fneg $a), $b)
         proved: (fneg (fdiv $a, $b)) <=> (fdiv (fneg $a), $b)
         proved: (fneg (fdiv $a, $b)) <=> (fdiv $a, (fneg $b))
         proved: (fneg (fptrunc $a)) <=> (fptrunc (fneg $a))
         proved: (fneg (select $c, $a, $b)) <=> (select $c, (fneg $a), (fneg $b))
         proved: (fneg (minnum $a, $b)) <=> (maxnum (fneg $a), (fneg $b))
         proved: (fneg (minimum $a, $b)) <=> (maximum (fneg $a), (fneg $b))
         proved: (fneg (minimumnum $a, $b)) <=> (maximumnum (fneg $a), (fneg $b))
         proved: (fsub $a, $b) <=> (fadd $a, (fneg $b))
         proved: (fma (fneg $a), (fneg $b), $c) <=> (fma $a, $b, $c)
         proved: (fneg (floor $a)) <=> (ceil (fneg $a))
         proved: (fneg (trunc $a)) <=> (trunc (fneg $a))
         proved: (fneg (rint $a)) <=> (rint (fneg $a))
         proved: (fabs (fsub $a, $b)) <=> (fabs (fsub $b, $a))
         proved: (cos (fneg $a)) <=> (cos $a)
         refuted: (fneg (floor $a)) => (floor (fneg $a))
         refuted: (fneg (cos $a)) => (cos (fneg $a))
         refuted: (fneg (mul_up $a, $b)) => (mul_up (fneg $a), $b)",
    );
}

#[test]
fn negation_enters_a_sum_only_with_nsz() {
    check(
        "refuted: (fneg (fadd $a, $b)) => (fadd (fneg $a), (fneg $b))
         refuted: (fneg (fsub $a, $b)) => (fsub $b, $a)
         refuted: (fneg (fma $a, $b, $c)) => (fma (fneg $a), $b, (fneg $c))
         refuted: (fneg (fmad $a, $b, $c)) => (fmad (fneg $a), $b, (fneg $c))
         refuted: (fneg (fadd $a, 1.0)) => (fadd (fneg $a), -1.0)
         proved: (fneg nsz (fadd $a, $b)) => (fadd (fneg $a), (fneg $b))
         proved: (fneg nsz (fsub $a, $b)) => (fsub $b, $a)
         proved: (fneg nsz (fma $a, $b, $c)) => (fma (fneg $a), $b, (fneg $c))
         proved: (fneg nsz (fmad $a, $b, $c)) => (fmad (fneg $a), $b, (fneg $c))
         proved: (fneg nsz (fadd $a, 1.0)) => (fadd (fneg $a), -1.0)
         proved: (fdiv nsz $c, (fneg (fadd $a, $b))) => (fdiv nsz $c, (fadd (fneg $a), (fneg $b)))
         result: (fneg (fadd nsz $a, $b)) => (fadd nsz (fneg $a), (fneg $b))
         result: (fneg (fsub nsz $a, $b)) => (fsub nsz $b, $a)
         result: (fneg (fma nsz $a, $b, $c)) <=> (fma nsz $a, (fneg $b), (fneg $c))
         result: (fadd nsz (fneg $a), (fneg $b)) => (fneg (fadd nsz $a, $b))",
    );
}

#[test]
fn identities_depend_on_zeros_and_on_the_signs_of_nans() {
    check(
        "proved: (fma $a, 1.0, $c) <=> (fadd $a, $c)
         proved: (fma $a, $b, -0.0) <=> (fmul $a, $b)
         refuted: (fma $a, $b, 0.0) => (fmul $a, $b)
         proved: (fma nsz $a, $b, 0.0) => (fmul $a, $b)
         proved: (fmul $a, -1.0) => (fneg $a)
         refuted: (fneg $a) => (fmul $a, -1.0)
         proved: (fsub -0.0, $a) => (fneg $a)
         refuted: (fsub 0.0, $a) => (fneg $a)
         proved: (fsub nsz 0.0, $a) => (fneg $a)
         refuted: (fabs (fmul $a, $b)) => (fmul (fabs $a), (fabs $b))
         proved: (fmul (fabs $a), (fabs $b)) => (fabs (fmul $a, $b))
         refuted: (fma $a, $b, $c) => (fmad $a, $b, $c)
         proved: (fmuladd $a, $b, $c) => (fmad $a, $b, $c)
         refuted: (fma $a, $b, $c) => (fmuladd $a, $b, $c)
         proved: (fptrunc (fpext $a)) => $a
         refuted: (fpext (fptrunc $a)) => $a
         proved: (floor (ceil $a)) => (ceil $a)
         proved: (minnum $a, $b) => (minimumnum $a, $b)
         refuted: (minimumnum $a, $b) => (minnum $a, $b)
         proved: (minimum (minimum $a, $b), $c) <=> (minimum $a, (minimum $b, $c))
         refuted: (select (fcmp_olt $a, $b), $a, $b) => (minimum $a, $b)
         proved: (select nnan nsz (fcmp_olt nnan $a, $b), $a, $b) => (minimum $a, $b)",
    );
}

#[test]
fn flags_on_the_right_are_part_of_what_is_proved() {
    check(
        "refuted: (fneg ninf (fmul $a, $b)) => (fmul ninf $a, (fneg $b))
         refuted: (fneg nnan (minnum $a, $b)) => (maxnum nnan (fneg $a), (fneg $b))
         proved: (fneg nnan (fmul $a, $b)) => (fmul nnan $a, (fneg $b))
         refuted: (fneg nsz (fdiv $a, $b)) => (fdiv nsz $a, (fneg $b))
         refuted: (fmuladd $a, $b, $c) => (fadd (fmul $a, $b), $c) drops nnan
         unknown: (fmul $a, $b) => (fmul reassoc $a, $b)",
    );
}

#[test]
fn legacy_operations_make_a_zero_product_positive() {
    check(
        "refuted: (fneg (fmul_legacy $a, $b)) => (fmul_legacy (fneg $a), $b)
         proved: (fneg nsz (fmul_legacy $a, $b)) => (fmul_legacy (fneg $a), $b)
         proved: (fmul_legacy (fneg $a), $b) <=> (fmul_legacy $a, (fneg $b))
         proved: (fma_legacy $a, $b, -0.0) <=> (fmul_legacy $a, $b)
         proved: (fma_legacy (fneg $a), (fneg $b), $c) <=> (fma_legacy $a, $b, $c)
         refuted: (fneg (fma_legacy $a, $b, $c)) => (fma_legacy (fneg $a), $b, (fneg $c))
         proved: (fneg nsz (fma_legacy $a, $b, $c)) => (fma_legacy (fneg $a), $b, (fneg $c))
         refuted: (fma_legacy 0.0, $b, $c) => $c
         result: (fma_legacy nsz 0.0, $b, $c) => $c
         refuted: (fmul_legacy $a, $b) => (fmul $a, $b)
         proved: (fneg (fmin_legacy $a, $b)) <=> (fmax_legacy (fneg $a), (fneg $b))
         refuted: (fmin_legacy $a, $b) => (fmin_legacy $b, $a)
         refuted: (fneg (fmed3 $a, $b, $c)) => (fmed3 (fneg $a), (fneg $b), (fneg $c))",
    );
}

#[test]
fn constants_and_guards() {
    check(
        "proved: (fmul $a, 2.0) <=> (fadd $a, $a)
         proved: (fdiv $a, 4.0) <=> (fmul $a, 0.25)
         proved: (ldexp $a, 1) => (fmul $a, 2.0)
         proved: (fmul (fmul $a, 2.0), 4.0) => (fmul $a, 8.0)
         refuted: (fmul (fmul $a, 2.0), 0.5) => $a
         refuted: (fmul (fmul $a, 0.5), 2.0) => $a
         proved: (fdiv $a, fpimm:$k) => (fmul $a, {1.0 / $k}) if has_exact_inverse($k)
         refuted: (fdiv $a, fpimm:$k) => (fmul $a, {1.0 / $k})
         proved: (fmul (fneg $a), fpimm:$k) => (fmul $a, {-$k})
         proved: (fmul $a, fpimm:$k) => (fadd $a, $a) if $k == 2.0
         refuted: (fmul $a, fpimm:$k) => (fadd $a, $a) if $k in [2.0, 2.5]
         proved: (copysign $a, fpimm:$k) => (fabs $a) if is_negative(-$k)
         proved: (copysign $a, fpimm:$k) => (fabs $a) if !is_negative($k)
         refuted: (copysign $a, fpimm:$k) => (fabs $a) if $k >= 0.0
         refuted: (fneg (fadd $a, $b):$s) => (fadd (fneg $a), (fneg $b)) if one_use($s)
         refuted: (fneg $a) => $a if lanes($a) == 5 && bits($a) == 64
         unknown: (fabs $a) => $a if known_positive($a)",
    );
}

#[test]
fn denormal_modes() {
    check(
        "proved preserve_sign: (fneg (fmul $a, $b)) <=> (fmul $a, (fneg $b))
         refuted positive_zero: (fneg (fmul $a, $b)) => (fmul $a, (fneg $b))
         refuted ieee, preserve_sign: (fmul $a, 1.0) => $a
         proved preserve_sign: (fadd (fmul $a, $b), $c) => (fmad_ftz $a, $b, $c)
         refuted: (fadd (fmul $a, $b), $c) => (fmad_ftz $a, $b, $c)
         proved ieee, preserve_sign: (fmad $a, $b, $c) => (fmad_ftz $a, $b, $c) if flushes_denormals($a)",
    );
}

#[test]
fn a_licence_needs_its_flag_on_every_instruction() {
    check(
        "licensed: (fadd contract (fmul contract $a, $b), $c) => (fma $a, $b, $c)
         licensed: (fsub contract $c, (fmul contract $a, $b)) => (fma (fneg $a), $b, $c)
         licensed: (fadd contract (fmul contract $a, $b), (fmul contract $c, $d)) => (dot $a, $b, $c, $d)
         refuted: (fadd contract (fmul $a, $b), $c) => (fma $a, $b, $c)
         refuted: (fadd (fmul contract $a, $b), $c) => (fma $a, $b, $c)
         refuted: (fneg (fadd contract (fmul contract $a, $b), $c)) => (fma (fneg $a), $b, (fneg $c))
         licensed: (fadd reassoc (fadd reassoc $a, $b), $c) => (fadd $a, (fadd $b, $c))
         refuted: (fadd contract (fadd contract $a, $b), $c) => (fadd $a, (fadd $b, $c))
         refuted: (fadd reassoc (fadd $a, $b), $c) => (fadd $a, (fadd $b, $c))
         refuted: (fadd reassoc (fadd reassoc $a, $b), $c) => (fadd $a, (fsub $b, $c))
         licensed: (fmul reassoc (fmul reassoc $x, fpimm:$a), fpimm:$b) => (fmul $x, {$a * $b})
         licensed: (fdiv arcp $a, $b) => (fmul $a, (fdiv 1.0, $b))
         licensed: (fdiv arcp $a, (fdiv arcp $b, $c)) => (fmul $a, (fdiv $c, $b))
         refuted: (fmul arcp (fmul arcp $a, $b), $c) => (fmul $a, (fmul $b, $c))
         refuted: (fsub reassoc $a, $a) => 0.0
         refuted: (fneg reassoc (fadd reassoc $a, $b)) => (fadd (fneg $a), (fneg $b))
         licensed: (fdiv afn 1.0, $a) => (rcp $a)
         unknown: (fdiv 1.0, $a) => (rcp $a)",
    );
}

#[test]
fn other_users_get_only_the_freedom_of_their_own_instruction() {
    let new = "(fma $a, (fneg $b), (fneg $c))";
    check(&format!(
        "refuted: (fneg nsz (fma $a, $b, $c):$m) => {new}, $m => (fneg {new})
         result: (fneg (fma nsz $a, $b, $c):$m) => {new}, $m => (fneg {new}) drops nsz
         proved: (fneg (fmul $a, $b):$m) => (fmul $a, (fneg $b)), $m => (fneg (fmul $a, (fneg $b))) drops nsz"
    ));
}

#[test]
fn lanes_integers_and_assumptions() {
    check(
        "proved: (extractelement (insertelement $v, $x, $i), $i) => $x
         refuted: (extractelement (insertelement $v, $x, $i), $j) => $x
         proved: (fneg (shufflevector $a, $b, $m)) <=> (shufflevector (fneg $a), (fneg $b), $m)
         refuted: (fneg (shufflevector $a, $b, $m)) => (shufflevector (fneg $a), $b, $m)
         proved: (mul (add $x, imm:$a), imm:$b) => (add (mul $x, $b), {$a * $b}) drops nuw nsw
         refuted: (mul (add $x, imm:$a), imm:$b) => (add (mul $x, $b), {$a * $b})
         proved: (xor (and $a, $b), (or $a, $b)) => (xor $a, $b)
         refuted: (lshr (shl i32:$x, 1), 1) => $x
         assumed: (mystery (mystery $a)) => $a
         assumed: (fneg $a) => $a assumed \"it is only a test\"",
    );
}
