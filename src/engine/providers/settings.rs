//! Joins a document's provider settings with the workspace's stored connection.

use std::sync::Arc;

use super::environment::connection_name;
use super::{ClientKey, Environment, JobBackends};
use crate::engine::backend::{Backend, BackendError, ConnectContext, propose};
use crate::model::{
    Attribute, BlockSchema, NestedBlock, Nesting, Path, Presence, ProviderAddress, ProviderRecord, Type, Value,
};

/// Makes the secrets among a provider's settings known to the job before it connects. Whether another provider's
/// answer is masked then does not depend on which of the two connects first.
pub(in crate::engine) fn register_secrets(
    environment: &Environment,
    backends: &JobBackends,
    key: &ClientKey,
    record: &ProviderRecord,
) {
    // Connecting reports what is wrong with the backend or the settings.
    if let Ok((backend, _)) = backends.backend(key)
        && let Ok(settings) =
            effective_settings(environment, &key.provider, &backend.schema().settings, record.settings.as_ref())
    {
        environment.secrets.add(&settings);
    }
}

pub(super) async fn settings_and_context(
    environment: &Environment,
    backend: &dyn Backend,
    address: &ProviderAddress,
    record: &ProviderRecord,
) -> Result<(Value, ConnectContext), BackendError> {
    if record.settings.as_ref().is_some_and(Value::has_unknown) {
        return Err(BackendError::rejected(
            "Its settings hold ephemeral values, which are never stored, and its provider block does not give them \
             now. Keep the block, with all that it uses, until its objects are gone",
        ));
    }
    let settings = effective_settings(environment, address, &backend.schema().settings, record.settings.as_ref())?;
    let mut context = ConnectContext::new(
        Arc::new(record.files.clone()),
        record.root.clone(),
        environment.host_credentials,
        environment.other_workspaces.clone(),
    );
    context.main_settings = environment.main_connections.get(connection_name(address).as_str()).cloned();
    context.parallelism = environment.parallelism.as_ref().map(|job| job.limit);
    context.variables = environment.plugins.variables.clone();
    context.command = environment.commands.get(connection_name(address).as_str()).cloned();
    let settings = match &context.command {
        Some(command) if !backend.runs_credential_command() => {
            command.complete(&backend.schema().settings, settings).await?
        }
        _ => settings,
    };
    Ok((settings, context))
}

/// The settings to connect with, with their defaults and sensitive marks.
pub(super) fn effective_settings(
    environment: &Environment,
    provider: &ProviderAddress,
    schema: &BlockSchema,
    document: Option<&Value>,
) -> Result<Value, BackendError> {
    let name = connection_name(provider);
    let fitted = |settings: Option<&Value>| settings.map(|settings| fit(schema, settings, &Path::ROOT)).transpose();
    let written = match (&fitted(document)?, &fitted(environment.connections.get(name.as_str()))?) {
        (Some(document), Some(connection)) => {
            refuse_rebinding(schema, document, connection, &name)?;
            let either = |name: &str, is_set: fn(&Value) -> bool| {
                if is_set(document.get(name)) { document } else { connection }.get(name).clone()
            };
            schema.build(
                |attribute| either(&attribute.name, |value| !value.is_null()),
                |block| either(&block.name, |bodies| bodies.parts().next().is_some()),
            )
        }
        (Some(settings), None) | (None, Some(settings)) => settings.clone(),
        (None, None) => schema.empty_value(),
    };
    Ok(propose(schema, &written, None))
}

/// Whether two versions of a provider's settings send their credentials to the same place, protected in the same way.
pub(in crate::engine) fn bind_alike(schema: &BlockSchema, one: &Value, other: &Value) -> bool {
    let mut binding = schema.attributes.iter().filter(|it| it.binds_connection && !it.may_be_credential);
    binding.all(|it| one.get(&it.name) == other.get(&it.name))
        && schema.blocks.iter().all(|block| {
            let [one, other] = [one, other].map(|settings| bodies_of(block, settings.get(&block.name)));
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| bind_alike(&block.schema, one, other))
        })
}

fn bodies_of<'a>(block: &NestedBlock, bodies: &'a Value) -> Vec<&'a Value> {
    if block.nesting == Nesting::Single { vec![bodies] } else { bodies.parts().collect() }
}

