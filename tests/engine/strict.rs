//! A system that refuses every dangling reference and duplicate key, and can be made to misbehave.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use trueup::engine::{
    Backend, BackendError, ConnectContext, ErrorClass, Impact, JobLog, Listed, Observation, Operation, PlanRequest,
    PlannedUpdates, Proposal, Session, SideEffect, Write,
};
use trueup::model::{
    Attribute, BlockSchema, Object, Path, Presence, ProviderSchema, Reference, ReferenceKind, ResourceSchema, Str,
    Type, UniqueKey, Value,
};

/// The arguments that name other objects. `uses` may be emptied for a while, and `needs` may not.
const REFERENCES: [(&str, ReferenceKind); 3] =
    [("uses", ReferenceKind::Blocking), ("needs", ReferenceKind::Blocking), ("inside", ReferenceKind::Parent)];

#[derive(Clone)]
pub struct Strict {
    schema: Arc<ProviderSchema>,
    world: Arc<Mutex<World>>,
    endpoint: Str,
}

#[derive(Default)]
pub struct World {
    objects: BTreeMap<Str, Value>,
    made: usize,
    /// The id of a job that has just started, which is that of its object.
    job: Option<Str>,
    /// Each write that took effect, such as "create a".
    pub log: Vec<String>,
    /// Each write that was refused because it would have broken a rule.
    pub violations: Vec<String>,
    /// What to do, once, about the call that would log this line. Reads are "read".
    pub faults: Vec<(String, Fault)>,
    /// What an update or a delete of the first node does to the second.
    pub side_effects: Vec<(&'static str, &'static str, Impact)>,
    pub read_calls: usize,
    /// The types that were listed.
    pub listed: Vec<Str>,
    /// For each proposal of a new object, the id of the one that its address had.
    pub predecessors: Vec<Option<Str>>,
    /// The token of the last connection.
    pub token: Option<String>,
}

#[derive(Clone)]
pub enum Fault {
    Refuse(ErrorClass),
    /// The write takes effect, and its answer is lost.
    LoseAnswer,
    /// The write takes effect, and the wait after it fails.
    FailLate,
    /// All but the labels take effect, and the request for those times out.
    StopHalfway,
    /// The create runs as a job, and polling that job fails.
    LoseJob,
    /// The system stores this note instead.
    Rewrite(&'static str),
    Panic,
}

impl Strict {
    pub fn new() -> Self {
        let text = |name| Attribute::optional(name, Type::String);
        let common = || {
            [
                Attribute::server_owned("id", Type::String),
                Attribute::required("name", Type::String).replaces(),
                text("generation").replaces(),
                text("note"),
                Attribute::optional("mentions", Type::list(Type::String)),
            ]
        };
        let keyed = [
            text("alias"),
            text("password").sensitive(),
            text("inside").replaces(),
            Attribute::optional("uses", Type::set(Type::String)),
            Attribute::optional("needs", Type::set(Type::String)),
            Attribute::optional("labels", Type::map(Type::String)),
            Attribute::new("size", Type::Number, Presence::UnmanagedWhenOmitted),
            Attribute::defaulted("title", Type::String, |body| body.get("name").clone()),
        ];
        let node = ResourceSchema::new("strict_node", BlockSchema::new(common().into_iter().chain(keyed)));
        let node = ResourceSchema {
            detach,
            set_after_create: &["labels"],
            contains: &["strict_keyless"],
            follows: &["strict_keyless"],
            ..node.with_keys(keys).with_references(references)
        };
        let keyless = ResourceSchema::new("strict_keyless", BlockSchema::new(common()));
        let lookup = [Attribute::required("name", Type::String), Attribute::server_owned("note", Type::String)];
        let by_name = |schema: ResourceSchema| (schema.name.clone(), Arc::new(schema));
        let schema = ProviderSchema {
            ephemeral_resources: Default::default(),
            settings: BlockSchema::new([
                text("host").binds_connection(),
                text("token").sensitive(),
                Attribute::defaulted("encrypted", Type::Bool, |_| true.into()).binds_connection(),
                Attribute::optional("insecure", Type::Bool).binds_connection(),
            ]),
            resources: [node, keyless].map(by_name).into(),
            data_sources: [by_name(ResourceSchema::new("strict_node", BlockSchema::new(lookup)))].into(),
            lacks: |_, name| name == "strict_exotic",
        };
        Self { schema: Arc::new(schema), world: Arc::default(), endpoint: Str::default() }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn fail(&self, call: &str, fault: Fault) {
        self.world().faults.push((call.to_owned(), fault));
    }

    pub fn add_by_hand(&self, name: &str) {
        let attributes = self.schema.resources["strict_node"].block.empty_value();
        self.world().insert(&attributes.with("name", name.into()).with("title", name.into()));
    }

    pub fn edit_by_hand(&self, name: &str, attribute: &str, value: Value) {
        let mut world = self.world();
        let edited = world.named(name).expect("no such object").with(attribute, value);
        world.objects.insert(id_of(&edited), edited);
    }

    pub fn delete_by_hand(&self, name: &str) {
        self.world().objects.retain(|_, object| object.get("name").as_str() != Some(name));
    }

    /// Lets other steps run in between, as a real call would.
    async fn write(&self, verb: &str, attributes: &Value) -> Result<Object, BackendError> {
        tokio::task::yield_now().await;
        let call = format!("{verb} {}", attributes.get("name").as_str().unwrap_or_default());
        let mut world = self.world();
        let fault = world.take_fault(&call);
        let attributes = match &fault {
            Some(Fault::Refuse(class)) => {
                return Err(BackendError::new(*class, format!("no to {}", attributes.revealed())));
            }
            Some(Fault::Panic) => panic!("the backend has a bug"),
            Some(Fault::Rewrite(note)) => attributes.revealed().with("note", (*note).into()),
            Some(Fault::StopHalfway) => attributes.revealed().with("labels", Value::null(Type::map(Type::String))),
            _ => attributes.revealed(),
        };
        if let Some(violation) = world.violation(verb, &attributes) {
            world.violations.push(format!("{call}: {violation}"));
            return Err(BackendError::rejected(violation));
        }
        world.log.push(call);
        let stored = if verb == "delete" { world.remove(&attributes) } else { world.insert(&attributes) };
        match fault {
            Some(Fault::LoseJob) => {
                world.job = Some(stored.id);
                Err(BackendError::new(ErrorClass::OutcomeUnknown, "the job cannot be polled"))
            }
            Some(Fault::LoseAnswer | Fault::StopHalfway) => {
                Err(BackendError::new(ErrorClass::OutcomeUnknown, "timed out"))
            }
            Some(Fault::FailLate) => {
                Err(BackendError { written: Some(Box::new(stored)), ..BackendError::rejected("never ready") })
            }
            _ => Ok(stored),
        }
    }

    fn observe<T>(&self, wanted: &[T], look: impl Fn(&World, &T) -> Option<Value>) -> Vec<Observation> {
        let mut world = self.world();
        world.read_calls += 1;
        if let Some(Fault::Refuse(class)) = world.take_fault("read") {
            return vec![Observation::Unreadable(BackendError::new(class, "not now")); wanted.len()];
        }
        let found = wanted.iter().map(|wanted| look(&world, wanted));
        found.map(|found| found.map_or(Observation::Absent, |found| Observation::Present(as_object(found)))).collect()
    }
}

impl World {
    pub fn ids(&self) -> Vec<Str> {
        self.objects.keys().cloned().collect()
    }

