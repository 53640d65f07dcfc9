//! Splits some keys off an object while the rest decode as a closed struct.
//!
//! serde's `flatten` would buffer the object, let unknown keys through and lose error paths.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, Visitor, value::StrDeserializer},
    forward_to_deserialize_any,
};

use super::Strict;

/// Fields that stand beside a struct's own in one object.
pub(crate) trait SideFields {
    fn names(&self) -> &'static [&'static str];

    /// Reads the value of `name`, which is one of [`names`](Self::names).
    fn read<'de, A: MapAccess<'de>>(
        &mut self,
        name: &'static str,
        object: &mut A,
    ) -> Result<(), A::Error>;
}

/// Reads the next value into `slot`, which a repeated key finds full.
pub(crate) fn fill<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    slot: &mut Option<T>,
    name: &'static str,
    object: &mut A,
) -> Result<(), A::Error> {
    match slot.replace(object.next_value_seed(Strict(PhantomData))?) {
        Some(_) => Err(A::Error::duplicate_field(name)),
        None => Ok(()),
    }
}

/// A deserializer of one struct that hands `side` its keys and hides them from the struct.
pub(crate) fn with_side_fields<'de, D: Deserializer<'de>>(
    inner: D,
    side: &mut impl SideFields,
) -> impl Deserializer<'de, Error = D::Error> {
    Split { inner, side }
}

/// In turn the deserializer, its visitor and the object that is visited.
struct Split<'a, T, S> {
    inner: T,
    side: &'a mut S,
}

impl<'de, D: Deserializer<'de>, S: SideFields> Deserializer<'de> for Split<'_, D, S> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Split { inner: visitor, side: self.side })
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>, S: SideFields> Visitor<'de> for Split<'_, V, S> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Split { inner: object, side: self.side })
    }
}

impl<'de, A: MapAccess<'de>, S: SideFields> MapAccess<'de> for Split<'_, A, S> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        mut seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        loop {
            match self.inner.next_key_seed(SortKey { side: self.side.names(), own: seed })? {
                None => return Ok(None),
                Some(Key::Own(key)) => return Ok(Some(key)),
                Some(Key::Side(name, unused)) => {
                    self.side.read(name, &mut self.inner)?;
                    seed = unused;
                }
            }
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(Strict(seed))
    }
}

/// Sorts one key: a side field's gives the struct's seed back unused.
struct SortKey<K> {
    side: &'static [&'static str],
    own: K,
}

enum Key<K, V> {
    Side(&'static str, K),
    Own(V),
}

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for SortKey<K> {
    type Value = Key<K, K::Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de, K: DeserializeSeed<'de>> Visitor<'de> for SortKey<K> {
    type Value = Key<K, K::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        match self.side.iter().find(|name| **name == key) {
            Some(name) => Ok(Key::Side(name, self.own)),
            None => self.own.deserialize(StrDeserializer::new(key)).map(Key::Own),
        }
    }
}
