//! Undoes what MCP hosts do to arguments, by the declared types. What still does not fit is left
//! as it came, for the decoder to refuse.

use rmcp::model::JsonObject;
use serde_json::Value;

/// The declared type of a value.
pub(crate) enum Shape {
    Text,
    Integer,
    Boolean,
    List(Box<Shape>),
    Object(Vec<Field>),
}

pub(crate) struct Field {
    name: String,
    is_required: bool,
    shape: Shape,
}

impl Shape {
    pub(crate) fn of(schema: &JsonObject) -> Self {
        let inner = |schema: &Value| schema.as_object().map_or(Self::Text, Self::of);
        match schema.get("type").and_then(Value::as_str) {
            Some("integer") => Self::Integer,
            Some("boolean") => Self::Boolean,
            Some("array") => Self::List(Box::new(schema.get("items").map_or(Self::Text, inner))),
            Some("object") => {
                let required = schema.get("required").and_then(Value::as_array);
                let properties = schema.get("properties").and_then(Value::as_object);
                let fields = properties.into_iter().flatten().map(|(name, schema)| Field {
                    name: name.clone(),
                    is_required: required.is_some_and(|all| all.iter().any(|it| it == name)),
                    shape: inner(schema),
                });
                Self::Object(fields.collect())
            }
            _ => Self::Text,
        }
    }

    pub(crate) fn has_field(&self, name: &str) -> bool {
        matches!(self, Self::Object(fields) if fields.iter().any(|field| field.name == name))
    }

    /// Reads values that were sent as JSON strings, and drops optional ones that are empty.
    pub(crate) fn coerce(&self, value: &mut Value) {
        if let Value::String(text) = value
            && let Some(meant) = self.unquote(text)
        {
            *value = meant;
        }
        match (self, value) {
            (Self::List(item), Value::Array(items)) => {
                items.iter_mut().for_each(|value| item.coerce(value));
            }
            (Self::Object(fields), Value::Object(object)) => object.retain(|name, value| {
                let Some(field) = fields.iter().find(|it| it.name == *name) else { return true };
                field.shape.coerce(value);
                field.is_required || !(value.is_null() || value == "")
            }),
            _ => {}
        }
    }

    fn unquote(&self, text: &str) -> Option<Value> {
        if matches!(self, Self::Text) {
            return None;
        }
        serde_json::from_str(text).ok().filter(|meant| {
            matches!(
                (self, meant),
                (_, Value::Null)
                    | (Self::Integer, Value::Number(_))
                    | (Self::Boolean, Value::Bool(_))
                    | (Self::List(_), Value::Array(_))
                    | (Self::Object(_), Value::Object(_))
            )
        })
    }
}