    pub fn named(&self, name: &str) -> Option<Value> {
        self.objects.values().find(|object| object.get("name").as_str() == Some(name)).cloned()
    }

    fn take_fault(&mut self, call: &str) -> Option<Fault> {
        let at = self.faults.iter().position(|(wanted, _)| wanted == call)?;
        Some(self.faults.remove(at).1)
    }

    fn violation(&self, verb: &str, attributes: &Value) -> Option<String> {
        let others = || self.objects.values().filter(|other| other.get("id") != attributes.get("id"));
        let own_keys = keys(attributes);
        if verb == "delete" {
            let mut held = others().flat_map(references).filter(|reference| reference.kind == ReferenceKind::Blocking);
            return held.find(|reference| own_keys.contains(&reference.target)).map(|_| "still in use".to_owned());
        }
        let taken: Vec<UniqueKey> = others().flat_map(keys).collect();
        let duplicate = own_keys.iter().find(|key| taken.contains(key)).map(|key| format!("{key} is taken"));
        let dangling = references(attributes).into_iter().find(|reference| !taken.contains(&reference.target));
        duplicate.or(dangling.map(|reference| format!("there is no {}", reference.target)))
    }

    fn insert(&mut self, attributes: &Value) -> Object {
        let mut attributes = attributes.clone();
        if attributes.get("id").as_str().is_none() {
            self.made += 1;
            attributes = attributes.with("id", format!("id-{}", self.made).into());
        }
        if attributes.get("size").is_unknown() {
            attributes = attributes.with("size", 1.into());
        }
        self.objects.insert(id_of(&attributes), attributes.clone());
        as_object(attributes)
    }

