//! A system whose types have no keys: a create overwrites, and a delete goes by name.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use trueup::engine::{Backend, BackendError, ConnectContext, JobLog, Observation, Session, Write};
use trueup::model::{
    Attribute, BlockSchema, Comparison, Object, PlannedBy, ProviderSchema, ResourceSchema, Str, Type, Value,
    plugin_endpoint,
};

use super::workspace::Workspace;

/// Each type, and the argument that says where its object is. They all share one shelf. Only `shelf_file` has a
/// name to go by. `shelf_note` has one that means nothing, and `shelf_blob` has a resource identity.
pub const TYPES: [(&str, &str); 4] =
    [("shelf_object", "key"), ("shelf_file", "name"), ("shelf_blob", "key"), ("shelf_note", "key")];

#[derive(Clone)]
pub struct Shelf {
    schema: Arc<ProviderSchema>,
    contents: Arc<Mutex<Contents>>,
    endpoint: Str,
}

#[derive(Default)]
pub struct Contents {
    pub objects: BTreeMap<Str, Value>,
    /// Each write, such as "create a".
    pub log: Vec<String>,
    /// The write that would log this line fails, once.
    pub refused: Option<&'static str>,
}

impl Shelf {
    pub fn in_a_workspace() -> (Self, Workspace) {
        let schema = |(name, place): (&str, &str)| {
            let common = [
                Attribute::server_owned("id", Type::String),
                Attribute::required(place, Type::String).replaces(),
                Attribute::optional("generation", Type::String).replaces(),
                Attribute::optional("content", Type::String),
                Attribute::optional("mentions", Type::list(Type::String)),
            ];
            let title = (name == "shelf_note").then(|| Attribute::required("name", Type::String));
            let block = BlockSchema {
                planned_by: PlannedBy::Backend,
                comparison: Comparison::Exact,
                ..BlockSchema::new(common.into_iter().chain(title))
            };
            let identity = Vec::from_iter((name == "shelf_blob").then(|| "key".into()));
            (
                name.into(),
                Arc::new(ResourceSchema {
                    identity,
                    has_unknown_side_effects: true,
                    ..ResourceSchema::new(name, block)
                }),
            )
        };
        let schema = ProviderSchema {
            ephemeral_resources: Default::default(),
            settings: BlockSchema::new([Attribute::optional("profile", Type::String)]),
            resources: TYPES.map(schema).into(),
            data_sources: BTreeMap::new(),
            lacks: |_, _| false,
        };
        let shelf = Self { schema: Arc::new(schema), contents: Arc::default(), endpoint: "shelf".into() };
        let mut workspace = Workspace::new();
        Arc::make_mut(&mut workspace.environment.backends).insert("shelf".into(), Arc::new(shelf.clone()));
        (shelf, workspace)
    }

    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("no test panics with the shelf locked")
    }

    pub fn keys(&self) -> Vec<Str> {
        self.contents().objects.keys().cloned().collect()
    }

    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.contents().log)
    }

    /// A delete is slow, so that one which is not waited for comes last. It removes the objects whose content is
    /// `inside KEY`, and alters those whose content is `owned by KEY`.
    async fn write(&self, verb: &str, attributes: &Value) -> Result<Object, BackendError> {
        for _ in 0..if verb == "delete" { 40 } else { 1 } {
            tokio::task::yield_now().await;
        }
        let key = Str::from(attributes.get("key").as_str().or(attributes.get("name").as_str()).unwrap_or_default());
        let (mut contents, call) = (self.contents(), format!("{verb} {key}"));
        if contents.refused.take_if(|refused| **refused == call).is_some() {
            return Err(BackendError::rejected("not now"));
        }
        contents.log.push(call);
        let attributes = attributes.with("id", Value::string(key.clone()));
        if verb == "delete" {
            let holds = |object: &Value, how: &str| object.get("content").as_str() == Some(&format!("{how} {key}"));
            contents.objects.retain(|_, object| !holds(object, "inside"));
            for object in contents.objects.values_mut().filter(|object| holds(object, "owned by")) {
                *object = object.with("content", "owned by nobody".into());
            }
        }
        match verb {
            "delete" => contents.objects.remove(&key),
            _ => contents.objects.insert(key.clone(), attributes.clone()),
        };
        Ok(Object::new(key, attributes, 0))
    }
}

#[async_trait]
impl Backend for Shelf {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    async fn connect(&self, settings: &Value, _: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        Ok(Arc::new(Self { endpoint: endpoint(settings), ..self.clone() }))
    }

    async fn endpoint(&self, settings: &Value, _: &ConnectContext) -> Option<Str> {
        Some(endpoint(settings))
    }
}

fn endpoint(settings: &Value) -> Str {
    plugin_endpoint("shelf", &settings.get("profile").as_str().map(str::to_owned).into_iter().collect())
}

#[async_trait]
impl Session for Shelf {
    fn endpoint(&self) -> Str {
        self.endpoint.clone()
    }

    async fn read(&self, _: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        let contents = self.contents();
        let read = |object: &&Object| {
            let Some(held) = contents.objects.get(&object.id) else { return Observation::Absent };
            let take = |known: Value, name| known.with(name, held.get(name).clone());
            let attributes = ["generation", "content", "mentions"].into_iter().fold(object.attributes.clone(), take);
            Observation::Present(Object { attributes, ..Object::clone(object) })
        };
        objects.iter().map(read).collect()
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        vec![Observation::Unreadable(BackendError::rejected("there is no key to look for")); wanted.len()]
    }

    async fn import(&self, _: &ResourceSchema, id: &str) -> Observation {
        let held = self.contents().objects.get(id).cloned();
        held.map_or(Observation::Absent, |attributes| Observation::Present(Object::new(id.into(), attributes, 0)))
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        self.write("create", write.planned).await
    }

    async fn update(&self, _: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.write("update", write.planned).await
    }

    async fn delete(&self, _: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        self.write("delete", &live.attributes).await.map(drop)
    }

    async fn read_data(&self, _: &ResourceSchema, _: &Value) -> Result<Value, BackendError> {
        Err(BackendError::rejected("there are no data sources"))
    }
}
