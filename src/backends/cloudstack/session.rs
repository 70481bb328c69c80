//! A connected cloud: what is alike for every type.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::client::{Client, Command, Locator};
use super::instance;
use super::resource::{Change, Draft, ResourceType, Sighting, TYPES, Wanted};
use super::view::Notes;
use super::writer::{Trail, Writer, may_pass};
use crate::engine::{
    BackendError, ErrorClass, JobLog, Listed, Observation, PlanRequest, Proposal, Session, Write, diff,
};
use crate::model::{Diagnostics, Object, ResourceSchema, Str, Type, UniqueKey, Value};

pub struct Cloud(pub Client);

fn type_of(schema: &ResourceSchema) -> &'static dyn ResourceType {
    TYPES.into_iter().find(|it| it.name() == schema.name).expect("the engine only asks about declared types")
}

fn observation(schema: &ResourceSchema, sighting: Sighting) -> Observation {
    match sighting {
        Ok(Some(view)) => Observation::Present(view.into_object(schema)),
        Ok(None) => Observation::Absent,
        Err(error) => Observation::Unreadable(error),
    }
}

#[async_trait]
impl Session for Cloud {
    fn endpoint(&self) -> Str {
        self.0.endpoint()
    }

    async fn probe(&self) -> Result<(), BackendError> {
        self.0.call(&Command::new("listZones")).await.map(drop)
    }

    fn concurrency(&self) -> usize {
        10
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        let wanted = objects.iter().map(|it| Wanted {
            locator: Locator::parse(&it.id),
            known: &it.attributes,
            owed_start: Notes::of(it).owed_start,
        });
        let sightings = type_of(schema).read(&self.0, &wanted.collect::<Vec<_>>()).await;
        sightings.into_iter().map(|sighting| observation(schema, sighting)).collect()
    }

    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        type_of(schema).find(&self.0, wanted).await.into_iter().map(|sighting| observation(schema, sighting)).collect()
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        observation(schema, type_of(schema).import(&self.0, Locator::parse(id.trim())).await)
    }

    fn claim(&self, schema: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        type_of(schema).claim(imported, &schema.block.without_blanks(arguments))
    }

    async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        type_of(schema).list(&self.0, scopes).await
    }

    async fn contents(&self, schema: &ResourceSchema, parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        type_of(schema).contents(&self.0, &Locator::parse(&parent.id)).await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let arguments = request.schema.block.without_blanks(request.arguments);
        let proposal = PlanRequest { arguments: &arguments, ..request }.by_schema();
        let notes = request.tracked.map(Notes::of).unwrap_or_default();
        let tracked = request.tracked.map_or(Value::NULL, |tracked| tracked.attributes.clone());
        let respelled = notes.respell(&proposal.attributes, &tracked);
        let mut draft = Draft {
            attributes: respelled.clone(),
            arguments: &arguments,
            live: request.live.map(|live| &live.attributes),
            is_import: notes.is_import,
            owes_start: notes.owed_start.is_some(),
            replaces: Vec::new(),
            warnings: Diagnostics::default(),
        };
        if request.live.is_none() {
            // The project is part of a name, so a successor spells it alike, and stays where an omitted one is unmanaged.
            let is_inherited = draft.is_omitted("project") && respelled.get("project").is_unknown();
            let project = if is_inherited { &tracked } else { &respelled }.get("project");
            let project = if project.is_null() { Value::null(Type::String) } else { project.clone() };
            draft.attributes = proposal.attributes.with("project", project);
        }
        self.0.project_id(draft.new_text("project")).await?;
        type_of(request.schema).plan(&self.0, &mut draft).await?;
        Ok(Proposal { attributes: draft.attributes, replaces: draft.replaces, diagnostics: draft.warnings, ..proposal })
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::new(&self.0, write.jobs, None, write.planned);
        let outcome = type_of(write.schema).create(&mut writer, write.planned).await;
        conclude(write.schema, &writer, outcome).await
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let (locator, planned) = (Locator::parse(&live.id), write.planned);
        let mut writer = Writer::new(&self.0, write.jobs, Some(locator.clone()), planned);
        writer.owed_start = Notes::of(live).owed_start;
        let live = &live.attributes;
        let change = Change { locator, live, planned, diff: diff(Some(&write.schema.block), live, planned) };
        let outcome = type_of(write.schema).update(&mut writer, &change).await;
        conclude(write.schema, &writer, outcome).await
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, jobs: &dyn JobLog) -> Result<(), BackendError> {
        let locator = Locator::parse(&live.id);
        let mut writer = Writer::new(&self.0, jobs, Some(locator.clone()), &live.attributes);
        let outcome = type_of(schema).delete(&mut writer, &locator, &live.attributes).await;
        outcome.map_err(|error| if writer.has_effect() && may_pass(&error) { in_doubt(error) } else { error })
    }

    /// How the jobs ended shows in the object. A failed deployment, for one, leaves an instance behind.
    async fn await_job(
        &self,
        schema: &ResourceSchema,
        job: &str,
        sent: &Value,
    ) -> Result<Option<Object>, BackendError> {
        let trail: Trail = serde_json::from_str(job)
            .map_err(|error| BackendError::rejected(format!("the journal's note of a job cannot be read: {error}")))?;
        for job in &trail.jobs {
            self.0.await_job(job).await?;
        }
        if let Some(stopped) = &trail.stopped {
            instance::start_again(&self.0, &Locator::parse(stopped)).await?;
        }
        let Some(made) = &trail.made else { return Ok(None) };
        Ok(type_of(schema).read_one(&self.0, Locator::parse(made), sent).await?.map(|view| view.into_object(schema)))
    }

    async fn read_data(&self, schema: &ResourceSchema, _: &Value) -> Result<Value, BackendError> {
        Err(BackendError::new(ErrorClass::Unsupported, format!("trueup has no data source {}", schema.name)))
    }
}

/// Reads what a write has left, whether it ended well or not.
async fn conclude(
    schema: &ResourceSchema,
    writer: &Writer<'_>,
    outcome: Result<(), BackendError>,
) -> Result<Object, BackendError> {
    let failure = match outcome {
        Err(error) if !writer.has_effect() => return Err(error),
        Err(error) if may_pass(&error) => return Err(in_doubt(error)),
        outcome => outcome.err(),
    };
    let sighting = match &writer.locator {
        Some(locator) => type_of(schema).read_one(&writer.client, locator.clone(), &writer.known).await,
        None => Ok(None),
    };
    match (failure, sighting.map(|view| view.map(|view| view.owing(writer.owed_start).into_object(schema)))) {
        (None, Ok(Some(object))) => Ok(object),
        (None, Ok(None)) => Err(in_doubt(BackendError::rejected("the object is not listed after it was written"))),
        (Some(error), Ok(written)) => Err(BackendError { written: written.map(Box::new), ..error }),
        (Some(error), Err(_)) | (None, Err(error)) => Err(in_doubt(error)),
    }
}

fn in_doubt(error: BackendError) -> BackendError {
    BackendError { class: ErrorClass::OutcomeUnknown, ..error }
}
