//! Tables of figures.

use std::fmt;

/// An entry of a [`Table`].
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    text: String,
    ratio: Option<f64>,
}

impl Cell {
    /// Text, as it is.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ratio: None }
    }

    /// A dash.
    pub fn missing() -> Self {
        Self::text("-")
    }

    /// A whole number, with commas between the thousands.
    pub fn count(count: u64) -> Self {
        let digits = count.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        Self::text(groups.join(","))
    }

    /// A ratio to some baseline. Only these are charted. One with a zero on either side is missing.
    pub fn ratio(ratio: f64) -> Self {
        if ratio.is_normal() && ratio > 0.0 {
            Self { text: format!("{ratio:.3}"), ratio: Some(ratio) }
        } else {
            Self::missing()
        }
    }

    /// The geometric mean of those of the ratios that are not missing.
    pub(crate) fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Self {
        let logarithms: Vec<f64> = ratios.into_iter().map(f64::ln).filter(|it| it.is_finite()).collect();
        Self::ratio((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
    }

    /// The same ratio, shown as this text.
    pub(crate) fn shown_as(self, text: String) -> Self {
        Self { text, ratio: self.ratio }
    }

    pub(crate) fn as_ratio(&self) -> Option<f64> {
        self.ratio
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Named rows of figures. It displays as a Markdown table whose columns line up, and can be [charted](Self::chart).
///
/// ```
/// use firth_measure::{Cell, Table};
///
/// let mut table = Table::new("Phis", ["before", "ratio"]);
/// table.push("lua", [Cell::count(12345), Cell::ratio(0.5)]);
/// assert!(table.to_string().ends_with("| lua  | 12,345 | 0.500 |\n"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub(crate) title: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<(String, Vec<Cell>)>,
}

/// Text that stays on one line and shows.
pub(crate) fn printable(text: &str) -> String {
    let is_odd = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.chars().map(|it| if is_odd(it) { it.escape_default().to_string() } else { it.into() }).collect()
}

impl Table {
    /// A table with these columns after that of the rows' names, which has the title as its heading.
    pub fn new(title: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row. Any cells that it lacks are empty. Panics if it has too many.
    pub fn push(&mut self, name: impl Into<String>, cells: impl IntoIterator<Item = Cell>) {
        let mut cells: Vec<Cell> = cells.into_iter().collect();
        assert!(cells.len() <= self.columns.len(), "the row has more cells than the table has columns");
        cells.resize(self.columns.len(), Cell::text(""));
        self.rows.push((name.into(), cells));
    }

    /// Adds a row with the geometric mean of the ratios in each column that has some.
    pub fn push_means(&mut self) {
        let mean = |column: usize| {
            Cell::geometric_mean(self.rows.iter().filter_map(|(_, cells)| cells[column].ratio))
        };
        let means =
            (0..self.columns.len()).map(mean).map(|it| if it.ratio.is_some() { it } else { Cell::text("") });
        self.push("geo. mean", means.collect::<Vec<_>>());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |text: &String| printable(text).replace('|', "\\|");
        let mut lines: Vec<Vec<String>> =
            vec![[&self.title].into_iter().chain(&self.columns).map(spell).collect()];
        for (name, cells) in &self.rows {
            lines.push([name].into_iter().chain(cells.iter().map(|cell| &cell.text)).map(spell).collect());
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).fold(2, usize::max);
        let widths: Vec<usize> = (0..=self.columns.len()).map(width).collect();
        let rule =
            |(column, &width): (usize, &usize)| "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
        lines.insert(1, widths.iter().enumerate().map(rule).collect());
        for line in lines {
            write!(f, "| {:1$} |", line[0], widths[0])?;
            line.iter().zip(&widths).skip(1).try_for_each(|(text, width)| write!(f, " {text:>width$} |"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
