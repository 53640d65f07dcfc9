//! Commands that only the holder of a lease may send.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    decode::{SideFields, fill, with_side_fields},
    schema::join_objects,
    values::*,
};

/// A command's own input beside the fence. In JSON they are one flat object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fenced<T> {
    /// The proof that the sender holds the task.
    #[serde(flatten)]
    pub fence: Fence,
    /// The command's own fields.
    #[serde(flatten)]
    pub input: T,
}

impl Fence {
    /// `input`, to be sent under this fence.
    pub fn with<T>(&self, input: T) -> Fenced<T> {
        Fenced { fence: self.clone(), input }
    }
}

#[derive(Default)]
struct FenceFields {
    task_id: Option<TaskId>,
    session_id: Option<SessionId>,
    lease_id: Option<LeaseId>,
    fencing_token: Option<FencingToken>,
}

impl SideFields for FenceFields {
    fn names(&self) -> &'static [&'static str] {
        &["taskId", "sessionId", "leaseId", "fencingToken"]
    }

    fn read<'de, A: de::MapAccess<'de>>(
        &mut self,
        name: &'static str,
        object: &mut A,
    ) -> Result<(), A::Error> {
        match name {
            "taskId" => fill(&mut self.task_id, name, object),
            "sessionId" => fill(&mut self.session_id, name, object),
            "leaseId" => fill(&mut self.lease_id, name, object),
            _ => fill(&mut self.fencing_token, name, object),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Fenced<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = FenceFields::default();
        let input = T::deserialize(with_side_fields(deserializer, &mut fields))?;
        let missing = <D::Error as de::Error>::missing_field;
        let fence = Fence {
            task_id: fields.task_id.ok_or_else(|| missing("taskId"))?,
            session_id: fields.session_id.ok_or_else(|| missing("sessionId"))?,
            lease_id: fields.lease_id.ok_or_else(|| missing("leaseId"))?,
            fencing_token: fields.fencing_token.ok_or_else(|| missing("fencingToken"))?,
        };
        Ok(Self { fence, input })
    }
}

impl<T: JsonSchema> JsonSchema for Fenced<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let own = T::json_schema(generator);
        let description = own.get("description").cloned();
        let mut schema = join_objects(Fence::json_schema(generator), own);
        schema.insert("description".into(), description.unwrap_or_default());
        schema
    }
}
