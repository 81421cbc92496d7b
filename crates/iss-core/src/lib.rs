//! The gate of ISS.
#![forbid(unsafe_code)]

mod verdict;

pub use verdict::Verdict;
