//! What a scenario found, printable as text or as JSON.

mod cell;
mod table;

use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

pub use cell::Cell;
pub use table::Table;

/// Notes, tables and plots, printed in the order they were added.
#[derive(Debug, Default)]
pub struct Report {
    parts: Vec<Part>,
    faults: Vec<String>,
}

#[derive(Debug)]
enum Part {
    Note(String),
    Table(Table),
    Plot(PathBuf),
}

impl Report {
    /// Adds a paragraph.
    pub fn note(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Note(text.into()));
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) {
        self.parts.push(Part::Table(table));
    }

    /// Adds the path of a saved plot.
    pub fn plot(&mut self, path: PathBuf) {
        self.parts.push(Part::Plot(path));
    }

    /// Records a broken guarantee. The report still prints, and then the run exits with an error.
    pub fn fault(&mut self, text: impl Into<String>) {
        self.faults.push(text.into());
    }

    /// The broken guarantees.
    pub fn faults(&self) -> &[String] {
        &self.faults
    }

    /// Each table as an array of objects under its title, beside `notes`, `plots` and `faults`.
    pub fn to_json(&self) -> Value {
        let (mut object, mut notes, mut plots) = (Map::new(), Vec::new(), Vec::new());
        for part in &self.parts {
            match part {
                Part::Note(text) => notes.push(text),
                Part::Plot(path) => plots.push(path.to_string_lossy()),
                Part::Table(table) => object.extend([table.to_json()]),
            }
        }
        object.insert("notes".into(), json!(notes));
        object.insert("plots".into(), json!(plots));
        object.insert("faults".into(), json!(self.faults));
        object.into()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Note(text) => writeln!(f, "{text}\n"),
            Part::Table(table) => writeln!(f, "{table}\n"),
            Part::Plot(path) => writeln!(f, "Plot: {}", path.display()),
        })
    }
}
