//! Benchmarks for ISS. [`scenarios`] lists them; the public modules are what they share.

pub mod cli;
pub mod control;
pub mod flags;
pub mod heap;
pub mod plot;
pub mod progress;
pub mod random;
pub mod report;
pub mod scenarios;
pub mod storm;
pub mod summary;
pub mod threads;

mod burst;
#[cfg(feature = "durable")]
mod durable;
mod estimates;
mod interfaces;
#[cfg(feature = "overhead")]
mod overhead;
mod overload;
mod stress;
mod work;
