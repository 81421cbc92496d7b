//! Elastic working groups: threads that grow in number before any job waits, and shrink when idle.
//!
//! ```
//! use std::time::Duration;
//! use iss_pool::WorkingGroup;
//!
//! let group = WorkingGroup::builder("notify").min_threads(1).max_threads(8).build()?;
//! group.spawn(|| println!("sent"))?;
//! assert_eq!(group.submit(|| 6 * 7)?.wait()?, 42);
//! group.shutdown(Duration::from_secs(5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod builder;
mod error;
mod group;
mod monitor;
mod priority;
mod setup;
mod sync;
mod threads;

pub use builder::GroupBuilder;
pub use error::{GroupError, MonitorError};
pub use group::{GroupStatus, WorkingGroup};
pub use iss_core::{
    Event, Events, JobError, Outcome, Refusal, Rejected, Request, RequestState, ShutdownReport,
};
pub use monitor::{Monitor, Watch};
pub use priority::ThreadPriority;
