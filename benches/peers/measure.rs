//! Wall time and peak memory of a process.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

const LEAST_ROUNDS: usize = 5;
const LEAST_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub time: Duration,
    memory: Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

/// The median run of each command. They take turns, so that a busy machine slows all alike.
pub fn medians<const N: usize>(commands: [Vec<&str>; N], input: &Path) -> [Sample; N] {
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        rounds.push(commands.each_ref().map(|command| sample(command, input)));
    }
    std::array::from_fn(|command| {
        let mut samples: Vec<_> = rounds.iter().map(|round| round[command]).collect();
        *samples.select_nth_unstable(rounds.len() / 2).1
    })
}

fn sample(words: &[&str], input: &Path) -> Sample {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).arg(input).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    let outcome = command.spawn().and_then(|mut child| child.wait4());
    let time = start.elapsed();
    let outcome = outcome.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let found_something = words[1] == "validate" && outcome.status.code() == Some(1);
    assert!(outcome.status.success() || found_something, "{command:?}: {}", outcome.status);
    Sample { time, memory: Bytes(outcome.rusage.maxrss) }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} ms, {}", self.time.as_secs_f64() * 1e3, self.memory)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..1_000_000 => write!(f, "{:.1} kB", bytes as f64 / 1e3),
            bytes => write!(f, "{:.1} MB", bytes as f64 / 1e6),
        }
    }
}
