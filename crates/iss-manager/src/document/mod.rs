//! One source of settings, read and checked: a file, a string, a map or the environment.

pub(crate) mod environment;
pub(crate) mod file;
pub(crate) mod properties;
pub(crate) mod toml;

use std::collections::BTreeMap;

use iss_core::Config;
use iss_core::settings::Setting;

use crate::entry::Entry;
use crate::group_config::GroupConfig;

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub(crate) defaults: Config,
    pub(crate) instances: BTreeMap<String, Config>,
    pub(crate) groups: BTreeMap<String, GroupConfig>,
    /// Logged by whoever accepts the document, once no lock is held.
    pub(crate) warnings: Vec<String>,
}

impl Document {
    pub(crate) fn is_empty(&self) -> bool {
        self.defaults == Config::default() && self.instances.is_empty() && self.groups.is_empty()
    }

    pub(crate) fn log_warnings(&self) {
        for warning in &self.warnings {
            log::warn!("{warning}");
        }
    }
}

/// Whether finding this key among the host program's own suggests that it has strayed there.
/// Keys that any program might have, such as `policy`, do not.
fn is_distinctive(setting: Setting) -> bool {
    !matches!(setting, Setting::Policy | Setting::QueueCapacity | Setting::LogEvery)
}
