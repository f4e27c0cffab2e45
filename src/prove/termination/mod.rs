//! Whether a greedy combiner stops, in whatever order it tries the rules.
