//! Suites and plain-English scenarios.
