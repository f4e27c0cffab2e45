//! Passes over machine instructions in order: validation, repair, sinking and pairing.
