//! Line plots as SVG, in one style. The viewer supplies the font, so no system library is needed.

mod axis;
mod draw;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
pub use plotters::style::RGBColor as Color;

pub use axis::Scale;

/// The colour of ISS in every plot.
pub const BLUE: Color = Color(0x00, 0x72, 0xB2);
/// The colour of running with no limit.
pub const RED: Color = Color(0xD5, 0x5E, 0x00);
/// The colour of baselines and ideals.
pub const GREY: Color = Color(0x80, 0x88, 0x91);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub const PALETTE: [Color; 6] = [
    BLUE,
    Color(0x00, 0x9E, 0x73),
    Color(0xCC, 0x79, 0xA7),
    Color(0xE6, 0x9F, 0x00),
    Color(0x56, 0xB4, 0xE9),
    RED,
];

/// A figure: a title, one legend and a grid of panels.
#[derive(Debug)]
pub struct Plot {
    title: String,
    subtitle: String,
    columns: usize,
    panels: Vec<Panel>,
}

impl Plot {
    /// A figure whose panels stand one above the other.
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>) -> Self {
        Self { title: title.into(), subtitle: subtitle.into(), columns: 1, panels: Vec::new() }
    }

    /// Puts this many panels side by side.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    /// Adds a panel.
    pub fn panel(mut self, panel: Panel) -> Self {
        self.panels.push(panel);
        self
    }

    /// Writes `NAME.svg` in `ISS_BENCH_PLOTS`, or else in `target/bench/`, and returns its path.
    pub fn save(&self, name: &str) -> Result<PathBuf> {
        let program = env::current_exe()?;
        let target = program.ancestors().nth(2).context("the program is not under target/")?;
        let folder = env::var_os("ISS_BENCH_PLOTS").map_or(target.join("bench"), PathBuf::from);
        let path = folder.join(format!("{name}.svg"));
        let svg = draw::svg(self)?;
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, svg))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// One pair of axes.
#[derive(Debug)]
pub struct Panel {
    title: String,
    x_label: String,
    x_scale: Scale,
    y_scale: Scale,
    series: Vec<Series>,
}

impl Panel {
    /// Linear axes from 0. The title says what y is, with its unit.
    pub fn new(title: impl Into<String>, x_label: impl Into<String>) -> Self {
        let (title, x_label) = (title.into(), x_label.into());
        Self { title, x_label, x_scale: Scale::Linear, y_scale: Scale::Linear, series: Vec::new() }
    }

    /// Sets the scale of x.
    pub fn x_scale(self, x_scale: Scale) -> Self {
        Self { x_scale, ..self }
    }

    /// Sets the scale of y.
    pub fn y_scale(self, y_scale: Scale) -> Self {
        Self { y_scale, ..self }
    }

    /// Adds a series, drawn over those before it.
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }
}

/// A named line. Series of one name share an entry in the legend; an empty name has none.
#[derive(Debug)]
pub struct Series {
    name: String,
    color: Color,
    points: Vec<(f64, f64)>,
    stroke: Stroke,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stroke {
    Solid,
    Dashed,
    Marked,
    Filled,
}

impl Series {
    /// A solid line through `points`, leaving out any that is not finite.
    pub fn new(
        name: impl Into<String>,
        color: Color,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        Self { name: name.into(), color, points, stroke: Stroke::Solid }
    }

    /// Holds each value until the next, as a threshold does.
    pub fn stepped(self) -> Self {
        let corners = self.points.windows(2).flat_map(|pair| [(pair[1].0, pair[0].1), pair[1]]);
        Self { points: self.points.first().copied().into_iter().chain(corners).collect(), ..self }
    }

    /// Dashes the line, as for an ideal or a bound.
    pub fn dashed(self) -> Self {
        Self { stroke: Stroke::Dashed, ..self }
    }

    /// Puts a dot on each point.
    pub fn marked(self) -> Self {
        Self { stroke: Stroke::Marked, ..self }
    }

    /// Shades the area under the line.
    pub fn filled(self) -> Self {
        Self { stroke: Stroke::Filled, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_and_odd_data_still_draws() {
        let flat = Series::new("a<b>.toml", BLUE, [(1.0, 0.0), (2.0, f64::NAN)]);
        let plot = Plot::new("Title", "")
            .panel(Panel::new("flat", "x").y_scale(Scale::Log).series(flat))
            .panel(Panel::new("empty", "x"));
        let svg = draw::svg(&plot).unwrap();
        assert!(svg.contains("a&lt;b&gt;.toml"), "{svg}");
    }
}
