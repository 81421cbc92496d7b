//! A titled table.

use std::fmt;

use comfy_table::{CellAlignment, presets};
use serde_json::{Map, Value};

use super::Cell;

/// A titled table. It prints as Markdown; in JSON the title and headings become snake-case keys.
#[derive(Debug)]
pub struct Table {
    title: String,
    headings: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(title: &str, headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let headings = headings.into_iter().map(Into::into).collect();
        Self { title: title.into(), headings, rows: Vec::new() }
    }

    /// Adds a row, which has one cell for each heading.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells: Vec<Cell> = cells.into_iter().collect();
        assert_eq!(cells.len(), self.headings.len(), "a row of {:?}", self.title);
        self.rows.push(cells);
    }

    pub(super) fn to_json(&self) -> (String, Value) {
        let object = |row: &Vec<Cell>| -> Map<String, Value> {
            let values = row.iter().map(|cell| cell.value().clone());
            self.headings.iter().map(|heading| key(heading)).zip(values).collect()
        };
        (key(&self.title), self.rows.iter().map(object).collect())
    }
}

fn key(heading: &str) -> String {
    let spelt = heading.to_lowercase().replace("/s", " per second");
    let words = spelt.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::ASCII_MARKDOWN).set_header(&self.headings).add_rows(&self.rows);
        for (at, column) in table.column_iter_mut().enumerate() {
            if !self.rows.iter().any(|row| row[at].value().is_string()) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        write!(f, "{}\n{table}", self.title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_exact_values_under_snake_case_keys() {
        let mut table = Table::new("At full load", ["Way", "Jobs/s", "p99 response"]);
        table.row(["ISS".into(), Cell::number(1234.5), Cell::empty()]);
        let rows =
            serde_json::json!([{"way": "ISS", "jobs_per_second": 1234.5, "p99_response": null}]);
        assert_eq!(table.to_json(), ("at_full_load".into(), rows));
    }
}
