//! What an instance says about settings that were asked for and have no effect.

use super::{Config, Policy, Setting};

/// How settings were asked for, as opposed to what they are.
#[derive(Clone, Debug)]
pub(crate) struct Remarks {
    zero_threshold: bool,
    /// Set, but not read by the policy.
    unused: Vec<Setting>,
}

impl Remarks {
    pub(super) fn on(config: &Config) -> Self {
        let zero_threshold = config.zero_threshold().is_some();
        let unread: &[Setting] = match config.policy_in_force() {
            // Its own line covers these.
            _ if zero_threshold => &[],
            Policy::Band => &[],
            Policy::Auto => &[Setting::MinimumExecutionTime],
            Policy::Fixed => &[Setting::MinimumExecutionTime, Setting::MaximumExecutionTime],
        };
        let unused = unread.iter().copied().filter(|&setting| config.get(setting).is_some());
        Remarks { zero_threshold, unused: unused.collect() }
    }

    /// A controller of the user's own may read any setting.
    pub(crate) fn allow_any_setting(&mut self) {
        self.unused.clear();
    }

    pub(crate) fn differ_from(&self, other: &Self) -> bool {
        self.zero_threshold != other.zero_threshold || self.unused != other.unused
    }

    pub(crate) fn log(&self, name: &str) {
        if self.zero_threshold {
            log::info!(
                "{name}: a threshold of 0 means always_queue with a fixed threshold of 1, \
                 and overrides the policy, the other thresholds and the execution times"
            );
        }
        for setting in &self.unused {
            log::warn!("{name}: `{}` is set, but its policy does not use it", setting.key());
        }
    }
}

/// The same values are equal settings, however they were asked for.
impl PartialEq for Remarks {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Remarks {}
