//! The settings that a user asks for.

use std::fmt;

use super::{ConfigError, Policy, Setting, Settings, Value};

/// The settings that a user asks for. Whatever is left unset gets a default that fits the rest.
///
/// Nothing is checked until [`resolve`](Config::resolve), which building an instance calls.
/// `Config` is `Deserialize`, with the keys of the setters, so it embeds in a program's own settings.
///
/// ```
/// use iss_core::Config;
///
/// let settings = Config::default().maximum_threshold(2).resolve()?;
/// assert_eq!(settings.asynchronicity_threshold(), 2);
/// assert!(Config::default().minimum_threshold(9).maximum_threshold(4).resolve().is_err());
/// # Ok::<(), iss_core::ConfigError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Config {
    values: [Option<Value>; Setting::ALL.len()],
}

impl Config {
    /// The auto policy, which finds the threshold with no help.
    pub fn auto() -> Self {
        Config::default().policy(Policy::Auto)
    }

    /// A threshold that never moves.
    pub fn fixed(threshold: usize) -> Self {
        Config::default().policy(Policy::Fixed).asynchronicity_threshold(threshold)
    }

    /// The value of `setting`, if it is set.
    pub fn get(&self, setting: Setting) -> Option<Value> {
        self.values[setting as usize]
    }

    /// Sets `setting` from text, as a file would spell it.
    pub fn set_text(&mut self, setting: Setting, written: &str) -> Result<(), ConfigError> {
        self.values[setting as usize] = Some(setting.parse(written)?);
        Ok(())
    }

    /// Checks the values and fills in the defaults.
    pub fn resolve(&self) -> Result<Settings, ConfigError> {
        self.check()?;
        Ok(Settings::from_checked(self))
    }

    pub(super) fn policy_in_force(&self) -> Policy {
        match self.get(Setting::Policy) {
            _ if self.zero_threshold().is_some() => Policy::Fixed,
            Some(Value::Policy(policy)) => policy,
            _ => Policy::Band,
        }
    }

    pub(super) fn with(mut self, setting: Setting, value: Value) -> Self {
        self.values[setting as usize] = Some(value);
        self
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (Setting, Value)> {
        Setting::ALL.iter().filter_map(|&setting| Some((setting, self.get(setting)?)))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Config");
        for (setting, value) in self.entries() {
            fields.field(setting.key(), &format_args!("{value}"));
        }
        fields.finish()
    }
}
