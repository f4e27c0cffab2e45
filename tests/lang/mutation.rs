//! Damaged rules and expressions get errors, and never a panic or a hang.
//!
//! `SATCOMB_MUTANTS=1000000 cargo test --release --test lang mutation` runs it for longer.

use pretty_assertions::assert_eq;
use satcomb::lang::syntax::{self, Token};
use satcomb::lang::{Expression, NoFiles, Program, library};
use satcomb::source::Sources;

const ODDITIES: [&str; 16] = [
    "\r\n",
    "\n",
    "\u{feff}",
    "é",
    "\0",
    "\"",
    "/*",
    "// note\n",
    "#",
    "0",
    "-9223372036854775808",
    "1e999",
    "v0f32",
    "i65535",
    "[]",
    "...",
];

fn mutants(usual: usize) -> usize {
    std::env::var("SATCOMB_MUTANTS").map_or(usual, |count| count.parse().unwrap())
}

/// Most changes swap a token for another of its kind, so that the text gets past the parser.
fn mutate(text: &str, random: &mut fastrand::Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..4) {
        let tokens: Vec<_> = syntax::tokens(&text).collect();
        let Some((kind, at)) = random.choice(&tokens).cloned() else { break };
        let any = &text[random.choice(&tokens).unwrap().1.clone()];
        let alike: Vec<_> = tokens.iter().filter(|(other, _)| *other == kind).collect();
        let (at, new) = match random.u8(..12) {
            0 => (at, ""),
            1 => (at.start..at.start, any),
            2 => (at, random.choice(ODDITIES).unwrap()),
            3 => (at.end..at.end, random.choice(ODDITIES).unwrap()),
            4 if random.bool() => (at.start..text.len(), ""),
            _ => (at, &text[random.choice(alike).unwrap().1.clone()]),
        };
        let new = new.to_owned();
        text.replace_range(at, &new);
    }
    text
}

fn words(text: &str) -> Vec<&str> {
    let word = |(token, bytes)| {
        if token == Token::Comment { str::trim_end(&text[bytes]) } else { &text[bytes] }
    };
    syntax::tokens(text).map(word).collect()
}

fn exercise(text: &str) {
    let mut sources = Sources::default();
    let file = sources.add("mutant.rules", text.to_owned());
    match Program::new(&mut sources, &mut NoFiles).add_file(file).compile() {
        Ok(rules) => {
            let report = satcomb::driver::check(&rules, |span| span.file == file);
            crate::rendered(&report.diagnostics, &sources);
        }
        Err(problems) => assert!(crate::rendered(&problems, &sources).contains(": error: ")),
    }
    if let Ok(formatted) = syntax::format(file, text) {
        assert_eq!(words(&formatted), words(text));
        assert_eq!(syntax::format(file, &formatted).unwrap(), formatted);
    }
}

/// Runs `test`, and shows the text if it panics.
fn on(text: &str, test: impl FnOnce(&str)) {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(text)));
    assert!(outcome.is_ok(), "on this text:\n{text}");
}

#[test]
fn rules() {
    let small = library::paths().filter_map(library::text).filter(|text| text.len() < 6000);
    let seeds: Vec<_> = crate::manual::examples()
        .chain(small)
        .chain([include_str!("../fmt/messy.rules")])
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..mutants(100) {
        on(&mutate(random.choice(&seeds).unwrap(), &mut random), exercise);
    }
}

#[test]
fn expressions() {
    let seeds = [
        "%m = (fma nsz %a:f16, -0.0, 0x1p-3); %n = (fneg %m), (phi %m, inf, %n) %b:f64",
        "(select (icmp_slt %i:i8, @size), (fpext:v2f64 <1.0, poison>), (sitofp (add nsw %j:v2i32, 255)))",
        "%0 = (extractelement (shufflevector %v:v4f32, undef, <0, 3>), 1) %1 = (ldexp %0, %k) %r = %0 true:i1",
    ];
    let (rules, mut random) = (crate::rules(""), fastrand::Rng::with_seed(2));
    for _ in 0..mutants(3000) {
        on(&mutate(random.choice(seeds).unwrap(), &mut random), |text| {
            let mut sources = Sources::default();
            let file = sources.add("-e", text.to_owned());
            match Expression::parse(file, text, &rules) {
                Ok(parsed) => {
                    let printed = parsed.to_text(&rules);
                    let again = Expression::parse(file, &printed, &rules).expect(&printed);
                    assert!(again.is_same(&parsed, &rules), "{printed}");
                }
                Err(problems) => {
                    assert!(crate::rendered(&problems, &sources).contains(": error: "))
                }
            }
        });
    }
}
