//! The serde plumbing behind flat, closed request objects.

mod side_fields;
mod strict;

pub(crate) use side_fields::*;
pub(crate) use strict::*;

use serde::{Deserialize, Deserializer};

/// Reads `null` as the field's default, since in a request it means absent.
pub(crate) fn or_default<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + Default,
    D: Deserializer<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
