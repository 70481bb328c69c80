//! A backend that has a real provider's types, makes up what that would compute, and reaches nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use sha2::{Digest, Sha256};

use crate::engine::backend::{
    Backend, BackendError, ConnectContext, ErrorClass, JobLog, Observation, Opened, PlanRequest, Proposal, Session,
    Write,
};
use crate::lang::MockValues;
use crate::model::{
    Attribute, BlockSchema, ManagedObject, Mode, Object, PlannedBy, Presence, ProviderSchema, Quoted, ResourceSchema,
    Str, Type, Value,
};

const ENDPOINT: &str = "mock";

pub(super) fn is_mocked(record: &ManagedObject) -> bool {
    record.endpoint.as_deref() == Some(ENDPOINT)
}

/// The types that one mock serves, by mode and name.
pub(super) type MockedTypes = BTreeMap<(Mode, Str), MockedType>;

pub(super) struct MockedType {
    pub real: Arc<dyn Backend>,
    pub schema: Arc<ResourceSchema>,
    pub values: Option<MockValues>,
}

pub(super) struct MockBackend {
    schema: ProviderSchema,
    session: Arc<MockSession>,
}

struct MockSession(MockedTypes);

impl MockBackend {
    /// Made-up objects have no names to collide, so the types lose their keys, identities and references.
    pub fn new(types: MockedTypes) -> Self {
        let of_mode = |wanted: Mode| {
            let types = types.iter().filter(|((mode, _), _)| *mode == wanted);
            BTreeMap::from_iter(types.map(|((_, name), MockedType { schema: real, .. })| {
                let bare = ResourceSchema::new(name.clone(), real.block.clone());
                (name.clone(), Arc::new(ResourceSchema { version: real.version, state_only: true, ..bare }))
            }))
        };
        let schema = ProviderSchema {
            settings: BlockSchema::default(),
            resources: of_mode(Mode::Managed),
            data_sources: of_mode(Mode::Data),
            ephemeral_resources: of_mode(Mode::Ephemeral),
            lacks: |_, _| false,
        };
        Self { schema, session: Arc::new(MockSession(types)) }
    }
}

#[async_trait]
impl Backend for MockBackend {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    async fn connect(&self, _: &Value, _: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        Ok(self.session.clone())
    }
}

impl MockSession {
    /// `written` is what the document sets, and `arguments` may add the values that it ignores changes to.
    fn attributes(
        &self,
        mode: Mode,
        schema: &ResourceSchema,
        [arguments, written]: [&Value; 2],
    ) -> Result<Value, BackendError> {
        let given = self.0.get(&(mode, schema.name.clone())).and_then(|mocked| mocked.values.as_ref());
        let values = given.map_or(&Value::NULL, |given| &given.values).clone();
        let attributes =
            check(&schema.block, written, &values).map(|()| make_up(&schema.block, arguments, &values, &schema.name));
        attributes.map_err(|reason| {
            let place = given.map(|given| format!(" at {}", given.place)).unwrap_or_default();
            BackendError::rejected(format!("The mock{place} does not fit {}: {reason}.", schema.name))
        })
    }

    fn written(&self, write: Write<'_>) -> Result<Object, BackendError> {
        let attributes = match write.planned.has_unknown() {
            true => self.attributes(Mode::Managed, write.schema, [write.arguments, &Value::NULL])?,
            false => write.planned.clone(),
        };
        Ok(Object::new(attributes.get("id").as_text().unwrap_or_default(), attributes, write.schema.version))
    }

    /// The arguments of a read are wholly known, so what is unknown in them is for the provider to compute.
    fn answer(&self, mode: Mode, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        fn without_unknowns(value: &Value) -> Value {
            if value.is_unknown() { Value::null(value.ty()) } else { value.map_parts(without_unknowns) }
        }
        let arguments = &without_unknowns(arguments);
        self.attributes(mode, schema, [arguments, arguments])
    }
}

#[async_trait]
impl Session for MockSession {
    fn endpoint(&self) -> Str {
        ENDPOINT.into()
    }

    async fn read(&self, _: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        objects.iter().map(|&object| Observation::Present(object.clone())).collect()
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        vec![Observation::Absent; wanted.len()]
    }

