//! The manual's page on refusals.

use super::{
    Entry, Era, REGISTER, Refusal,
    check::{COLUMNS, joined},
    matrix::{Columns, EVERY_METHOD, FILE, GROUPS, SDK_VERSION},
};

/// The text of `docs/refusals.md`.
pub fn page() -> String {
    let headings = COLUMNS.map(|(mode, era)| format!("{mode}, {era}"));
    let mut matrix = format!("| Methods | {} |\n|---|---|---|---|---|\n", headings.join(" | "));
    matrix += &matrix_row("**Every method**, and in addition:", &EVERY_METHOD);
    for group in GROUPS {
        matrix +=
            &matrix_row(&format!("{}: {}", group.name, quoted(group.methods)), &group.channels);
    }
    format!(
        include_str!("page.txt"),
        file = FILE,
        version = SDK_VERSION,
        register = REGISTER.iter().map(register_row).collect::<String>(),
        matrix = matrix,
    )
}

fn quoted(methods: &[&str]) -> String {
    joined(methods.iter().map(|method| format!("`{method}`")))
}

fn matrix_row(label: &str, columns: &Columns) -> String {
    format!("| {label} | {} |\n", columns.map(|sets| joined(sets.concat())).join(" | "))
}

fn register_row(entry: &Entry) -> String {
    let methods = if entry.methods.is_empty() { "all".into() } else { quoted(entry.methods) };
    let channels = Era::ALL.map(|era| match entry.refusal {
        Refusal::Gate(cause) => format!("HTTP {}, `{}`", cause.status().as_u16(), cause.code()),
        _ => entry.channel(era).to_string(),
    });
    format!("| {} | {methods} | {} |\n", entry.when, channels.join(" | "))
}
