// SPDX-License-Identifier: GPL-2.0

//! A table, and its JSON, CSV and Markdown forms.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{text, Format};

/// One entry of a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
    /// People see `shown`; JSON and CSV carry `value`.
    Number {
        value: f64,
        shown: String,
    },
    Missing,
}

impl Cell {
    /// A number with its own spelling.
    pub fn shown(value: f64, shown: String) -> Self {
        Self::Number { value, shown }
    }

    /// A number with a fixed count of decimals.
    pub fn fixed(value: f64, decimals: usize) -> Self {
        Self::shown(value, format!("{value:.decimals$}"))
    }

    /// A difference, with its sign.
    pub fn signed(value: f64, decimals: usize) -> Self {
        Self::shown(value, format!("{value:+.decimals$}"))
    }

    /// A difference in percent, such as `-2.3%`.
    pub fn percent(value: f64) -> Self {
        Self::shown(value, format!("{value:+.1}%"))
    }

    /// What people see.
    pub fn display(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number { shown: text, .. } => text,
            Self::Missing => "-",
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::shown(value, number(value))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Missing, Into::into)
    }
}

/// Spells a figure with about four significant digits, and a whole number without decimals.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if value != 0.0 && !(1e-3..1e10).contains(&size) {
        return format!("{value:.2e}");
    }
    let decimals = match size {
        _ if value.fract() == 0.0 => 0,
        1000.0.. => 0,
        100.0.. => 1,
        10.0.. => 2,
        1.0.. => 3,
        _ => 4,
    };
    format!("{value:.decimals$}")
}

/// Makes text stay text in Markdown, inside a table or outside one.
pub fn escape_markdown(text: &str) -> String {
    let chars: Vec<char> = text::printable(text).chars().collect();
    let mut out = String::new();
    for (i, &c) in chars.iter().enumerate() {
        let inside_word = || {
            i > 0
                && chars[i - 1].is_alphanumeric()
                && chars.get(i + 1).is_some_and(|c| c.is_alphanumeric())
        };
        if "\\`*[]<>|&~#$".contains(c) || (c == '_' && !inside_word()) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// Keeps a spreadsheet from taking text for a formula.
fn escape_csv(text: &str) -> String {
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// Rows under headings, with a title above and notes below.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub title: Option<String>,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
    /// How many leading columns name a row. They repeat when wide text is split into blocks.
    pub keys: usize,
}

impl Table {
    pub fn new<S: Into<String>>(headings: impl IntoIterator<Item = S>) -> Self {
        Self {
            headings: headings.into_iter().map(Into::into).collect(),
            keys: 1,
            ..Self::default()
        }
    }

    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    pub fn keys(mut self, keys: usize) -> Self {
        self.keys = keys;
        self
    }

    /// Adds a row, which must have one cell for each heading.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells: Vec<Cell> = cells.into_iter().collect();
        assert_eq!(cells.len(), self.headings.len(), "row and headings differ");
        self.rows.push(cells);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// JSON is an array of objects keyed by heading. JSON and CSV omit the title and notes.
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Text => Ok(text::render(self)),
            Format::Json => super::json(&self.objects()),
            Format::Csv => self.csv(),
            Format::Markdown => Ok(self.markdown()),
        }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        super::print(&self.render(format)?)
    }

    /// Whether a column holds numbers, and so aligns to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows
            .iter()
            .any(|row| matches!(row[column], Cell::Number { .. }))
    }

    fn objects(&self) -> Vec<Map<String, Value>> {
        let value = |cell: &Cell| match cell {
            Cell::Text(text) => Value::from(text.as_str()),
            Cell::Number { value, .. } => Value::from(*value),
            Cell::Missing => Value::Null,
        };
        let object = |row: &Vec<Cell>| {
            let headings = self.headings.iter().cloned();
            headings.zip(row.iter().map(value)).collect()
        };
        self.rows.iter().map(object).collect()
    }

    fn csv(&self) -> Result<String> {
        let mut out = csv::Writer::from_writer(Vec::new());
        out.write_record(self.headings.iter().map(|heading| escape_csv(heading)))?;
        for row in &self.rows {
            out.write_record(row.iter().map(|cell| match cell {
                Cell::Text(text) => escape_csv(text),
                Cell::Number { value, .. } => value.to_string(),
                Cell::Missing => String::new(),
            }))?;
        }
        Ok(String::from_utf8(out.into_inner()?)?)
    }

    fn markdown(&self) -> String {
        fn line(cells: impl Iterator<Item = String>) -> String {
            format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
        }

        let mut out = String::new();
        if let Some(title) = &self.title {
            out += &format!("**{}**\n\n", escape_markdown(title));
        }
        out += &line(self.headings.iter().map(|text| escape_markdown(text)));
        out += &line(
            (0..self.headings.len()).map(|i| if self.is_numeric(i) { "--:" } else { "---" }.into()),
        );
        for row in &self.rows {
            out += &line(row.iter().map(|cell| escape_markdown(cell.display())));
        }
        for note in &self.notes {
            out += &format!("\n{}\n", escape_markdown(note));
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_row(name: &str) -> Table {
        let mut table = Table::new(["name", "delta"]);
        table.row([name.into(), Cell::percent(-2.345)]);
        table
    }

    #[test]
    fn csv_disarms_formulas_and_keeps_numbers() {
        let csv = one_row("=A1,\"x\"").render(Format::Csv).unwrap();
        assert_eq!(csv, "name,delta\n\"'=A1,\"\"x\"\"\",-2.345\n");
    }

    #[test]
    fn markdown_keeps_text_in_its_cell() {
        let page = one_row("a|b\n<i>_x_ this_cpu").markdown();
        let row = page.lines().last().unwrap();
        assert_eq!(row, r"| a\|b \<i\>\_x\_ this_cpu | -2.3% |");
    }

    #[test]
    fn numbers_keep_four_digits() {
        let spelled = [9.0, 1.0534, 56.789, 57812.4, 0.01234, 0.0, 2e-5].map(number);
        let expected = ["9", "1.053", "56.79", "57812", "0.0123", "0", "2.00e-5"];
        assert_eq!(spelled, expected);
    }
}