    async fn import(&self, _: &ResourceSchema, _: &str) -> Observation {
        Observation::Unreadable(BackendError::new(ErrorClass::Unsupported, "A mock has no objects to import."))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let attributes = self.attributes(Mode::Managed, request.schema, [request.arguments, request.written])?;
        let mut proposal = Proposal { attributes, ..request.by_schema() };
        if let Some(mocked) = self.0.get(&(Mode::Managed, request.schema.name.clone())) {
            proposal.diagnostics = mocked.real.validate(request).await?;
        }
        Ok(proposal)
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        self.written(write)
    }

    async fn update(&self, _: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.written(write)
    }

    async fn delete(&self, _: &ResourceSchema, _: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        Ok(())
    }

    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        self.answer(Mode::Data, schema, arguments)
    }

    async fn open(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Opened, BackendError> {
        Ok(Opened { result: self.answer(Mode::Ephemeral, schema, arguments)?, close: async { Ok(()) }.boxed() })
    }
}

/// A mock may only give what the provider would compute for this body.
fn check(schema: &BlockSchema, written: &Value, values: &Value) -> Result<(), String> {
    for (name, value) in values.entries() {
        let (quoted, written) = (Quoted(name), written.get(name));
        match (schema.attribute(name), schema.block(name)) {
            (Some(Attribute { presence: Presence::Required | Presence::Optional, .. }), _) => {
                return Err(format!("the provider does not compute {quoted}"));
            }
            (Some(Attribute { presence: Presence::UnmanagedWhenOmitted, .. }), _) if !written.is_null() => {
                return Err(format!("the configuration sets {quoted}"));
            }
            (Some(attribute), _) => drop(attribute.convert(value).map_err(|error| format!("for {quoted}, {error}"))?),
            (_, Some(_)) if value.as_entries().is_none() => {
                return Err(format!("{quoted} takes one object, which holds for all of its blocks"));
            }
            (_, Some(block)) if *written == block.empty_value() => {
                return Err(format!("the configuration has no {quoted} block"));
            }
            (_, Some(block)) => block.bodies(written).try_for_each(|body| check(&block.schema, body, value))?,
            (None, None) => return Err(format!("it has no attribute {quoted}")),
        }
    }
    Ok(())
}

/// The body that `arguments` become. `seed` names its place in the type, so that each run makes up the same values.
fn make_up(schema: &BlockSchema, arguments: &Value, values: &Value, seed: &str) -> Value {
    if arguments.as_entries().is_none() {
        return arguments.clone();
    }
    let attribute_value = |attribute: &Attribute| {
        let (name, written) = (&attribute.name, arguments.get(&attribute.name));
        let given = values.as_entries().and_then(|all| attribute.convert(all.get(name)?).ok());
        let value = match (given, &attribute.presence) {
            _ if attribute.write_only && schema.planned_by == PlannedBy::Backend => Value::null(attribute.ty.clone()),
            _ if !written.is_null() && !attribute.is_server_owned() => written.clone(),
            (Some(given), _) => given,
            (None, Presence::Required | Presence::Optional) => Value::null(attribute.ty.clone()),
            (None, Presence::Defaulted(default)) => default(arguments),
            (None, _) => placeholder(&attribute.ty, &format!("{seed}.{name}")),
        };
        value.sensitive_if(attribute.sensitive)
    };
    let body = schema.build(attribute_value, |block| {
        let (bodies, seed) = (arguments.get(&block.name), format!("{seed}.{}", block.name));
        if bodies.is_unknown() {
            return bodies.clone();
        }
        block.map_bodies(bodies, None, |body, _| make_up(&block.schema, body, values.get(&block.name), &seed))
    });
    body.marked(arguments.mark())
}

/// As in OpenTofu, a string is arbitrary, and all else is zero or empty.
fn placeholder(ty: &Type, seed: &str) -> Value {
    match ty {
        Type::Dynamic => Value::NULL,
        Type::Bool => false.into(),
        Type::Number => 0.into(),
        Type::String => format!("mock{}", hex::encode(&Sha256::digest(seed)[..4])).into(),
        Type::List(element) => Value::list(Type::clone(element), []),
        Type::Set(element) => Value::set(Type::clone(element), []),
        Type::Map(element) => Value::map::<Str>(Type::clone(element), []),
        Type::Tuple(items) => Value::tuple(items.iter().map(|item| placeholder(item, seed))),
        Type::Object(attributes) => Value::object(
            attributes.iter().map(|(name, ty)| (name.clone(), placeholder(ty, &format!("{seed}.{name}")))),
        ),
    }
}
