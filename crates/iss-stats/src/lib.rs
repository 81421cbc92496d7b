//! A rolling window of grouped latency samples.
//!
//! Samples fill a group. A full group joins the window and the oldest group leaves. Readings cover
//! the window plus the open group, so they follow recent behaviour in a fixed amount of memory.
//! This crate reads no clock: you time the work and hand it the result.
//!
//! ```
//! use std::time::Duration;
//!
//! let sampler = iss_stats::Sampler::new(5, 20)?;
//! for millis in 1..=100 {
//!     sampler.record(Duration::from_millis(millis));
//! }
//! assert_eq!(sampler.mean(), Some(Duration::from_micros(50_500)));
//! assert_eq!(sampler.snapshot().quantile(0.99), Some(Duration::from_millis(99)));
//! # Ok::<(), iss_stats::WindowError>(())
//! ```
#![forbid(unsafe_code)]

mod error;
mod sampler;
mod snapshot;
#[doc(hidden)]
pub mod striped;
mod window;

pub use error::WindowError;
pub use sampler::Sampler;
pub use snapshot::Snapshot;
pub use window::Window;
