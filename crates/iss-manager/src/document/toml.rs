//! TOML: `[defaults]`, `[instance.NAME]` and `[group.NAME]`, beside the host program's own tables.

use std::collections::BTreeMap;

use iss_core::Config;
use iss_core::settings::Setting;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Document, Entry, is_distinctive};
use crate::group_config::GroupConfig;
use crate::{ManagerError, name};

const DEFAULTS: &str = "defaults";

pub(crate) fn parse(text: &str, source: &str) -> Result<Document, ManagerError> {
    let reader = Reader { text, source };
    let root = DeTable::parse(text).map_err(|error| reader.syntax_error(&error))?;
    let mut document = Document::default();
    for (key, value) in root.get_ref() {
        let (at, key) = (key.span().start, key.get_ref().as_ref());
        match (key, value.get_ref()) {
            (DEFAULTS, DeValue::Table(table)) => {
                document.defaults = reader.entry(table.iter(), "[defaults]")?;
            }
            (<Config as Entry>::TABLE, DeValue::Table(table)) => {
                reader.named_entries(table, &mut document.instances)?;
                document.warnings.extend(java_sections(table).map(|(name, section)| {
 format!(
 "{source}: `{section}` within [instance.{name}] is not read for `{name}`: it defines \
                         the instance `{name}.{section}`; if that is meant, write [instance.\"{name}.{section}\"]"
)}));
            }
            (<GroupConfig as Entry>::TABLE, DeValue::Table(table)) => {
                reader.named_entries(table, &mut document.groups)?;
            }
            (_, value) => match intended_header(key).filter(|_| holds_tables(value)) {
                Some(header) => {
                    let cause = format!("ISS does not read this `{key}` table; did you mean {header}?");
                    return Err(ManagerError::malformed(reader.place(at), cause));
                }
                None => document.warnings.extend(stray_setting(key, value).map(|stray| {
                    format!("{source}: `{stray}` is not read: it belongs in [instance.NAME] or [defaults]")
                })),
            },
        }
    }
    Ok(document)
}

fn holds_tables(value: &DeValue<'_>) -> bool {
    value.is_table()
        || value.as_array().is_some_and(|items| items.iter().any(|item| item.get_ref().is_table()))
}

/// Our header, if `key` is at most one slip away from it.
fn intended_header(key: &str) -> Option<&'static str> {
    let key = key.to_lowercase();
    let singular = key.strip_suffix('s').unwrap_or(&key);
    [("instance", "[instance.NAME]"), ("group", "[group.NAME]"), ("default", "[defaults]")]
        .into_iter()
        .find(|(word, _)| strsim::osa_distance(singular, word) <= 1)
        .map(|(_, header)| header)
}

/// Each name with an `iss` or `stats` table, as if its keys were those of a `.properties` file.
fn java_sections<'a>(instances: &'a DeTable<'_>) -> impl Iterator<Item = (&'a str, &'a str)> {
    instances.iter().flat_map(|(name, entry)| {
        let is_there = |section: &&str| entry.get_ref().get(*section).is_some();
        ["iss", "stats"].into_iter().filter(is_there).map(|section| (&**name.get_ref(), section))
    })
}

fn stray_setting(key: &str, value: &DeValue<'_>) -> Option<&'static str> {
    match value.as_table() {
        Some(table) => {
            table.iter().find_map(|(key, value)| stray_setting(key.get_ref(), value.get_ref()))
        }
        None => (Setting::ALL.iter().copied())
            .find(|&setting| is_distinctive(setting) && setting.key() == key)
            .map(Setting::key),
    }
}

type Pair<'a, 'i> = (&'a Spanned<toml::de::DeString<'i>>, &'a Spanned<DeValue<'i>>);

struct Reader<'a> {
    text: &'a str,
    source: &'a str,
}

impl Reader<'_> {
    fn line_index(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.source, self.line_index(offset) + 1)
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ManagerError {
        let cause = error.message().replace('\n', "; ");
        let Some(span) = error.span() else { return ManagerError::malformed(self.source, cause) };
        let line = self.text.lines().nth(self.line_index(span.start)).unwrap_or_default();
        // The parser takes a no-break space, as pasted from a web page, for part of a key or value.
        let pasted = line.contains(|c: char| c.is_whitespace() && !c.is_ascii());
        let cause = if pasted { format!("{cause} (retype its no-break spaces)") } else { cause };
        let line: String = line.trim().chars().take(120).collect();
        ManagerError::malformed(self.place(span.start), format!("bad TOML in {line:?}: {cause}"))
    }

    fn named_entries<E: Entry>(
        &self,
        table: &DeTable<'_>,
        entries: &mut BTreeMap<String, E>,
    ) -> Result<(), ManagerError> {
        table.iter().try_for_each(|pair| self.named_entry("", pair, entries))
    }

    /// A table within a table continues the name, so `[instance.pdf.small]` is `pdf.small`.
    fn named_entry<E: Entry>(
        &self,
        prefix: &str,
        (key, value): Pair<'_, '_>,
        entries: &mut BTreeMap<String, E>,
    ) -> Result<(), ManagerError> {
        let refuse = |cause: String| ManagerError::malformed(self.place(key.span().start), cause);
        let name = format!("{prefix}{}", key.get_ref());
        name::check(&name).map_err(|error| refuse(error.to_string()))?;
        let Some(table) = value.get_ref().as_table() else {
            let header = format!("[{}.NAME]", E::TABLE);
            return Err(refuse(format!("`{name}` is not a table; put settings under {header}")));
        };
        let (nested, own): (Vec<_>, Vec<_>) =
            table.iter().partition(|(_, value)| value.get_ref().is_table());
        if nested.is_empty() || !own.is_empty() {
            let header = format!("[{}.{name}]", E::TABLE);
            if entries.insert(name.clone(), self.entry(own, &header)?).is_some() {
                return Err(refuse(format!("{header} is defined twice")));
            }
        }
        let prefix = name + ".";
        nested.into_iter().try_for_each(|pair| self.named_entry(&prefix, pair, entries))
    }

    fn entry<'a, 'i: 'a, E: Entry>(
        &self,
        pairs: impl IntoIterator<Item = Pair<'a, 'i>>,
        header: &str,
    ) -> Result<E, ManagerError> {
        let mut entry = E::default();
        for (key, value) in pairs {
            entry.set(key.get_ref(), &self.written(value)).map_err(|error| {
                ManagerError::invalid(format!("{}: {header}", self.place(key.span().start)), error)
            })?;
        }
        entry
            .in_force()
            .map_err(|error| ManagerError::invalid(format!("{}: {header}", self.source), error))?;
        Ok(entry)
    }

    /// A value as text. Whatever no setting accepts stays as it was typed, for the error to quote.
    fn written(&self, value: &Spanned<DeValue<'_>>) -> String {
        let typed = || self.text.get(value.span()).unwrap_or_default().to_owned();
        match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| typed(), |number| number.to_string()),
            _ => typed(),
        }
    }
}
