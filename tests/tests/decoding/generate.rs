//! Values that a schema accepts, with a taste for its edges.

use fastrand::Rng;
use serde_json::{Map, Value};

const LETTERS: &[char] =
    &['a', 'Z', '7', ' ', '"', '\\', '/', '\n', '\u{1b}', '`', '{', 'é', '\u{2028}', '🦀'];

pub(crate) fn instance(schema: &Value, rng: &mut Rng) -> Value {
    let bound = |keyword: &str| schema[keyword].as_u64().unwrap_or_else(|| panic!("{schema}"));
    if let Some(choices) = schema["enum"].as_array() {
        return rng.choice(choices).unwrap().clone();
    }
    match schema["type"].as_str().unwrap() {
        "boolean" => rng.bool().into(),
        "integer" => size(bound("minimum"), bound("maximum"), rng).into(),
        "string" => string(schema, rng).into(),
        "array" => {
            // The limits of long lists have tests of their own.
            let length = size(bound("minItems"), bound("maxItems").min(4), rng);
            let mut items = Vec::new();
            for _ in 0..length {
                let item = instance(&schema["items"], rng);
                if !items.contains(&item) {
                    items.push(item);
                }
            }
            items.into()
        }
        "object" => {
            let required = schema["required"].as_array().cloned().unwrap_or_default();
            let mut fields: Vec<_> = schema["properties"].as_object().unwrap().iter().collect();
            fields.retain(|(name, _)| required.iter().any(|it| it == *name) || rng.u8(..3) == 0);
            rng.shuffle(&mut fields);
            let fields = fields.into_iter().map(|(name, it)| (name.clone(), instance(it, rng)));
            fields.collect::<Map<_, _>>().into()
        }
        other => panic!("no generator for the type {other}"),
    }
}

fn size(min: u64, max: u64, rng: &mut Rng) -> u64 {
    match rng.u8(..10) {
        0 => min,
        1 => max,
        _ => rng.u64(min..=max.min(min + 12)),
    }
}

fn string(schema: &Value, rng: &mut Rng) -> String {
    if schema["format"] == "date-time" {
        let (year, month, day, second) =
            (rng.u16(1970..9999), rng.u8(1..13), rng.u8(1..29), rng.u8(..60));
        let fraction = rng.choice(["", ".5", ".123456789"]).unwrap();
        return format!("{year}-{month:02}-{day:02}T23:59:{second:02}{fraction}Z");
    }
    let length = size(1, schema["maxLength"].as_u64().unwrap_or(64), rng);
    // Marks stand at odd places only, so that none comes first, last or twice in a row.
    let mut spell = |length: u64, letters: &str, marks: &str| -> String {
        let letter = |at| {
            let marks = if at % 2 == 1 && at + 1 < length { marks } else { "" };
            let all: Vec<char> = letters.chars().chain(marks.chars()).collect();
            rng.choice(all).unwrap()
        };
        (0..length).map(letter).collect()
    };
    match schema["pattern"].as_str() {
        Some("^[0-9a-f]{64}$") => spell(64, "09af", ""),
        Some("^[A-Za-z0-9][A-Za-z0-9._:-]*$") => spell(length, "AZaz09", "._:-"),
        Some("^[a-z0-9]+([._-][a-z0-9]+)*$") => spell(length, "az09", "._-"),
        Some("^[a-z0-9*]+([._-][a-z0-9*]+)*$") => spell(length, "az09*", "._-"),
        Some(other) => panic!("no generator for the pattern {other}"),
        None => (0..length).map(|_| rng.choice(LETTERS).unwrap()).collect(),
    }
}
