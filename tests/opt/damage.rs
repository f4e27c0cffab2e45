//! Dumps as editors save them, and as accidents leave them.

use pretty_assertions::assert_eq;

use super::opt;

macro_rules! samples {
    ($($name:literal),*) => { [$(($name, include_str!($name))),*] };
}

const SAMPLES: [(&str, &str); 10] = samples![
    "syntax.ll",
    "attributes.ll",
    "debug.ll",
    "newer.ll",
    "old.ll",
    "phi.ll",
    "targets.ll",
    "generic.mir",
    "constants.dag",
    "fragment.dag"
];

#[test]
fn line_ends_and_marks_are_kept_and_change_no_result() {
    for (name, text) in SAMPLES {
        let clean = opt(name, text).unwrap();
        assert_ne!(clean, text, "{name}");
        let crlf = |text: &str| text.replace('\n', "\r\n");
        assert_eq!(opt(name, &crlf(text)).unwrap(), crlf(&clean));
        assert_eq!(opt(name, &format!("\u{feff}{text}")).unwrap(), format!("\u{feff}{clean}"));
        assert_eq!(opt(name, text.trim_end()).unwrap().trim_end(), clean.trim_end());
    }
}

#[test]
fn spacing_changes_no_result() {
    let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (name, text) in SAMPLES {
        let clean = words(opt(name, text).unwrap());
        let flush_left: String = text.lines().flat_map(|line| [line.trim_start(), "\n"]).collect();
        for variant in [text.replace("  ", "\t"), text.replace('\n', " \n\n"), flush_left] {
            assert_eq!(words(opt(name, &variant).unwrap()), clean, "{name}");
        }
    }
}

/// Deletes, repeats or replaces a few pieces of `text`, which end at blanks or at line ends.
fn mutate(text: &str, random: &mut fastrand::Rng) -> String {
    const STRANGERS: [&str; 12] =
        ["\"", "(", "}", "<", "%", ",", "é", "\n", "4294967295", "0x", "!", ":"];
    let separators: &[char] =
        if random.bool() { &['\n'] } else { &[' ', '\n', ',', '(', '<', '%'] };
    let mut pieces: Vec<&str> = text.split_inclusive(separators).collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..pieces.len()), random.usize(..pieces.len()));
        match random.u8(..10) {
            0 => pieces.truncate(at + 1),
            1 | 2 => pieces[at] = "",
            3 | 4 => pieces.insert(at, pieces[other]),
            5 | 6 => pieces.swap(at, other),
            7 => pieces[at] = pieces[other],
            _ => pieces.insert(at, STRANGERS[random.usize(..STRANGERS.len())]),
        }
    }
    pieces.concat()
}

/// `SATCOMB_FUZZ_ROUNDS=1000000 cargo test --release --test opt mutated` runs it for longer.
#[test]
fn mutated_dumps_get_output_or_a_located_error() {
    let rounds = std::env::var("SATCOMB_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let mut read = 0;
    for seed in 0..rounds {
        let (name, text) = SAMPLES[seed % SAMPLES.len()];
        let text = mutate(text, &mut fastrand::Rng::with_seed(seed as u64));
        match std::panic::catch_unwind(|| opt(name, &text)) {
            Ok(Ok(_)) => read += 1,
            Ok(Err(message)) => assert!(message.starts_with(&format!("{name}:")), "{message}"),
            Err(_) => panic!("seed {seed} panics on:\n{text}"),
        }
    }
    assert!((rounds / 10..rounds).contains(&read), "{read} of {rounds} were read");
}

#[test]
fn long_runs_and_deep_nesting_need_no_stack() {
    let many = |piece: &str| piece.repeat(100_000);
    let body = [
        many("; comment\n"),
        format!("store {}i8{} zeroinitializer, ptr null\n", many("[1 x "), many("]")),
        format!("%k = fneg float {}1.0{}\n", many("fneg (float "), many(")")),
    ];
    let text = format!("define float @f() {{\n{}ret float %k\n}}\n", body.concat());
    assert!(opt("deep.ll", &text).unwrap() == text);
}

#[test]
fn a_long_chain_needs_no_stack() {
    const LENGTH: usize = 10_000;
    let link =
        |i: usize| format!("%n{i} = fneg float %v{i}\n%v{} = fmul float %n{i}, 3.0\n", i + 1);
    let body: String = (0..LENGTH).map(link).collect();
    let text = format!("define float @f(float %v0) {{\n{body}ret float %v{LENGTH}\n}}\n");
    std::sync::LazyLock::force(&super::LIBRARY);
    // Too small for a frame for each instruction.
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let output = thread.spawn(move || opt("chain.ll", &text)).unwrap().join().unwrap().unwrap();
    assert_eq!((output.matches("fmul").count(), output.matches("fneg").count()), (LENGTH, 0));
}
