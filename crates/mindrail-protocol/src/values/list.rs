//! Lists of bounded length.

use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Evidence, InvalidValue, Name, TaskId, Text};
use crate::decode::Strict;

/// From `MIN` to `MAX` items. Clones share them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct List<T, const MIN: usize, const MAX: usize>(Arc<[T]>);

impl<T, const MIN: usize, const MAX: usize> List<T, MIN, MAX> {
    /// Checks the length.
    pub fn new(items: Vec<T>) -> Result<Self, InvalidValue> {
        match items.len() {
            length if length < MIN || length > MAX => Err(Self::rule()),
            0 => Ok(Self(Arc::default())),
            _ => Ok(Self(items.into())),
        }
    }

    /// A list of one item.
    pub fn one(item: T) -> Self {
        const { assert!(MIN <= 1 && MAX >= 1) };
        Self(Arc::new([item]))
    }

    fn rule() -> InvalidValue {
        InvalidValue(format!("must hold {MIN}-{MAX} items"))
    }
}

impl<T, const MAX: usize> Default for List<T, 0, MAX> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T, const MIN: usize, const MAX: usize> Deref for List<T, MIN, MAX> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>, const MIN: usize, const MAX: usize> Deserialize<'de>
    for List<T, MIN, MAX>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Items(PhantomData))
    }
}

struct Items<T, const MIN: usize, const MAX: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MIN: usize, const MAX: usize> de::Visitor<'de>
    for Items<T, MIN, MAX>
{
    type Value = List<T, MIN, MAX>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        // Reading stops at the first item too many, so an oversized list is refused quickly.
        while items.len() <= MAX
            && let Some(item) = array.next_element_seed(Strict(PhantomData))?
        {
            items.push(item);
        }
        List::new(items).map_err(de::Error::custom)
    }
}

impl<T: JsonSchema, const MIN: usize, const MAX: usize> JsonSchema for List<T, MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let items = generator.subschema_for::<T>();
        json_schema!({ "type": "array", "items": items, "minItems": MIN, "maxItems": MAX })
    }
}

/// A [`List`] in which no item appears twice. The order is kept.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Set<T, const MIN: usize, const MAX: usize>(List<T, MIN, MAX>);

impl<T: Ord + fmt::Display, const MIN: usize, const MAX: usize> Set<T, MIN, MAX> {
    /// Checks the length, and that the items differ.
    pub fn new(items: Vec<T>) -> Result<Self, InvalidValue> {
        Self::distinct(List::new(items)?)
    }

    fn distinct(list: List<T, MIN, MAX>) -> Result<Self, InvalidValue> {
        let mut sorted: Vec<&T> = list.iter().collect();
        sorted.sort_unstable();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(InvalidValue(format!("must not list {} twice", pair[0]))),
            None => Ok(Self(list)),
        }
    }
}

impl<T, const MAX: usize> Default for Set<T, 0, MAX> {
    fn default() -> Self {
        Self(List::default())
    }
}

impl<T, const MIN: usize, const MAX: usize> Deref for Set<T, MIN, MAX> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T, const MIN: usize, const MAX: usize> Deserialize<'de> for Set<T, MIN, MAX>
where
    T: Deserialize<'de> + Ord + fmt::Display,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::distinct(List::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl<T: JsonSchema, const MIN: usize, const MAX: usize> JsonSchema for Set<T, MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = List::<T, MIN, MAX>::json_schema(generator);
        schema.insert("uniqueItems".into(), true.into());
        schema
    }
}

/// The most tasks that one task can depend on.
pub const MAX_DEPENDENCIES: usize = 1000;

/// What must be true for a goal or a task to count as done.
pub type Criteria = List<Text<1000>, 1, 32>;
/// What an agent can do, or what a task needs.
pub type Capabilities = Set<Name, 0, 64>;
/// The tasks that must succeed before another is ready.
pub type Dependencies = Set<TaskId, 0, MAX_DEPENDENCIES>;
/// What backs up a checkpoint.
pub type EvidenceList = List<Evidence, 0, 32>;
