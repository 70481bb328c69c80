//! `terraform_remote_state`: the outputs that another workspace shares, or those of a state file.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::stores::Store;
use crate::backends::toolkit::{DataSource, invalid};
use crate::engine::{BackendError, ConnectContext, ErrorClass};
use crate::model::tfstate::StateFile;
use crate::model::{Attribute, BlockSchema, Comparison, Mark, Path, Quoted, ResourceSchema, Str, Type, Value};

pub struct RemoteState;

#[async_trait]
impl DataSource<ConnectContext> for RemoteState {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            Attribute::required("backend", Type::String),
            Attribute::optional("config", Type::Dynamic),
            Attribute::optional("defaults", Type::Dynamic).described("Values for outputs that the workspace lacks."),
            Attribute::server_owned("outputs", Type::Dynamic),
            Attribute::optional("workspace", Type::String),
        ]);
        // The answer's `config` is kept as it is, with its credentials masked.
        ResourceSchema::new("terraform_remote_state", BlockSchema { comparison: Comparison::Exact, ..block })
    }

    fn check_arguments(&self, arguments: &Value) -> Result<(), BackendError> {
        let Some(backend) = arguments.get("backend").as_str() else { return Ok(()) };
        store_of(backend)?.map_or(Ok(()), |store| store.check(arguments.get("config")))
    }

    fn mask(&self, arguments: Value) -> Value {
        arguments.with("config", Store::with_secrets_masked(arguments.get("config")))
    }

    async fn read(
        &self,
        context: &ConnectContext,
        _: &ResourceSchema,
        arguments: &Value,
    ) -> Result<Value, BackendError> {
        read(context, arguments).await
    }
}

async fn read(context: &ConnectContext, arguments: &Value) -> Result<Value, BackendError> {
    let (config, defaults) = (arguments.get("config"), arguments.get("defaults"));
    if !defaults.is_null() && defaults.as_entries().is_none() {
        return Err(invalid("defaults", "must be an object or a map"));
    }
    let outputs = match store_of(arguments.get("backend").as_str().unwrap_or_default())? {
        Some(store) => outputs_of(&store.read(config, arguments.get("workspace").as_str(), context).await?)?,
        None => context.other_workspaces.shared_outputs(&workspace_named(arguments)?).await?,
    };
    let fallbacks =
        (defaults.entries().iter()).map(|(name, value)| (name.clone(), value.clone().marked(defaults.mark())));
    Ok(arguments.with("outputs", Value::object(fallbacks.chain(outputs))))
}

/// `None` for the backends that stand for a workspace of this server.
fn store_of(backend: &str) -> Result<Option<Store>, BackendError> {
    match Store::named(backend) {
        None if !matches!(backend, "trueup" | "remote") => {
            let message = format!(
                "trueup reads state from local, s3, gcs, azurerm and http, and not from the {} backend. Move that \
                 state into a workspace with `trueup state push`, have the workspace share its outputs, and write \
                 backend = \"trueup\" with config = {{ workspace = \"NAME\" }}",
                Quoted(backend)
            );
            Err(BackendError::new(ErrorClass::Unsupported, message).at(Path::ROOT.attribute("backend")))
        }
        store => Ok(store),
    }
}

/// Terraform reads a sensitive output as a plain value. So it is only masked, which no rule of the language notices.
fn outputs_of(state: &[u8]) -> Result<BTreeMap<Str, Value>, BackendError> {
    let file =
        StateFile::parse(state).map_err(|it| BackendError::rejected(format!("{}. {}", it.summary, it.detail)))?;
    let outputs = file.outputs.iter().map(|(name, output)| match output.decoded() {
        Ok(value) => Ok((name.clone(), value.marked(if output.sensitive { Mark::Masked } else { Mark::Clear }))),
        Err(cause) => Err(BackendError::rejected(format!("in the state's output {}, {cause}", Quoted(name)))),
    });
    outputs.collect()
}

