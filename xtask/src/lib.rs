//! Runs every Rust block of README.md and docs/ as a doctest: `cargo test -p xtask --doc`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