    fn remove(&mut self, attributes: &Value) -> Object {
        self.objects.retain(|id, other| *id != id_of(attributes) && other.get("inside") != attributes.get("name"));
        as_object(attributes.clone())
    }
}

fn id_of(attributes: &Value) -> Str {
    attributes.get("id").as_str().unwrap_or_default().into()
}

fn as_object(attributes: Value) -> Object {
    Object::new(id_of(&attributes), attributes, 0)
}

fn keys(attributes: &Value) -> Vec<UniqueKey> {
    let is_keyless = attributes.as_entries().is_some_and(|entries| entries.get("alias").is_none());
    let name = UniqueKey::of("Node", [attributes.get("name")]).filter(|_| !is_keyless);
    let alias = name.as_ref().and(UniqueKey::of("Alias", [attributes.get("alias")]));
    name.into_iter().chain(alias).collect()
}

fn references(attributes: &Value) -> Vec<Reference> {
    let of = |(argument, kind): (&'static str, ReferenceKind)| {
        let value = attributes.get(argument);
        let targets = value.items().iter().chain([value]).filter_map(|name| UniqueKey::of("Node", [name]));
        targets.map(move |target| Reference { target, path: Path::ROOT.attribute(argument), kind })
    };
    REFERENCES.into_iter().flat_map(of).collect()
}

fn detach(attributes: &Value, key: &UniqueKey) -> Option<Value> {
    let name = Value::string(key.parts[0].clone());
    let uses = attributes.get("uses");
    let rest = uses.with_items(uses.items().iter().filter(|used| **used != name).cloned());
    (!attributes.get("needs").items().contains(&name)).then(|| attributes.with("uses", rest))
}

#[async_trait]
impl Backend for Strict {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    async fn connect(&self, settings: &Value, _: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        self.world().token = settings.get("token").as_str().map(str::to_owned);
        Ok(Arc::new(Self { endpoint: settings.get("host").as_str().unwrap_or("home").into(), ..self.clone() }))
    }
}

#[async_trait]
impl Session for Strict {
    fn endpoint(&self) -> Str {
        self.endpoint.clone()
    }

    async fn read(&self, _: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        self.observe(objects, |world, object| world.objects.get(&object.id).cloned())
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        self.observe(wanted, |world, wanted| world.named(wanted.get("name").as_str()?))
    }

    async fn import(&self, _: &ResourceSchema, id: &str) -> Observation {
        self.observe(&[id], |world, name| world.named(name)).remove(0)
    }

    async fn contents(&self, _: &ResourceSchema, parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        let world = self.world();
        Ok(world
            .objects
            .values()
            .filter(|other| other.get("inside") == parent.attributes.get("name"))
            .flat_map(keys)
            .collect())
    }

    async fn side_effects(
        &self,
        _: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        _: &PlannedUpdates<'_>,
    ) -> Result<Vec<Vec<SideEffect>>, BackendError> {
        let world = self.world();
        let of = |live: &Value| {
            let caused = world.side_effects.iter().filter(|(cause, ..)| live.get("name").as_str() == Some(*cause));
            let key = |name: &str| UniqueKey { kind: "Node".into(), parts: vec![name.into()] };
            caused.map(|(_, name, impact)| SideEffect { key: key(name), impact: impact.clone() }).collect()
        };
        Ok(writes.iter().map(|(live, _)| of(live)).collect())
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        let result = self.write("create", write.planned).await;
        let job = self.world().job.take();
        if let Some(job) = job {
            write.jobs.record(job).await;
        }
        result
    }

    async fn await_job(&self, _: &ResourceSchema, job: &str, _: &Value) -> Result<Option<Object>, BackendError> {
        Ok(self.world().objects.get(job).cloned().map(as_object))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        if request.live.is_none() {
            self.world().predecessors.push(request.tracked.map(|tracked| tracked.id.clone()));
        }
        Ok(request.by_schema())
    }

    async fn await_ready(&self, _: Operation, written: Object, _: Write<'_>) -> Result<Object, BackendError> {
        match self.world().take_fault("wait") {
            Some(_) => Err(BackendError { written: Some(Box::new(written)), ..BackendError::rejected("never ready") }),
            None => Ok(written),
        }
    }

    async fn list(&self, schema: &ResourceSchema, _: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        self.world().listed.push(schema.name.clone());
        if schema.keyless {
            return Ok(Vec::new());
        }
        let identities: Vec<_> =
            self.world().objects.values().filter_map(|node| keys(node).into_iter().next()).collect();
        Ok(identities.into_iter().map(|key| Listed { id: key.parts[0].clone(), key }).collect())
    }

    async fn update(&self, _: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.write("update", write.planned).await
    }

    async fn delete(&self, _: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        self.write("delete", &live.attributes).await.map(drop)
    }

    async fn read_data(&self, _: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        let found = self.world().named(arguments.get("name").as_str().unwrap_or_default());
        let found = found.ok_or_else(|| BackendError::new(ErrorClass::Absent, "no such node"))?;
        Ok(arguments.with("note", found.get("note").clone()))
    }
}
