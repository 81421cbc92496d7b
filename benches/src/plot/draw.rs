//! Lays a [`Plot`] out and draws it.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::{self, Axis};
use super::{Panel, Plot, Series, Stroke};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const WIDTH: i32 = 1000;
const MARGIN: i32 = 24;
const TITLES_HEIGHT: i32 = 76;
const LEGEND_LINE_HEIGHT: i32 = 24;
const FONT: &str = "Helvetica, Arial, sans-serif";
const INK: RGBColor = RGBColor(0x1F, 0x23, 0x28);
const FAINT_INK: RGBColor = RGBColor(0x59, 0x63, 0x6E);
const GRID: RGBColor = RGBColor(0xE4, 0xE8, 0xEC);

pub(super) fn svg(plot: &Plot) -> Result<String> {
    let legend = legend(plot);
    let header = legend.last().map_or(TITLES_HEIGHT, |(_, (_, y))| y + LEGEND_LINE_HEIGHT / 2);
    let rows = plot.panels.len().div_ceil(plot.columns);
    let panel_height = if plot.columns == 1 { 210 } else { 330 };
    let height = header + panel_height * rows as i32 + MARGIN / 2;

    let mut svg = String::new();
    {
        let root =
            SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
        // An opaque ground keeps the figure legible on a dark page.
        root.fill(&WHITE)?;
        root.draw_text(&plot.title, &bold(25), (MARGIN, 22))?;
        root.draw_text(&plot.subtitle, &faint(17), (MARGIN, 51))?;
        for (series, at) in legend {
            draw_legend_entry(&root, series, at)?;
        }
        let body = root.margin(header, MARGIN / 2, MARGIN, 0);
        for (panel, area) in plot.panels.iter().zip(body.split_evenly((rows, plot.columns))) {
            draw_panel(panel, &area)?;
        }
        root.present()?;
    }
    Ok(svg)
}

fn bold(size: i32) -> TextStyle<'static> {
    (FONT, size, FontStyle::Bold).into_font().color(&INK)
}

fn faint(size: i32) -> TextStyle<'static> {
    (FONT, size).into_font().color(&FAINT_INK)
}

/// The first series of each name, with the place of its entry.
fn legend(plot: &Plot) -> Vec<(&Series, (i32, i32))> {
    let mut entries: Vec<(&Series, (i32, i32))> = Vec::new();
    let (mut x, mut y) = (MARGIN, TITLES_HEIGHT + LEGEND_LINE_HEIGHT / 2);
    for series in plot.panels.iter().flat_map(|panel| &panel.series) {
        if series.name.is_empty() || entries.iter().any(|(other, _)| other.name == series.name) {
            continue;
        }
        // The font is the viewer's, so the width of a name can only be estimated.
        let width = 66 + 13 * series.name.chars().count() as i32 / 2;
        if x > MARGIN && x + width > WIDTH {
            (x, y) = (MARGIN, y + LEGEND_LINE_HEIGHT);
        }
        entries.push((series, (x, y)));
        x += width;
    }
    entries
}

fn draw_legend_entry(root: &Area, series: &Series, (x, y): (i32, i32)) -> Result<()> {
    let dashes: &[_] =
        if series.stroke == Stroke::Dashed { &[(0, 9), (15, 24)] } else { &[(0, 24)] };
    for (from, to) in dashes {
        root.draw(&PathElement::new([(x + from, y), (x + to, y)], series.color.stroke_width(3)))?;
    }
    Ok(root.draw_text(&series.name, &faint(17).color(&INK), (x + 31, y - 5))?)
}

fn draw_panel(panel: &Panel, area: &Area) -> Result<()> {
    area.draw_text(&panel.title, &bold(17), (0, 16))?;
    let points = || panel.series.iter().flat_map(|series| &series.points);
    let x = Axis::over(points().map(|point| point.0), panel.x_scale, 0.02);
    let y = Axis::over(points().map(|point| point.1), panel.y_scale, 0.08);
    let mut chart = ChartBuilder::on(area)
        .margin_top(40)
        .margin_right(MARGIN)
        .x_label_area_size(if panel.x_label.is_empty() { 24 } else { 44 })
        .y_label_area_size(52)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .x_labels(10)
        .y_labels(7)
        .bold_line_style(GRID)
        .light_line_style(TRANSPARENT)
        .max_light_lines(0)
        .axis_style(RGBColor(0xC0, 0xC7, 0xCE))
        .label_style(faint(16))
        .x_label_formatter(&axis::label)
        .y_label_formatter(&axis::label)
        .x_desc(&panel.x_label)
        .draw()?;
    for series in &panel.series {
        let (points, color) = (series.points.iter().copied(), series.color);
        let line = color.stroke_width(2);
        match series.stroke {
            Stroke::Solid => chart.draw_series(LineSeries::new(points, line))?,
            Stroke::Dashed => chart.draw_series(DashedLineSeries::new(points, 7, 5, line))?,
            Stroke::Marked => {
                chart.draw_series(LineSeries::new(points, line.filled()).point_size(4))?
            }
            Stroke::Filled => chart
                .draw_series(AreaSeries::new(points, 0.0, color.mix(0.14)).border_style(line))?,
        };
    }
    Ok(())
}
