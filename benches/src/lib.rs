//! Benchmarks for ISS. [`scenarios`] lists them; the public modules are what they share.

pub mod cli;
pub mod flags;
pub mod plot;
pub mod progress;
pub mod random;
pub mod report;
pub mod scenarios;
pub mod summary;
