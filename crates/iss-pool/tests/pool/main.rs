//! Working groups and their parts, as a user sees them.
#![cfg(not(iss_model))]

mod accepters;
mod broadcast;
mod elasticity;
mod executors;
mod monitor;
mod ordered;
mod queue;
#[cfg(feature = "rayon")]
mod rayon_pool;
mod reconfigure;
mod repeating;
mod support;
#[cfg(target_os = "linux")]
mod system;
mod thread_settings;
mod timed;
