//! A table's ratios as bars.
//!
//! Each column is a panel with a scale of its own. The scale is logarithmic, so that half and double are equally
//! long, and a bar starts at 1.

use crate::Table;
use crate::table::printable;

const ROW_HEIGHT: f64 = 20.0;
const HEADER_HEIGHT: f64 = 52.0;
const PANEL_WIDTH: f64 = 190.0;
/// The room for a figure, on the left of each panel.
const FIGURE_WIDTH: f64 = 52.0;
const MARGIN: f64 = 12.0;
/// Roughly, at the size of the text.
const CHARACTER_WIDTH: f64 = 7.2;
/// A panel spans at least this ratio, so that noise does not look like a result.
const LEAST_SPAN: f64 = 1.05;

pub(crate) fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = printable(content).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\"{attributes}>{content}</text>\n")
}

pub(crate) fn rectangle(x: f64, y: f64, width: f64, height: f64, fill: &str) -> String {
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{fill}\"/>\n")
}

pub(crate) fn width_of(text: &str) -> f64 {
    printable(text).chars().count() as f64 * CHARACTER_WIDTH
}

/// The beginning of a picture, with its background and its title.
pub(crate) fn open_svg(width: f64, height: f64, title: &str) -> String {
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
         font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n"
    );
    svg += &rectangle(0.0, 0.0, width, height, "white");
    svg + &text(MARGIN, 20.0, r#" font-size="14" font-weight="bold""#, title)
}

fn top_of(row: usize) -> f64 {
    HEADER_HEIGHT + row as f64 * ROW_HEIGHT
}

fn panel(left: f64, width: f64, title: &str, ratios: &[Option<f64>]) -> String {
    let logarithms = || ratios.iter().flatten().map(|ratio| ratio.ln());
    let (low, high) = (logarithms().fold(0.0, f64::min), logarithms().fold(0.0, f64::max));
    let scale = (width - FIGURE_WIDTH - 2.0 * MARGIN) / (high - low).max(LEAST_SPAN.ln());
    let one = left + FIGURE_WIDTH + MARGIN / 2.0 - low * scale;
    let mut svg = text(left + MARGIN / 2.0, HEADER_HEIGHT - 8.0, r#" font-weight="bold""#, title);
    for (row, ratio) in ratios.iter().enumerate().filter_map(|(row, ratio)| Some((row, (*ratio)?))) {
        let (length, fill) = (ratio.ln() * scale, if ratio < 1.0 { "#2b7bba" } else { "#d9822b" });
        svg +=
            &text(left + FIGURE_WIDTH, top_of(row) + 14.0, r#" text-anchor="end""#, &format!("{ratio:.3}"));
        svg += &rectangle(one + length.min(0.0), top_of(row) + 4.0, length.abs(), ROW_HEIGHT - 8.0, fill);
    }
    svg + &rectangle(one - 0.5, HEADER_HEIGHT, 1.0, ratios.len() as f64 * ROW_HEIGHT, "#444444")
}

impl Table {
    fn chart_title(&self) -> String {
        match self.rows.first().filter(|(_, cells)| cells.iter().all(|it| it.as_ratio().is_none())) {
            Some((baseline, _)) => format!("{}, relative to {baseline}", self.title),
            None => self.title.clone(),
        }
    }

    /// An SVG picture of the ratios. Rows and columns that have none are left out, and the title names a first row
    /// of that kind as the baseline.
    pub fn chart(&self) -> String {
        let rows: Vec<_> =
            self.rows.iter().filter(|(_, cells)| cells.iter().any(|it| it.as_ratio().is_some())).collect();
        let mut left = 2.0 * MARGIN + rows.iter().map(|(name, _)| width_of(name)).fold(0.0, f64::max);
        let mut panels = String::new();
        for (column, title) in self.columns.iter().enumerate() {
            let ratios: Vec<Option<f64>> = rows.iter().map(|(_, cells)| cells[column].as_ratio()).collect();
            if ratios.iter().any(Option::is_some) {
                let width = PANEL_WIDTH.max(width_of(title) + 2.0 * MARGIN);
                panels += &panel(left, width, title, &ratios);
                left += width;
            }
        }
        let title = self.chart_title();
        let (width, height) = (left.max(width_of(&title) * 1.2 + 2.0 * MARGIN), top_of(rows.len()) + MARGIN);
        let mut svg = open_svg(width, height, &title);
        for (row, (name, _)) in rows.iter().enumerate() {
            svg += &rectangle(
                0.0,
                top_of(row),
                width,
                ROW_HEIGHT,
                if row % 2 == 0 { "#f3f3ef" } else { "white" },
            );
            svg += &text(MARGIN, top_of(row) + 14.0, "", name);
        }
        svg + &panels + "</svg>\n"
    }
}
