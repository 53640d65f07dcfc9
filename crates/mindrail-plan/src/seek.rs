//! Finds a value's line in either format: it reads up to the value and fails there, and the
//! parser says where that was. So a file without mistakes never pays for positions.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// One step from a table or an array to a value in it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Step {
    Field(&'static str),
    Item(usize),
}

/// Fails at the value that the steps lead to.
pub(crate) struct Seek<'a>(pub(crate) &'a [Step]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<(), A::Error> {
        if let [Step::Field(wanted), rest @ ..] = self.0 {
            while let Some(field) = table.next_key::<String>()? {
                if field == *wanted {
                    return table.next_value_seed(Seek(rest));
                }
                table.next_value::<IgnoredAny>()?;
            }
        }
        Err(serde::de::Error::custom("here"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        if let [Step::Item(wanted), rest @ ..] = self.0 {
            for _ in 0..*wanted {
                array.next_element::<IgnoredAny>()?;
            }
            array.next_element_seed(Seek(rest))?;
        }
        Err(serde::de::Error::custom("here"))
    }
}
