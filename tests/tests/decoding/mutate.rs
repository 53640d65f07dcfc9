//! Damage, to a request's values or to its bytes.

use fastrand::Rng;
use serde_json::{Value, json};

/// A copy of `request` with one or two of its parts changed.
pub(crate) fn values(request: &Value, rng: &mut Rng) -> Value {
    let mut request = request.clone();
    for _ in 0..rng.u8(1..3) {
        change(pick(&mut request, rng), rng);
    }
    request
}

fn pick<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|it| it.len()));
    let Some(count) = count.filter(|count| *count > 0 && rng.u8(..5) > 0) else { return value };
    let part = match value {
        Value::Array(items) => &mut items[rng.usize(..count)],
        other => other.as_object_mut().unwrap().values_mut().nth(rng.usize(..count)).unwrap(),
    };
    pick(part, rng)
}

fn change(value: &mut Value, rng: &mut Rng) {
    match (rng.u8(..6), &mut *value) {
        (0..3, Value::String(text)) => {
            let at = text.floor_char_boundary(rng.usize(..=text.len()));
            let piece = rng.choice(["\0", "\n", " ", ".", "-", ":", "*", "A", "6", "é", "🦀"]);
            let end = if rng.bool() { at } else { text.ceil_char_boundary(at + 1) };
            text.replace_range(at..end, piece.unwrap());
        }
        (0..3, Value::Number(number)) => {
            *value = json!(number.as_f64().unwrap() + rng.choice([-1.0, 0.0, 0.5, 1.0]).unwrap());
        }
        (0..3, Value::Array(items)) => {
            let copies = rng.choice([1, 33]).unwrap();
            items.extend(items.first().map(|it| vec![it.clone(); copies]).unwrap_or_default());
        }
        (0, Value::Object(fields)) => fields.retain(|_, _| rng.u8(..4) > 0),
        (1, Value::Object(fields)) => {
            let long = "\u{1}".repeat(2000);
            let name = rng.choice(["", "extra", "commandId", "limit", "key", "type", &long]);
            fields.insert(name.unwrap().into(), stranger(rng));
        }
        (2, Value::Object(fields)) => *value = fields.values().cloned().collect(),
        (3, _) => *value = Value::Null,
        (4, _) => *value = value.to_string().into(),
        _ => *value = stranger(rng),
    }
}

fn stranger(rng: &mut Rng) -> Value {
    let strangers = [
        json!(null),
        json!(true),
        json!(0),
        json!(-1),
        json!(1e300),
        json!(u64::MAX),
        json!(""),
        json!("a"),
        json!("\u{1}".repeat(8001)),
        json!([]),
        json!([[]]),
        json!({}),
    ];
    rng.choice(strangers).unwrap()
}

/// The JSON text of `message`, cut, repeated or spliced at any byte.
pub(crate) fn bytes(message: &Value, rng: &mut Rng) -> Vec<u8> {
    let mut text = message.to_string().into_bytes();
    let at = rng.usize(..text.len());
    let end = rng.usize(at..=text.len().min(at + 40));
    let piece = match rng.u8(..6) {
        0 => return text[..at].to_vec(),
        1 => Vec::new(),
        2 => text[at..end].repeat(2),
        3 => rng.choice(["[", "{\"a\":"]).unwrap().repeat(3000).into_bytes(),
        4 => rng.choice(["\\ud800", "\\u0000", "1e999", "\"", ",", "}"]).unwrap().into(),
        _ => vec![rng.u8(..)],
    };
    text.splice(at..end, piece);
    text
}

/// `value` as a careless MCP host sends it: whatever is not a string may arrive as one.
pub(crate) fn quoted(value: &Value, rng: &mut Rng) -> Value {
    let mut copy = value.clone();
    let parts: Vec<&mut Value> = match &mut copy {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    for part in parts.into_iter().filter(|part| !part.is_string()) {
        let inner = quoted(part, rng);
        *part = if rng.bool() { inner.to_string().into() } else { inner };
    }
    copy
}
