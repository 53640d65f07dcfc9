//! Other people's text, made safe to show.

use std::{borrow::Cow, fmt::Write};

/// Whether `c` could drive a terminal, reorder the text around it, or hide.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` as one line, with control and direction-changing characters written as escapes.
pub(crate) fn safe(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, |c, shown| shown.extend(c.escape_default()))
}

/// `data` as one line of JSON, in which those characters are `\u` escapes.
pub(crate) fn json_line(data: &impl serde::Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(data)?;
    let json = replace_unsafe(&json, |c, shown| {
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(shown, "\\u{unit:04x}");
        }
    });
    Ok(format!("{json}\n"))
}

/// `text` as a TOML string, in which those characters are `\U` escapes.
pub(crate) fn toml_string(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', r#"\""#);
    let text = replace_unsafe(&text, |c, shown| {
        let _ = write!(shown, "\\U{:08x}", u32::from(c));
    });
    format!("\"{text}\"")
}

fn replace_unsafe(text: &str, escape: impl Fn(char, &mut String)) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if is_unsafe(c) { escape(c, &mut shown) } else { shown.push(c) }
    }
    shown.into()
}
