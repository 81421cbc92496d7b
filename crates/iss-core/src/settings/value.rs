//! The kinds of value that a setting can have.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

/// How an instance chooses its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// Keeps the mean execution time between a minimum and a maximum.
    Band,
    /// Finds the smallest threshold that gives full throughput, and follows it.
    Auto,
    /// Leaves the threshold where it starts.
    Fixed,
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Policy::Band => "band",
            Policy::Auto => "auto",
            Policy::Fixed => "fixed",
        })
    }
}

/// The value of one setting. It prints as a file would spell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// A whole number.
    Count(usize),
    /// A duration.
    Time(Duration),
    /// A policy.
    Policy(Policy),
    /// True or false.
    Flag(bool),
}

impl Value {
    /// Counts and times on one scale, to compare two values of one kind.
    pub(super) fn magnitude(self) -> u128 {
        match self {
            Value::Count(count) => count as u128,
            Value::Time(time) => time.as_nanos(),
            Value::Policy(_) | Value::Flag(_) => 0,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Count(count) => count.fmt(f),
            Value::Time(Duration::MAX) => f.pad("never"),
            Value::Time(time) => f.pad(&humantime::format_duration(time).to_string()),
            Value::Policy(policy) => policy.fmt(f),
            Value::Flag(flag) => flag.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Count(count) => count.serialize(serializer),
            Value::Flag(flag) => flag.serialize(serializer),
            Value::Time(_) | Value::Policy(_) => serializer.collect_str(self),
        }
    }
}
