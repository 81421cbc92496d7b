//! The one list of settings. Setters, parsing, layering and suggestions all follow from it.

use std::time::Duration;

use super::{Config, ConfigError, Policy, Value, text};

macro_rules! settings {
    ($($(#[$doc:meta])* $variant:ident, $key:ident, $properties_key:literal, $kind:ident($type:ty);)*) => {
        /// Names one setting.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Setting {
            $($(#[$doc])* $variant,)*
        }

        impl Setting {
            /// Every setting.
            pub const ALL: &[Setting] = &[$(Setting::$variant),*];

            /// Its name in TOML, which is also that of its setter.
            pub fn key(self) -> &'static str {
                match self {
                    $(Setting::$variant => stringify!($key),)*
                }
            }

            /// Its name in a `.properties` file, after the instance's name and a dot.
            pub fn properties_key(self) -> &'static str {
                match self {
                    $(Setting::$variant => $properties_key,)*
                }
            }

            pub(super) fn parse(self, written: &str) -> Result<Value, ConfigError> {
                match self {
                    $(Setting::$variant => text::parse::<$type>(self.key(), written).map(Value::$kind),)*
                }
            }
        }

        impl Config {
            $(
                $(#[$doc])*
                pub fn $key(self, value: $type) -> Self {
                    self.with(Setting::$variant, Value::$kind(value))
                }
            )*
        }
    };
}

settings! {
    /// How many full groups of samples the window holds. Default: 5.
    NumberOfGroups, number_of_groups, "stats.numberOfGroups", Count(usize);
    /// How many samples fill a group. The band policy decides once per group. Default: 20.
    ElementsPerGroup, elements_per_group, "stats.elementsPerGroup", Count(usize);
    /// The threshold to start with; 0 means `always_queue` with a fixed 1. Default: 20.
    AsynchronicityThreshold, asynchronicity_threshold, "iss.asynchronicityThreshold", Count(usize);
    /// The lowest threshold that the policy may choose; 0 means 1. Default: 3, or 1 under auto.
    MinimumThreshold, minimum_threshold, "iss.minimumThreshold", Count(usize);
    /// The highest threshold that the policy may choose; 0 means `always_queue` with a fixed 1.
    /// Default: 50, or 512 under auto.
    MaximumThreshold, maximum_threshold, "iss.maximumThreshold", Count(usize);
    /// The mean execution time below which the band policy raises the threshold. Default: 500 ms.
    MinimumExecutionTime, minimum_execution_time, "iss.minimumExecutionTime", Time(Duration);
    /// The mean execution time above which the threshold is lowered. Default: 5 s, or none under auto.
    MaximumExecutionTime, maximum_execution_time, "iss.maximumExecutionTime", Time(Duration);
    /// The most jobs that run on workers at once. Default: the maximum threshold.
    MaximumActiveWorkers, maximum_active_workers, "iss.maximumActiveWorkers", Count(usize);
    /// How the threshold is chosen. Default: band.
    Policy, policy, "iss.policy", Policy(Policy);
    /// Whether `execute` behaves as `submit`, never running a job on its caller. Default: false.
    AlwaysQueue, always_queue, "iss.alwaysQueue", Flag(bool);
    /// The most jobs that may wait; 0 refuses whatever cannot start at once. Default: 100,000.
    QueueCapacity, queue_capacity, "iss.queueCapacity", Count(usize);
    /// The longest that a job may wait. One that is estimated to wait longer is refused at once, and
    /// one that does wait longer expires. `Duration::MAX` also turns off the limit that is learnt
    /// from callers who hang up. Default: only the learnt limit.
    MaximumWait, maximum_wait, "iss.maximumWait", Time(Duration);
    /// How many jobs end between two Info lines; 0 turns them off. Default: 100, at most one a second.
    LogEvery, log_every, "iss.logEvery", Count(usize);
}

impl Setting {
    /// Finds the setting that `spelling` (such as [`Setting::key`]) spells as `written`.
    ///
    /// The error suggests the nearest one.
    pub fn find<S: AsRef<str>>(
        written: &str,
        spelling: impl Fn(Setting) -> S,
    ) -> Result<Setting, ConfigError> {
        let known = Setting::ALL.iter().copied();
        (known.clone().find(|&setting| spelling(setting).as_ref() == written))
            .ok_or_else(|| ConfigError::unknown_key(written, known.map(&spelling)))
    }
}
