//! The gate of ISS.
#![forbid(unsafe_code)]

pub mod settings;
mod verdict;

pub use settings::{Config, ConfigError, Policy, Settings};
pub use verdict::Verdict;
