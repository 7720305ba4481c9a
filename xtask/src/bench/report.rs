//! Medians, targets and Markdown tables.

use std::fmt;

/// A measurement, absent when its system was left out.
pub type Figure = Option<f64>;

pub fn median(mut values: Vec<f64>) -> Figure {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

pub fn ratio(ours: Figure, theirs: Figure) -> Figure {
    Some(ours? / theirs?)
}

pub fn number(figure: Figure) -> String {
    match figure {
        None => "–".to_owned(),
        Some(value) if value < 10.0 => format!("{value:.2}"),
        Some(value) if value < 100.0 => format!("{value:.1}"),
        Some(value) => thousands(value.round() as u64),
    }
}

pub fn thousands(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", thousands(value / 1000), value % 1000),
    }
}

pub fn verdict(target: &str, met: Option<bool>) -> String {
    let outcome = match met {
        Some(true) => "met",
        Some(false) => "**missed**",
        None => "not measured",
    };
    format!("{target}: {outcome}")
}

pub fn at_least(figure: Figure, target: f64) -> String {
    verdict(&format!("≥ {}", number(Some(target))), figure.map(|value| value >= target))
}

pub fn at_most(figure: Figure, target: f64) -> String {
    verdict(&format!("≤ {}", number(Some(target))), figure.map(|value| value <= target))
}

pub struct Table<const N: usize> {
    title: &'static str,
    headings: [&'static str; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(title: &'static str, headings: [&'static str; N]) -> Self {
        Self { title, headings, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: [String; N]) {
        self.rows.push(cells);
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "### {}\n", self.title)?;
        writeln!(out, "| {} |\n|{}", self.headings.join(" | "), "---|".repeat(N))?;
        self.rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_order_and_outliers() {
        assert_eq!(median(vec![900.0, 1.0, 5.0]), Some(5.0));
        assert_eq!(median(vec![4.0, 1.0, 900.0, 2.0]), Some(3.0));
        assert_eq!(median(vec![7.0]), Some(7.0));
        assert_eq!(median(vec![]), None);
    }

    #[test]
    fn a_target_is_neither_met_nor_missed_without_the_peer() {
        assert_eq!(at_least(ratio(Some(8.0), Some(2.0)), 4.0), "≥ 4.00: met");
        assert_eq!(at_most(ratio(Some(8.0), Some(2.0)), 3.0), "≤ 3.00: **missed**");
        assert_eq!(at_least(ratio(Some(8.0), None), 4.0), "≥ 4.00: not measured");
    }

    #[test]
    fn large_figures_are_grouped_in_thousands() {
        assert_eq!(number(Some(1_002_030.4)), "1,002,030");
        assert_eq!(number(Some(999.6)), "1,000");
    }
}
