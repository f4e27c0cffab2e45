#!/usr/bin/env python3
"""Runs the f32 and f64 queries that satcomb exports through Bitwuzla, and compares.

usage: benches/bitwuzla.py [--seconds 20] [--every N] [RULES...]

It needs `pip install bitwuzla` and `cargo build --release`. Queries with the same text run once.
satcomb's time is that of proving all the rules, at every type. A query that runs out of time counts
as its limit, so the ratio is a lower bound. The exit status is 1 if the two ever disagree.
"""

import argparse
import collections
import pathlib
import re
import resource
import subprocess
import sys
import tempfile

SATCOMB = pathlib.Path(__file__).parent.parent / "target/release/satcomb"

SOLVE = """
import bitwuzla, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[2]),) * 2)
bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options()).parse(sys.argv[1])
"""


def timed(command):
    """Runs a command, and gives its outcome and the seconds of CPU that it took."""
    used = lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = used()
    # Away from this folder, where `import bitwuzla` would find this script.
    outcome = subprocess.run(command, capture_output=True, text=True, cwd=tempfile.gettempdir())
    return outcome, used() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=20, help="the limit for one query")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth query")
    parser.add_argument("rules", nargs="*", type=lambda path: pathlib.Path(path).resolve())
    args = parser.parse_args()

    prove = [SATCOMB.resolve(), "prove", "--only=soundness", *args.rules]
    _, ours = timed(prove)
    counts, theirs = collections.Counter(), 0.0
    with tempfile.TemporaryDirectory() as folder:
        timed([*prove, "--emit-smtlib", folder])
        files = sorted(pathlib.Path(folder).iterdir())
        queries = {it.read_text(): it for it in files if not re.search(r"\.b?f16\.", it.name)}
        for text, path in list(queries.items())[:: args.every]:
            expected = re.search(r":status (\w+)", text)[1]
            path.write_text(text.split("\n", 1)[1])
            outcome, seconds = timed([sys.executable, "-c", SOLVE, path, str(args.seconds)])
            answer = "timeout" if outcome.returncode < 0 else outcome.stdout.strip() or "error"
            decided = {answer, expected} <= {"sat", "unsat"}
            counts[("agree" if answer == expected else "DISAGREE") if decided else answer] += 1
            theirs += seconds
            print(f"{path.stem:60} {expected:8} {answer:8} {seconds:6.2f} s", flush=True)

    print(f"{counts.total()} of {len(queries)} distinct queries: {dict(counts)}")
    print(f"Bitwuzla {theirs:.1f} s, satcomb {ours:.2f} s: {theirs / ours:.0f}x")
    return bool(counts["DISAGREE"] or counts["error"] or not counts)


if __name__ == "__main__":
    sys.exit(main())
