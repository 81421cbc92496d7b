//! Where a value in force came from.

use std::fmt;
use std::path::PathBuf;

/// One setting in force, from [`Manager::explain`](crate::Manager::explain).
///
/// It prints as `key = value (origin)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explained {
    /// The setting, as TOML spells it.
    pub key: &'static str,
    /// Its value, or `unset`.
    pub value: String,
    /// The layer that set it.
    pub origin: Origin,
    /// What that layer asked for, if the value had to give way to other settings.
    pub asked: Option<String>,
}

/// A layer of settings, lowest first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Nothing sets it.
    Default,
    /// The `[defaults]` table of the settings shipped in the program.
    ShippedDefaults,
    /// The `[defaults]` table of the deployment's file.
    FileDefaults(PathBuf),
    /// Its entry in the settings shipped in the program.
    Shipped,
    /// The `Config` given to `get_with`.
    Program,
    /// Its entry in the deployment's file.
    File(PathBuf),
    /// This environment variable.
    Environment(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Default => f.write_str("default"),
            Origin::ShippedDefaults => f.write_str("[defaults] shipped in the program"),
            Origin::FileDefaults(path) => write!(f, "[defaults] in {}", path.display()),
            Origin::Shipped => f.write_str("shipped in the program"),
            Origin::Program => f.write_str("get_with"),
            Origin::File(path) => path.display().fmt(f),
            Origin::Environment(variable) => write!(f, "${variable}"),
        }
    }
}

impl Explained {
    /// The origin in words, with what it asked for if the value gave way.
    pub fn reason(&self) -> String {
        match &self.asked {
            Some(asked) => format!("{}: {asked}, moved to fit the other settings", self.origin),
            None => self.origin.to_string(),
        }
    }
}

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {} ({})", self.key, self.value, self.reason())
    }
}

/// A value as an [`Explained`] and every message show it.
pub(crate) fn shown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "unset".to_owned(), |value| value.to_string())
}
