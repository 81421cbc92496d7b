//! What can be wrong with settings.

use super::{Value, text};

/// Why settings were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// No setting has this name.
    #[error("unknown setting `{}`{}", key.escape_debug(), hint(suggestion))]
    UnknownKey {
        /// The key as it was written.
        key: String,
        /// The known key that is nearest to it.
        suggestion: Option<String>,
    },
    /// A value cannot be read, or is out of range.
    #[error("`{}` = {value:?} {cause}", key.escape_debug())]
    BadValue {
        /// The setting.
        key: String,
        /// The value that was refused.
        value: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Two values cannot both hold.
    #[error(
        "`{}` = {} contradicts `{}` = {}: {cause}",
        keys[0].escape_debug(), values[0], keys[1].escape_debug(), values[1]
    )]
    Contradiction {
        /// The two settings.
        keys: [String; 2],
        /// Their values.
        values: [Value; 2],
        /// The rule that they break.
        cause: &'static str,
    },
}

fn hint(suggestion: &Option<String>) -> String {
    let ask = |key: &String| format!("; did you mean `{}`?", key.escape_debug());
    suggestion.as_ref().map(ask).unwrap_or_default()
}

/// Keeps a message readable when a whole file has been taken for one key or value.
fn shortened(text: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

impl ConfigError {
    /// The error for a `key` that is not among `known`, suggesting the nearest of them.
    pub fn unknown_key<S: AsRef<str>>(key: &str, known: impl IntoIterator<Item = S>) -> Self {
        let key = shortened(key);
        let suggestion = text::nearest(&key, known).map(|near| near.as_ref().to_owned());
        ConfigError::UnknownKey { key, suggestion }
    }

    /// The error for a value; `cause` completes "the value ...".
    pub fn bad_value(key: &str, value: impl ToString, cause: impl Into<String>) -> Self {
        let value = shortened(&value.to_string());
        ConfigError::BadValue { key: key.to_owned(), value, cause: cause.into() }
    }

    /// Rewrites every key in the error, so that it reads as the user's file spells it.
    pub fn respell(mut self, spelling: impl Fn(&str) -> String) -> Self {
        let keys: Vec<&mut String> = match &mut self {
            ConfigError::UnknownKey { key, suggestion } => {
                suggestion.iter_mut().chain([key]).collect()
            }
            ConfigError::BadValue { key, .. } => vec![key],
            ConfigError::Contradiction { keys, .. } => keys.iter_mut().collect(),
        };
        for key in keys {
            *key = spelling(key);
        }
        self
    }
}
