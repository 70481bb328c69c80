//! `terraform_data`: a value that is kept in state and has a resource's life cycle.

use async_trait::async_trait;

use crate::backends::toolkit::{Found, ResourceType, id_attribute};
use crate::engine::{BackendError, JobLog, MovedObject, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, Path, ResourceSchema, Str, Type, Value};

pub struct TerraformData;

#[async_trait]
impl<C: Sync> ResourceType<C> for TerraformData {
    fn schema(&self) -> ResourceSchema {
        schema()
    }

    /// As in Terraform, it takes over from `null_resource`.
    fn move_object(&self, schema: &ResourceSchema, moved: MovedObject<'_>) -> Option<Object> {
        if moved.type_name != "null_resource" || !moved.provider.ends_with("hashicorp/null") {
            return None;
        }
        let old = Value::from_json(&moved.instance.attributes).ok()?;
        let attributes = schema.block.empty_value().with("triggers_replace", old.get("triggers").clone());
        Some(object(old.get("id").as_text()?, &attributes))
    }

    async fn read(&self, _: &C, _: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        objects.iter().map(|&object| Ok(Some(object.clone()))).collect()
    }

    async fn find(&self, _: &C, _: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        vec![Ok(None); planned.len()]
    }

    async fn import(&self, _: &C, schema: &ResourceSchema, id: &str) -> Found {
        Ok(Some(object(id.into(), &schema.block.empty_value())))
    }

    async fn plan(&self, _: &C, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(plan(request))
    }

    async fn create(&self, _: &C, write: Write<'_>) -> Result<Object, BackendError> {
        Ok(object(uuid::Uuid::new_v4().to_string().into(), write.planned))
    }

    async fn update(&self, _: &C, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        Ok(object(live.id.clone(), write.planned))
    }

    async fn delete(&self, _: &C, _: &ResourceSchema, _: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        Ok(())
    }
}

fn schema() -> ResourceSchema {
    let block = BlockSchema::new([
        id_attribute(),
        Attribute::optional("input", Type::Dynamic).described("Any value, which `output` repeats once it is applied."),
        Attribute::server_owned("output", Type::Dynamic),
        Attribute::optional("triggers_replace", Type::Dynamic).replaces(),
    ]);
    ResourceSchema { state_only: true, ..ResourceSchema::new("terraform_data", block) }
}

/// `output` is unknown whenever `input` changes, which is how documents defer a value to the apply.
fn plan(request: PlanRequest<'_>) -> Proposal {
    let mut proposal = request.by_schema();
    let changes = |name| request.live.is_some_and(|live| live.attributes.get(name) != request.arguments.get(name));
    if changes("triggers_replace") {
        proposal.replaces.push(Path::ROOT.attribute("triggers_replace"));
    }

    let input = request.arguments.get("input");
    let is_output_known = if request.live.is_some() { !changes("input") } else { input.is_null() };
    let output = if is_output_known { input.clone() } else { Value::unknown(input.ty()) };
    proposal.attributes = proposal.attributes.with("output", output);
    proposal
}

/// The object that `planned` becomes.
fn object(id: Str, planned: &Value) -> Object {
    let attributes = planned.with("id", Value::string(id.clone())).with("output", planned.get("input").clone());
    Object::new(id, attributes, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(input: Value, trigger: Value) -> Value {
        schema().block.empty_value().with("input", input).with("triggers_replace", trigger)
    }

    fn planned(before: Option<Value>, arguments: &Value) -> Proposal {
        let live = before.map(|before| object("id".into(), &before));
        plan(PlanRequest {
            schema: &schema(),
            live: live.as_ref(),
            tracked: live.as_ref(),
            was_applied: false,
            arguments,
            written: arguments,
            place_of: &|_| None,
        })
    }

    #[test]
    fn the_output_is_unknown_exactly_while_the_input_changes() {
        let cases = [
            (None, Value::NULL, "null"),
            (None, "a".into(), "(known after apply)"),
            (Some("a"), "a".into(), r#""a""#),
            (Some("a"), "b".into(), "(known after apply)"),
            (Some("a"), Value::NULL, "(known after apply)"),
            (Some("a"), Value::from("b").sensitive(), "(known after apply)"),
        ];
        for (before, input, expected) in cases {
            let proposal =
                planned(before.map(|input| arguments(input.into(), Value::NULL)), &arguments(input, Value::NULL));
            assert_eq!(proposal.attributes.get("output").to_string(), expected);
            assert!(proposal.replaces.is_empty());
        }
    }

    #[test]
    fn a_trigger_that_goes_from_null_to_empty_replaces() {
        let proposal = planned(Some(arguments(Value::NULL, Value::NULL)), &arguments(Value::NULL, Value::tuple([])));
        assert_eq!(proposal.replaces, [Path::ROOT.attribute("triggers_replace")]);
    }
}