fn workspace_named(arguments: &Value) -> Result<String, BackendError> {
    let config = arguments.get("config");
    let misconfigured = |message: &str| BackendError::rejected(message).at(Path::ROOT.attribute("config"));
    if arguments.get("backend").as_str() == Some("trueup") {
        if let Some((name, _)) = config.entries().iter().find(|(name, _)| name != "workspace") {
            return Err(misconfigured(&format!("config takes only \"workspace\", not {}", Quoted(name))));
        }
        let named = [config.get("workspace"), arguments.get("workspace")].into_iter().find_map(Value::as_str);
        return named.map(str::to_owned).ok_or_else(|| misconfigured(r#"write config = { workspace = "NAME" }"#));
    }
    // The host, organisation and token of `remote` are ignored: they name the service that trueup has replaced.
    let workspaces = config.get("workspaces");
    let workspaces = workspaces.items().first().unwrap_or(workspaces);
    let prefixed = || Some(format!("{}{}", workspaces.get("prefix").as_str()?, arguments.get("workspace").as_str()?));
    (workspaces.get("name").as_str().map(str::to_owned).or_else(prefixed))
        .ok_or_else(|| misconfigured(r#"write config = { workspaces = { name = "NAME" } }"#))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::engine::{OtherWorkspaces, ProtectedObject};
    use crate::model::FilePath;

    /// Every workspace shares one output: its own name.
    struct Echo;

    #[async_trait::async_trait]
    impl OtherWorkspaces for Echo {
        async fn shared_outputs(&self, workspace: &str) -> Result<BTreeMap<Str, Value>, BackendError> {
            Ok([("name".into(), workspace.into())].into())
        }

        async fn manage(&self, _: &str, _: &crate::model::UniqueKey) -> Result<bool, BackendError> {
            Ok(false)
        }

        async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError> {
            Ok(Vec::new())
        }
    }

    fn context() -> ConnectContext {
        ConnectContext::new(Arc::default(), FilePath::ROOT, false, Arc::new(Echo))
    }

    fn one(name: &str, value: impl Into<Value>) -> Value {
        Value::object([(name, value.into())])
    }

    fn arguments(backend: &str, config: Value) -> Value {
        RemoteState.schema().block.empty_value().with("backend", backend.into()).with("config", config)
    }

    #[tokio::test]
    async fn every_spelling_reaches_the_workspace_and_defaults_fill_its_gaps() {
        let defaults = Value::object([("name", "unused".into()), ("zone", "a".into())]);
        for written in [
            arguments("trueup", one("workspace", "net-prod")),
            arguments("remote", one("workspaces", one("name", "net-prod"))),
            arguments("remote", one("workspaces", Value::tuple([one("name", "net-prod")]))),
            arguments("remote", one("workspaces", one("prefix", "net-"))).with("workspace", "prod".into()),
        ] {
            let found = read(&context(), &written.with("defaults", defaults.clone())).await.unwrap();
            assert_eq!(found.get("outputs").to_string(), r#"{ name = "net-prod", zone = "a" }"#);
        }
    }

    #[tokio::test]
    async fn what_cannot_be_read_is_refused_with_the_way_out() {
        for (written, class, hint) in [
            (arguments("consul", one("path", "b")), ErrorClass::Unsupported, "trueup state push"),
            (arguments("gcs", one("encryption_key", "k")), ErrorClass::Unsupported, "encryption_key"),
            (arguments("s3", one("buckte", "b")), ErrorClass::Unsupported, "buckte"),
            (arguments("s3", one("bucket", "b")), ErrorClass::Rejected, "needs key"),
            (arguments("local", one("path", "/srv/a.tfstate")), ErrorClass::Denied, "host_credentials"),
            (arguments("trueup", Value::NULL), ErrorClass::Rejected, "workspace = "),
            (arguments("trueup", one("worksapce", "a")), ErrorClass::Rejected, "worksapce"),
            (arguments("trueup", Value::NULL).with("defaults", "a".into()), ErrorClass::Rejected, "object or a map"),
        ] {
            let error = read(&context(), &written).await.unwrap_err();
            assert_eq!(error.class, class);
            assert!(error.message.contains(hint), "{error}");
        }
    }
}
