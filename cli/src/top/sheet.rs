//! The table of a screen, before it is sorted, filtered and drawn.

use std::cmp::Ordering;

use waylay_format::settings::Ranks;

use super::screens::Screen;
use crate::table::{Align, Table};
use waylay_analysis::units;

#[derive(Default)]
pub struct Sheet {
    pub title: String,
    /// Lines between the title and the table.
    pub notes: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// The title of the column that the rows are sorted by at first.
    pub order: &'static str,
}

pub struct Column {
    pub title: String,
    /// Elastic columns have at least this width, and share what is left over.
    pub width: u16,
    pub align: Align,
    /// The column is left out where it does not fit beside all the others.
    pub is_optional: bool,
}

pub struct Row {
    pub cells: Vec<Cell>,
    pub rank: Option<u32>,
    /// What Enter opens.
    pub target: Option<Screen>,
    pub tone: Tone,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Faint,
    Notable,
    Grave,
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    /// What it sorts by, the greatest first, if not by its text.
    pub number: Option<f64>,
}

impl Column {
    pub fn new(title: &str, width: u16, align: Align) -> Self {
        Self { title: title.to_owned(), width, align, is_optional: false }
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), number: None }
    }

    pub fn number(number: f64, text: String) -> Self {
        Self { text, number: Some(number) }
    }

    pub fn seconds(seconds: f64) -> Self {
        Self::number(seconds, units::seconds(seconds))
    }

    pub fn bytes(bytes: f64) -> Self {
        if bytes < 1.0 { Self::default() } else { Self::number(bytes, units::bytes(bytes as u64)) }
    }

    pub fn rate(number: f64) -> Self {
        Self::number(number, rate(number))
    }

    /// Empty cells come last.
    fn compare(&self, other: &Self) -> Ordering {
        let by_number = || other.number.unwrap_or(f64::MIN).total_cmp(&self.number.unwrap_or(f64::MIN));
        self.text
            .is_empty()
            .cmp(&other.text.is_empty())
            .then_with(by_number)
            .then_with(|| self.text.cmp(&other.text))
    }
}

impl Sheet {
    pub fn sort(&mut self, column: usize, is_reversed: bool) {
        self.rows.sort_by(|one, other| one.cells[column].compare(&other.cells[column]));
        if is_reversed {
            self.rows.reverse();
        }
    }

    /// Keeps the rows of some ranks, such as `0,4-7`, or else those with a name that holds the text.
    pub fn filter(&mut self, text: &str) {
        let (ranks, text) = (text.parse::<Ranks>().ok(), text.trim().to_lowercase());
        let is_named = |cell: &Cell| cell.number.is_none() && cell.text.to_lowercase().contains(&text);
        self.rows.retain(|row| match (&ranks, row.rank) {
            _ if text.is_empty() => true,
            (Some(ranks), Some(rank)) => ranks.contains(rank),
            _ => row.cells.iter().any(is_named),
        });
    }

    /// For printing, where there is no history to show.
    pub fn table(self) -> Table {
        let is_shown: Vec<_> = self.columns.iter().map(|column| column.title != "history").collect();
        let columns = self.columns.iter().zip(&is_shown).filter(|it| *it.1);
        let mut table = Table::new(&columns.map(|(it, _)| (it.title.as_str(), it.align)).collect::<Vec<_>>());
        for row in self.rows {
            table.row(row.cells.into_iter().zip(&is_shown).filter(|it| *it.1).map(|(cell, _)| cell.text));
        }
        table
    }
}

/// `0.5`, `12`, `3.4k`, `56M`.
pub fn rate(number: f64) -> String {
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, unit) = units.into_iter().find(|(size, _)| number >= size * 0.9995).unwrap_or((1.0, ""));
    let decimals = usize::from(number > 0.0 && number / size < 9.95);
    format!("{:.decimals$}{unit}", number / size)
}

/// The last `most` values as bars, with the greatest at full height. Only zero is blank.
pub fn sparkline(values: impl ExactSizeIterator<Item = f64> + Clone, most: usize) -> String {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let values = values.clone().skip(values.len().saturating_sub(most));
    let greatest = values.clone().fold(f64::MIN_POSITIVE, f64::max);
    values.map(|value| BARS[((value / greatest * 8.0).ceil() as usize).min(8)]).collect()
}
