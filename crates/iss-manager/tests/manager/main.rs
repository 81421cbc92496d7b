//! The manager as its users meet it.

mod cases;
#[cfg(feature = "control")]
mod control;
mod ending;
mod flow_server;
mod formats;
#[cfg(feature = "tower")]
mod gate_layer;
mod groups;
mod layers;
#[cfg(feature = "metrics")]
mod metrics;
mod names;
mod operating;
#[cfg(feature = "control")]
mod page;
mod reload;
mod support;
