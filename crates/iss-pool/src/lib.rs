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
//!
//! | To | Use |
//! |---|---|
//! | run a job later, or again and again | [`WorkingGroup::submit_after`], [`WorkingGroup::repeat`] |
//! | keep the jobs of one key in order | [`Ordered`] |
//! | run one job per target and gather the outcomes | [`WorkingGroup::broadcast`] |
//! | feed a group or an instance from a listener or a channel | [`Accepter`] |
//! | hear of slow jobs and stalled queues | [`Monitor`] |
//! | run an instance on a rayon pool | `RayonExecutor`, with the `rayon` feature |
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod accepter;
mod broadcast;
mod builder;
mod errand;
mod error;
mod group;
mod monitor;
mod ordered;
mod parcel;
mod priority;
#[cfg(feature = "rayon")]
mod rayon_executor;
mod reconfigure;
mod repeating;
mod setup;
mod sync;
mod threads;
mod timed;

pub use accepter::{Accepter, AccepterBuilder, Destination};
pub use broadcast::TargetError;
pub use builder::{GroupBuilder, GroupSettings};
pub use error::{GroupError, MonitorError};
pub use group::{GroupStatus, WorkingGroup};
pub use iss_core::{
    Event, Events, JobError, Outcome, Refusal, Rejected, Request, RequestState, ShutdownReport,
};
pub use monitor::{Monitor, Watch};
pub use ordered::Ordered;
pub use priority::ThreadPriority;
#[cfg(feature = "rayon")]
pub use rayon_executor::RayonExecutor;
pub use repeating::Repeating;
