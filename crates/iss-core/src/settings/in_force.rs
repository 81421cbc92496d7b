//! Checked settings, with every default filled in.

use std::time::Duration;

use serde::{Serialize, Serializer};

use super::remarks::Remarks;
use super::{Config, Policy, Setting, Value};

/// The settings in force, from [`Config::resolve`].
///
/// Always `1 <= minimum_threshold <= asynchronicity_threshold <= maximum_threshold`. It serializes
/// with the keys and spellings of a TOML file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    number_of_groups: usize,
    elements_per_group: usize,
    asynchronicity_threshold: usize,
    minimum_threshold: usize,
    maximum_threshold: usize,
    minimum_execution_time: Duration,
    maximum_execution_time: Option<Duration>,
    maximum_active_workers: usize,
    policy: Policy,
    always_queue: bool,
    queue_capacity: usize,
    maximum_wait: Option<Duration>,
    log_every: Option<usize>,
    pub(crate) remarks: Remarks,
}

fn defaults(policy: Policy) -> Config {
    let shared = Config::default()
        .number_of_groups(5)
        .elements_per_group(20)
        .asynchronicity_threshold(20)
        .minimum_execution_time(Duration::from_millis(500))
        .queue_capacity(100_000);
    match policy {
        Policy::Auto => shared.minimum_threshold(1).maximum_threshold(512),
        Policy::Band | Policy::Fixed => shared
            .minimum_threshold(3)
            .maximum_threshold(50)
            .maximum_execution_time(Duration::from_secs(5)),
    }
}

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {
        $(
            $(#[$doc])*
            #[inline]
            pub fn $name(&self) -> $type {
                self.$name
            }
        )*
    };
}

impl Settings {
    pub(super) fn from_checked(config: &Config) -> Settings {
        let policy = config.policy_in_force();
        let zero_threshold = config.zero_threshold().is_some();
        let full = config.or(&defaults(policy));
        let count = |setting| full.count(setting).unwrap_or_default();
        let threshold = |setting| if zero_threshold { 1 } else { count(setting).max(1) };
        let time = |setting| match full.get(setting) {
            Some(Value::Time(time)) => Some(time),
            _ => None,
        };
        let maximum_threshold = threshold(Setting::MaximumThreshold);
        Settings {
            number_of_groups: count(Setting::NumberOfGroups),
            elements_per_group: count(Setting::ElementsPerGroup),
            asynchronicity_threshold: threshold(Setting::AsynchronicityThreshold),
            minimum_threshold: threshold(Setting::MinimumThreshold),
            maximum_threshold,
            minimum_execution_time: time(Setting::MinimumExecutionTime).unwrap_or_default(),
            maximum_execution_time: time(Setting::MaximumExecutionTime),
            maximum_active_workers: full
                .count(Setting::MaximumActiveWorkers)
                .unwrap_or(maximum_threshold),
            policy,
            always_queue: zero_threshold
                || full.get(Setting::AlwaysQueue) == Some(Value::Flag(true)),
            queue_capacity: count(Setting::QueueCapacity),
            maximum_wait: time(Setting::MaximumWait),
            log_every: full.count(Setting::LogEvery),
            remarks: Remarks::on(config),
        }
    }

    getters! {
        /// How many full groups of samples the window holds.
        number_of_groups: usize;
        /// How many samples fill a group.
        elements_per_group: usize;
        /// The threshold that the instance starts with.
        asynchronicity_threshold: usize;
        /// The lowest threshold that the policy may choose.
        minimum_threshold: usize;
        /// The highest threshold that the policy may choose.
        maximum_threshold: usize;
        /// The mean execution time below which the band policy raises the threshold.
        minimum_execution_time: Duration;
        /// The mean execution time above which the threshold is lowered; `None` only under auto.
        maximum_execution_time: Option<Duration>;
        /// The most jobs that run on workers at once.
        maximum_active_workers: usize;
        /// How the threshold is chosen.
        policy: Policy;
        /// Whether `execute` behaves as `submit`.
        always_queue: bool;
        /// The most jobs that may wait.
        queue_capacity: usize;
        /// The longest that a job may wait. `None` leaves only the learnt limit, and
        /// `Duration::MAX` no limit at all.
        maximum_wait: Option<Duration>;
        /// How many jobs end between two Info lines. `None` means 100, and at most one line a second.
        log_every: Option<usize>;
    }

    /// The value of `setting`, or `None` where its getter gives `None`.
    pub fn get(&self, setting: Setting) -> Option<Value> {
        Some(match setting {
            Setting::NumberOfGroups => Value::Count(self.number_of_groups),
            Setting::ElementsPerGroup => Value::Count(self.elements_per_group),
            Setting::AsynchronicityThreshold => Value::Count(self.asynchronicity_threshold),
            Setting::MinimumThreshold => Value::Count(self.minimum_threshold),
            Setting::MaximumThreshold => Value::Count(self.maximum_threshold),
            Setting::MinimumExecutionTime => Value::Time(self.minimum_execution_time),
            Setting::MaximumExecutionTime => Value::Time(self.maximum_execution_time?),
            Setting::MaximumActiveWorkers => Value::Count(self.maximum_active_workers),
            Setting::Policy => Value::Policy(self.policy),
            Setting::AlwaysQueue => Value::Flag(self.always_queue),
            Setting::QueueCapacity => Value::Count(self.queue_capacity),
            Setting::MaximumWait => Value::Time(self.maximum_wait?),
            Setting::LogEvery => Value::Count(self.log_every?),
        })
    }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = |&setting: &Setting| Some((setting.key(), self.get(setting)?));
        serializer.collect_map(Setting::ALL.iter().filter_map(entry))
    }
}
