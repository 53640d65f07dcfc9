//! Seeded property tests of decoding: requests for every operation are generated from its schema,
//! then damaged. `DECODING_CASES=5000` makes a longer run.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod decoder;
mod generate;
mod mutate;
mod transports;

use fastrand::Rng;
use jsonschema::Validator;
use mindrail_protocol::Operation;
use serde_json::Value;

/// Two texts of 500 characters, each escaped at worst as `\u001f`, and their envelope.
const MAX_REFUSAL_BYTES: usize = 7000;

/// A valid request, and the randomness to damage it with.
struct Case {
    operation: Operation,
    seed: u64,
    request: Value,
    rng: Rng,
}

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the case of {} with seed {}", self.operation, self.seed);
        }
    }
}

fn cases(operation: Operation, usual_count: u64) -> impl Iterator<Item = Case> {
    let count = std::env::var("DECODING_CASES").map_or(usual_count, |it| it.parse().unwrap());
    let schema = operation.request_schema().to_value();
    (0..count).map(move |seed| {
        let mut rng = Rng::with_seed(seed << 8 | operation as u64);
        Case { operation, seed, request: generate::instance(&schema, &mut rng), rng }
    })
}

fn validator(schema: &Value) -> Validator {
    jsonschema::draft202012::options().should_validate_formats(true).build(schema).unwrap()
}

/// The request with its `null` fields left out, as the schemas describe it.
fn cleaned(mut request: Value) -> Value {
    fn clean(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(clean),
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(clean);
            }
            _ => {}
        }
    }
    clean(&mut request);
    request
}
