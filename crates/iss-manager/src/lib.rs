//! All of ISS in one dependency: named instances and working groups, with settings from code,
//! files and the environment. The names of `iss-core`, `iss-pool` and `iss-stats` are here too.
//!
//! ```
//! use std::time::Duration;
//! use iss_manager::{Config, Execution, Manager};
//!
//! let manager = Manager::new(); // or Manager::from_file("iss.toml")?
//! let reports = manager.get_with("reports", Config::auto())?;
//! let answer = match reports.execute(|| 6 * 7)? {
//!     Execution::Finished(outcome) => outcome?,
//!     Execution::Queued(request) => request.wait()?,
//! };
//! assert_eq!(answer, 42);
//! manager.shutdown(Duration::from_secs(5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `control` | `ControlListener`: status, metrics, a live page and control over HTTP |
//! | `metrics` | `Manager::record_metrics`, for the `metrics` crate's recorders |
//! | `rayon` | an executor on a rayon pool, for CPU-bound jobs |
//! | `tower` | `GateLayer`, which gates any tower service |
//! | `tracing` | a queued job runs in its submitter's span |
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "control")]
mod control;
mod document;
mod entry;
mod error;
mod explain;
#[cfg(feature = "tower")]
mod gate_layer;
mod global;
mod group_config;
mod layers;
mod manager;
#[cfg(any(feature = "control", feature = "metrics"))]
mod metrics;
mod name;

pub use iss_core::*;
pub use iss_pool::*;
pub use iss_stats::*;

#[cfg(feature = "control")]
pub use control::{ControlError, ControlListener};
pub use error::ManagerError;
pub use explain::{Explained, Origin};
#[cfg(feature = "tower")]
pub use gate_layer::{GateLayer, Gated};
pub use global::{get, get_with, global, init, shutdown};
pub use manager::{Change, Manager, ManagerBuilder, ManagerStatus};
