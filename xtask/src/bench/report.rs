//! Figures, as Markdown tables.

use std::time::Duration;

/// The middle one of some measurements.
pub(super) fn median<T: PartialOrd + Copy + Default>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.get(values.len() / 2).copied().unwrap_or_default()
}

pub(super) fn time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1000.0 {
        millis if millis < 1.0 => format!("{:.0} µs", millis * 1000.0),
        millis if millis < 20.0 => format!("{millis:.1} ms"),
        millis => format!("{millis:.0} ms"),
    }
}

/// A time on a small input, the same on a large one, and the second over the first.
pub(super) fn growth(small: Duration, large: Duration) -> String {
    format!("{} | {} | {:.2}", time(small), time(large), large.div_duration_f64(small))
}

/// Prints the top of a table. `columns` and each later [`row`] are cells joined by ` | `.
pub(super) fn table(title: &str, columns: &str) {
    println!("\n## {title}\n");
    row(columns);
    println!("|{}", "---|".repeat(columns.split(" | ").count()));
}

pub(super) fn row(cells: impl std::fmt::Display) {
    println!("| {cells} |");
}