pub(super) fn fits(schema: &BlockSchema, settings: &Value) -> bool {
    fit(schema, settings, &Path::ROOT).is_ok()
}

/// Settings may be stored in the shape of another backend of their provider: the native one, the plugin, or
/// another version of that. One that this backend lacks is refused, as it may be what protects the rest.
fn fit(schema: &BlockSchema, settings: &Value, path: &Path) -> Result<Value, BackendError> {
    let mut fitted = schema.empty_value();
    let is_set =
        |name: &str, value: &Value| !value.is_null() && (value.length() != Some(0) || schema.attribute(name).is_some());
    for (name, value) in settings.entries().iter().filter(|(name, value)| is_set(name, value)) {
        let path = path.attribute(name.clone());
        let refusal = |why: &str| BackendError::rejected(format!("The setting {path} {why}.")).at(path.clone());
        let value = match (schema.attribute(name), schema.block(name)) {
            (Some(attribute), _) => {
                attribute.convert(value).map_err(|_| refusal("has the wrong type for this backend"))?
            }
            (_, Some(block)) => fit_bodies(block, value, &path)?,
            _ => return Err(refusal("is one that this backend lacks")),
        };
        fitted = fitted.with(name, value);
    }
    Ok(fitted.marked(settings.mark()))
}

fn fit_bodies(block: &NestedBlock, bodies: &Value, path: &Path) -> Result<Value, BackendError> {
    let listed = bodies.as_items().map_or(std::slice::from_ref(bodies), |items| items);
    let listed = || listed.iter().map(|body| fit(&block.schema, body, path));
    let fitted = match block.nesting {
        Nesting::Single => listed().next().unwrap_or_else(|| Ok(block.empty_value()))?,
        Nesting::List | Nesting::Set => block.empty_value().with_items(listed().collect::<Result<Vec<_>, _>>()?),
        Nesting::Map => {
            let entries = bodies.entries().iter().map(|(key, body)| Ok((key.clone(), fit(&block.schema, body, path)?)));
            block.empty_value().with_entries(entries.collect::<Result<Vec<_>, BackendError>>()?)
        }
    };
    Ok(fitted.marked(bodies.mark()))
}

/// Whoever writes the document must not be able to send the connection's credentials elsewhere.
fn refuse_rebinding(
    schema: &BlockSchema,
    document: &Value,
    connection: &Value,
    name: &str,
) -> Result<(), BackendError> {
    let rebinding = schema.attributes.iter().filter(|attribute| attribute.binds_connection).find(|attribute| {
        !document.get(&attribute.name).is_null() && meaning(attribute, document) != meaning(attribute, connection)
    });
    let rebinding_block = || {
        schema.blocks.iter().filter(|block| binds(&block.schema)).find(|block| {
            let written = document.get(&block.name);
            *written != block.empty_value() && written != connection.get(&block.name)
        })
    };
    rebinding.map(|attribute| &attribute.name).or_else(|| Some(&rebinding_block()?.name)).map_or(Ok(()), |setting| {
        let message = format!(
            "The workspace's connection \"{name}\" is bound to its own endpoint and TLS settings, and the document \
             sets another \"{setting}\". Remove that argument, or change the connection."
        );
        Err(BackendError::rejected(message).at(Path::ROOT.attribute(setting.clone())))
    })
}

/// What a setting comes to, so that spelling out its default is no change. An omitted switch is off,
/// unless its default or its normaliser says otherwise.
fn meaning(attribute: &Attribute, settings: &Value) -> Value {
    let value = match (settings.get(&attribute.name), &attribute.presence) {
        (omitted, Presence::Defaulted(default)) if omitted.is_null() => default(settings),
        (value, _) => value.clone(),
    };
    match attribute.normalise {
        Some(normalise) => normalise(&value, settings),
        None if value.is_null() && attribute.ty == Type::Bool => false.into(),
        None => value,
    }
}

fn binds(schema: &BlockSchema) -> bool {
    schema.attributes.iter().any(|attribute| attribute.binds_connection)
        || schema.blocks.iter().any(|block| binds(&block.schema))
}
