//! What reading and layering need of an instance's settings and of a working group's alike.

use std::collections::BTreeMap;

use iss_core::settings::Setting;
use iss_core::{Config, ConfigError};

use crate::document::Document;
use crate::explain::shown;

/// One layer's settings for one name, keyed as in TOML.
pub(crate) trait Entry: Default {
    /// The TOML table that holds such entries.
    const TABLE: &str;

    fn keys() -> impl Iterator<Item = &'static str>;
    fn entries(document: &Document) -> &BTreeMap<String, Self>;
    fn defaults(document: &Document) -> Option<&Self>;

    fn set(&mut self, key: &str, written: &str) -> Result<(), ConfigError>;
    fn asked(&self, key: &str) -> Option<String>;
    /// These settings, then those of `lower` as far as they fit.
    fn or(&self, lower: &Self) -> Self;
    /// Checks the settings, and gives a value for each of the [`keys`](Entry::keys).
    fn in_force(&self) -> Result<Vec<String>, ConfigError>;

    /// Nothing but what chooses this entry's defaults.
    fn baseline(&self) -> Self {
        Self::default()
    }
}

impl Entry for Config {
    const TABLE: &str = "instance";

    fn keys() -> impl Iterator<Item = &'static str> {
        Setting::ALL.iter().map(|setting| setting.key())
    }

    fn entries(document: &Document) -> &BTreeMap<String, Self> {
        &document.instances
    }

    fn defaults(document: &Document) -> Option<&Self> {
        Some(&document.defaults)
    }

    fn set(&mut self, key: &str, written: &str) -> Result<(), ConfigError> {
        self.set_text(Setting::find(key, Setting::key)?, written)
    }

    fn asked(&self, key: &str) -> Option<String> {
        Some(self.get(Setting::find(key, Setting::key).ok()?)?.to_string())
    }

    fn or(&self, lower: &Self) -> Self {
        Config::or(self, lower)
    }

    fn in_force(&self) -> Result<Vec<String>, ConfigError> {
        let settings = self.resolve()?;
        Ok(Setting::ALL.iter().map(|&setting| shown(settings.get(setting))).collect())
    }

    fn baseline(&self) -> Self {
        match self.get(Setting::Policy) {
            Some(iss_core::settings::Value::Policy(policy)) => Config::default().policy(policy),
            _ => Config::default(),
        }
    }
}
