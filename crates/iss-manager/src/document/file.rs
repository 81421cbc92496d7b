//! Reads a settings file.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Document, properties, toml};
use crate::ManagerError;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub(crate) struct SettingsFile {
    /// As the user gave it, for messages.
    pub(crate) path: PathBuf,
    /// So that a reload finds the same file after the working directory has changed.
    absolute: PathBuf,
}

impl SettingsFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        SettingsFile { absolute: std::path::absolute(&path).unwrap_or_else(|_| path.clone()), path }
    }

    pub(crate) fn read(&self) -> Result<Document, ManagerError> {
        let place = self.path.display().to_string();
        let mut bytes = Vec::new();
        File::open(&self.absolute)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| ManagerError::Unreadable { path: self.path.clone(), error })?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(ManagerError::malformed(place, "a settings file may not be over 1 MiB"));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if has_extension(&self.path, "toml") {
            toml::parse(&text, &place)
        } else if has_extension(&self.path, "properties") {
            properties::parse(&text, &place)
        } else {
            let cause = "unknown format: the file's name must end in .toml or .properties";
            Err(ManagerError::malformed(place, cause))
        }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
