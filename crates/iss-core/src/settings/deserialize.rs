//! Reads a [`Config`] from any self-describing format.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

use super::{Config, Setting};

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table)
    }
}

struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = Config;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of ISS settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Config, A::Error> {
        let mut config = Config::default();
        while let Some(key) = map.next_key::<String>()? {
            let setting = Setting::find(&key, Setting::key).map_err(Error::custom)?;
            if config.get(setting).is_some() {
                return Err(Error::duplicate_field(setting.key()));
            }
            let written = match map.next_value().map_err(|error| in_key(&key, error))? {
                Scalar::Text(text) => text,
                Scalar::Count(count) => count.to_string(),
                Scalar::Negative(number) => number.to_string(),
                // Keeps the point, so that 5.000 is refused and not read as 5.
                Scalar::Fraction(number) => format!("{number:?}"),
                Scalar::Flag(flag) => flag.to_string(),
            };
            config.set_text(setting, &written).map_err(Error::custom)?;
        }
        Ok(config)
    }
}

fn in_key<E: Error>(key: &str, error: E) -> E {
    E::custom(format_args!("`{key}`: {error}"))
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a number, a string, true or false")]
enum Scalar {
    Text(String),
    Count(u64),
    Negative(i64),
    Fraction(f64),
    Flag(bool),
}
