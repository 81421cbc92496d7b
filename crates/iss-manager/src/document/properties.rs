//! The Java ISS's `.properties`: `NAME.iss.*` and `NAME.stats.*`, beside the host program's own keys.

use std::collections::BTreeMap;

use iss_core::settings::Setting;
use java_properties::{LineContent, PropertiesIter};

use super::{Document, Entry, is_distinctive};
use crate::{ManagerError, name};

/// A key, its value, and its line if it came from text.
pub(crate) type Property = (String, String, Option<usize>);

pub(crate) fn parse(text: &str, source: &str) -> Result<Document, ManagerError> {
    // Without the extra line, the parser drops a last line that ends in a backslash.
    let padded = format!("{text}\n\n");
    let lines: Vec<&str> = text.split("\r\n").flat_map(|part| part.split(['\r', '\n'])).collect();
    let mut properties = Vec::new();
    for line in PropertiesIter::new_with_encoding(padded.as_bytes(), encoding_rs::UTF_8) {
        match line {
            Ok(line) => {
                let number = line.line_number();
                if let LineContent::KVPair(key, value) = line.consume_content() {
                    properties.push((key, value, Some(number)));
                }
            }
            // A bad escape (`C:\users`) in a comment or in the host's own line is not our concern.
            Err(error) => {
                let line = error.line_number().and_then(|number| lines.get(number.checked_sub(1)?));
                if line.is_none_or(|line| is_ours(line)) {
                    let line = line.unwrap_or(&"").chars().take(120).collect::<String>();
                    return Err(ManagerError::malformed(source, format!("in {line:?}: {error}")));
                }
            }
        }
    }
    from_properties(properties, source)
}

fn is_ours(line: &str) -> bool {
    let key = line.trim_start().split(['=', ':', ' ', '\t']).next().unwrap_or_default();
    !key.starts_with(['#', '!']) && split_key(key).is_some()
}

/// Splits `NAME.iss.KEY` after the name, which may itself hold dots.
fn split_key(key: &str) -> Option<(&str, &str)> {
    // A no-break space, or the byte order mark of a file that was appended, is no part of a name.
    let key = key.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let dot = [".iss.", ".stats."].into_iter().filter_map(|marker| key.rfind(marker)).max()?;
    Some((&key[..dot], &key[dot + 1..]))
}

pub(crate) fn from_properties(
    properties: Vec<Property>,
    source: &str,
) -> Result<Document, ManagerError> {
    let place =
        |line: Option<usize>| line.map_or(source.to_owned(), |line| format!("{source}:{line}"));
    let mut document = Document::default();
    let mut last_values = BTreeMap::new();
    for (key, value, line) in &properties {
        let remark = match split_key(key) {
            Some(parts) => (last_values.insert(parts, (value, *line)))
                .map(|_| "is repeated; its last value is used"),
            None => has_strayed(key).then_some("is not read: keys begin NAME.iss. or NAME.stats."),
        };
        let warning = |remark| format!("{}: `{}` {remark}", place(*line), key.escape_debug());
        document.warnings.extend(remark.map(warning));
    }
    for ((name, key), (value, line)) in last_values {
        name::check(name).map_err(|error| ManagerError::malformed(place(line), error))?;
        let config = document.instances.entry(name.to_owned()).or_default();
        Setting::find(key, Setting::properties_key)
            .map_err(|error| error.respell(|key| format!("{name}.{key}")))
            .and_then(|setting| {
                config
                    .set_text(setting, value)
                    .map_err(|error| error.respell(|key| spelling(name, key)))
            })
            .map_err(|error| ManagerError::invalid(place(line), error))?;
    }
    for (name, config) in &document.instances {
        config.in_force().map_err(|error| {
            ManagerError::invalid(source, error.respell(|key| spelling(name, key)))
        })?;
    }
    Ok(document)
}

fn spelling(name: &str, toml_key: &str) -> String {
    let key =
        Setting::find(toml_key, Setting::key).map_or(toml_key, |found| found.properties_key());
    format!("{name}.{key}")
}

fn has_strayed(key: &str) -> bool {
    let key = format!(".{key}").to_lowercase();
    Setting::ALL.iter().any(|&setting| {
        let whole = setting.properties_key();
        let last = whole.split_once('.').filter(|_| is_distinctive(setting));
        key.ends_with(&format!(".{}", last.map_or(whole, |(_, last)| last)).to_lowercase())
    })
}
