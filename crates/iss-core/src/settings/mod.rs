//! An instance's settings: what a user asks for ([`Config`]) and what is in force ([`Settings`]).
//!
//! Programs need only the names at the crate's root. [`Setting`], [`Value`] and [`text`] are for
//! code that reads settings from files or shows them.

mod config;
mod deserialize;
mod error;
mod in_force;
mod remarks;
mod rules;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod value;

pub use config::Config;
pub use error::ConfigError;
pub use in_force::Settings;
pub use table::Setting;
pub use value::{Policy, Value};

/// The highest threshold that can be set.
pub(crate) const MAX_THRESHOLD: usize = 1_000_000;
