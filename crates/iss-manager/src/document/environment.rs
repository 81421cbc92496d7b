//! Environment variables: `ISS_INSTANCE_<NAME>_<KEY>` and `ISS_GROUP_<NAME>_<KEY>`.
//!
//! The document's entries are keyed by [`spelling`] of the name, since a variable cannot spell every name.

use std::collections::BTreeMap;

use iss_core::{Config, ConfigError};

use super::{Document, Entry};
use crate::ManagerError;
use crate::group_config::GroupConfig;

const PLACE: &str = "the environment";

/// Upper case, with `_` for anything but a letter or a digit.
pub(crate) fn spelling(name: &str) -> String {
    name.to_uppercase().replace(|c: char| !c.is_alphanumeric(), "_")
}

pub(crate) fn variable<E: Entry>(name: &str, key: &str) -> String {
    spelling(&format!("ISS_{}_{name}_{key}", E::TABLE))
}

pub(crate) fn parse(variables: &[(String, String)]) -> Result<Document, ManagerError> {
    let mut document = Document::default();
    for (variable, value) in variables {
        let read = match variable.strip_prefix("ISS_").and_then(|rest| rest.split_once('_')) {
            Some(("INSTANCE", rest)) => set(&mut document.instances, variable, rest, value),
            Some(("GROUP", rest)) => set(&mut document.groups, variable, rest, value),
            _ => {
                document.warnings.extend(stray_warning(variable));
                Ok(())
            }
        };
        read.map_err(|error| ManagerError::invalid(PLACE, error))?;
    }
    (check(&document.instances).and_then(|()| check(&document.groups)))
        .map_err(|error| ManagerError::invalid(PLACE, error))?;
    Ok(document)
}

fn stray_warning(variable: &str) -> Option<String> {
    let rest = variable.strip_prefix("ISS")?;
    let form = match (split::<Config>(rest), split::<GroupConfig>(rest)) {
        (Some((_, key)), _) => format!("ISS_INSTANCE_<NAME>_{}", spelling(key)),
        (_, Some((_, key))) => format!("ISS_GROUP_<NAME>_{}", spelling(key)),
        _ => return None,
    };
    rest.starts_with('_')
        .then(|| format!("{PLACE}: `{}` is not read: write {form}", variable.escape_debug()))
}

/// Splits `<NAME>_<KEY>` into the name and the TOML key.
fn split<E: Entry>(rest: &str) -> Option<(&str, &'static str)> {
    E::keys().find_map(|key| Some((rest.strip_suffix(&spelling(key))?.strip_suffix('_')?, key)))
}

fn set<E: Entry>(
    entries: &mut BTreeMap<String, E>,
    written: &str,
    rest: &str,
    value: &str,
) -> Result<(), ConfigError> {
    let Some((name, key)) = split::<E>(rest) else {
        // Where the name ends is unknown, so every underscore is tried for the suggestion.
        let names = rest.match_indices('_').take(16).map(|(end, _)| &rest[..end]);
        let known = names.flat_map(|name| E::keys().map(move |key| variable::<E>(name, key)));
        return Err(ConfigError::unknown_key(written, known));
    };
    let entry = entries.entry(spelling(name)).or_default();
    entry.set(key, value).map_err(|error| error.respell(|_| written.to_owned()))
}

fn check<E: Entry>(entries: &BTreeMap<String, E>) -> Result<(), ConfigError> {
    entries.iter().try_for_each(|(name, entry)| {
        entry.in_force().map(drop).map_err(|error| error.respell(|key| variable::<E>(name, key)))
    })
}
