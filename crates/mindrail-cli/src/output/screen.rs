//! Text for people: tables that fit a terminal, and tab-separated rows anywhere else.

use std::{env, fmt::Display, io::IsTerminal};

use comfy_table::{Cell, Color, ColumnConstraint, ContentArrangement, Row, Table, presets};

use super::safe;

/// Cells up to this wide, such as ids and statuses, are never broken.
const UNBROKEN_WIDTH: u16 = 14;

/// Collects what a command shows. Everything that is put in is escaped.
#[derive(Debug)]
pub(crate) struct Screen {
    text: String,
    /// The terminal's width, if this is for a terminal.
    width: Option<u16>,
    has_colour: bool,
}

impl Screen {
    /// An empty screen that suits `stream`.
    pub(crate) fn on(stream: &impl IsTerminal) -> Self {
        let columns = || terminal_size::terminal_size().map_or(80, |(width, _)| width.0);
        let width = stream.is_terminal().then(columns);
        let has_colour = width.is_some()
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { text: String::new(), width, has_colour }
    }

    /// Adds one line.
    pub(crate) fn line(&mut self, text: impl Display) {
        self.styled(anstyle::Style::new(), text);
    }

    /// Starts a section.
    pub(crate) fn heading(&mut self, text: impl Display) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.styled(anstyle::Style::new().bold(), text);
    }

    /// Adds a line of advice.
    pub(crate) fn hint(&mut self, text: impl Display) {
        self.styled(anstyle::Style::new().dimmed(), text);
    }

    /// Adds a table, unless it has no rows. On a terminal a cell is cut after two lines.
    pub(crate) fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() {
            return;
        }
        let rows = std::iter::once(header.map(String::from)).chain(rows);
        let Some(width) = self.width else {
            for row in rows {
                self.text += &row.each_ref().map(|cell| safe(cell)).join("\t");
                self.text.push('\n');
            }
            return;
        };
        let rows = rows.map(|cells| {
            let cell = |(text, title): (&String, &str)| match colour_of(text) {
                Some(colour) if self.has_colour && title == "STATUS" => Cell::new(text).fg(colour),
                _ => Cell::new(safe(text)),
            };
            let mut row = Row::from(cells.iter().zip(header).map(cell));
            row.max_height(2);
            row
        });
        let table = lay_out(width, rows);
        let (first, rest) = table.split_once('\n').unwrap_or((&table, ""));
        let dim = self.style(anstyle::Style::new().dimmed());
        self.text += &format!("{dim}{first}{dim:#}\n{rest}");
    }

    /// Adds labelled values, whole, leaving out empty ones. A value's own lines stay to the right
    /// of the labels, so that they cannot pass for another field.
    pub(crate) fn fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, String)>) {
        let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
        let rows = fields.map(|(label, value)| {
            let lines: Vec<_> = value.lines().map(safe).collect();
            Row::from([safe(label).into_owned(), lines.join("\n")])
        });
        self.text += &lay_out(self.width.unwrap_or(u16::MAX), rows);
    }

    /// A list with commas in it, made to break after those alone.
    pub(crate) fn breaking_at_commas(&self, list: String) -> String {
        match self.width {
            Some(_) => list.replace(' ', "\u{a0}").replace(",\u{a0}", ", "),
            None => list,
        }
    }

    pub(crate) fn into_text(self) -> String {
        self.text
    }

    fn styled(&mut self, style: anstyle::Style, text: impl Display) {
        let style = self.style(style);
        self.text += &format!("{style}{}{style:#}\n", safe(&text.to_string()));
    }

    fn style(&self, wanted: anstyle::Style) -> anstyle::Style {
        if self.has_colour { wanted } else { anstyle::Style::new() }
    }
}

fn lay_out(width: u16, rows: impl Iterator<Item = Row>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_truncation_indicator("…")
        .set_width(width)
        .add_rows(rows);
    let widths = table.column_max_content_widths();
    for (column, content) in table.column_iter_mut().zip(&widths) {
        column.set_padding((0, if column.index + 1 == widths.len() { 0 } else { 2 }));
        if *content <= UNBROKEN_WIDTH {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn colour_of(status: &str) -> Option<Color> {
    match status {
        "succeeded" => Some(Color::DarkGreen),
        "running" => Some(Color::DarkCyan),
        "blocked" => Some(Color::DarkYellow),
        "failed" => Some(Color::DarkRed),
        _ => None,
    }
}
