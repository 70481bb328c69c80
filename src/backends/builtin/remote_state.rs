//! `terraform_remote_state`: the outputs that another workspace shares.

use std::sync::Arc;

use async_trait::async_trait;

use crate::backends::toolkit::{DataSource, invalid};
use crate::engine::{BackendError, ErrorClass, OtherWorkspaces};
use crate::model::{Attribute, BlockSchema, Path, Quoted, ResourceSchema, Type, Value};

pub struct RemoteState;

#[async_trait]
impl DataSource<Arc<dyn OtherWorkspaces>> for RemoteState {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            Attribute::required("backend", Type::String),
            Attribute::optional("config", Type::Dynamic),
            Attribute::optional("defaults", Type::Dynamic).described("Values for outputs that the workspace lacks."),
            Attribute::server_owned("outputs", Type::Dynamic),
            Attribute::optional("workspace", Type::String),
        ]);
        ResourceSchema::new("terraform_remote_state", block)
    }

    async fn read(
        &self,
        other_workspaces: &Arc<dyn OtherWorkspaces>,
        _: &ResourceSchema,
        arguments: &Value,
    ) -> Result<Value, BackendError> {
        read(other_workspaces.as_ref(), arguments).await
    }
}

async fn read(other_workspaces: &dyn OtherWorkspaces, arguments: &Value) -> Result<Value, BackendError> {
    let defaults = arguments.get("defaults");
    if !defaults.is_null() && defaults.as_entries().is_none() {
        return Err(invalid("defaults", "must be an object or a map"));
    }
    let shared = other_workspaces.shared_outputs(&workspace_named(arguments)?).await?;
    let fallbacks =
        (defaults.entries().iter()).map(|(name, value)| (name.clone(), value.clone().marked(defaults.mark())));
    Ok(arguments.with("outputs", Value::object(fallbacks.chain(shared))))
}

fn workspace_named(arguments: &Value) -> Result<String, BackendError> {
    let config = arguments.get("config");
    let misconfigured = |message: &str| BackendError::rejected(message).at(Path::ROOT.attribute("config"));
    match arguments.get("backend").as_str().unwrap_or_default() {
        "trueup" => {
            if let Some((name, _)) = config.entries().iter().find(|(name, _)| name != "workspace") {
                return Err(misconfigured(&format!("config takes only \"workspace\", not {}", Quoted(name))));
            }
            let named = [config.get("workspace"), arguments.get("workspace")].into_iter().find_map(Value::as_str);
            named.map(str::to_owned).ok_or_else(|| misconfigured(r#"write config = { workspace = "NAME" }"#))
        }
        // Its host, organisation and token are ignored: they name the service that trueup has replaced.
        "remote" => {
            let workspaces = config.get("workspaces");
            let workspaces = workspaces.items().first().unwrap_or(workspaces);
            let prefixed =
                || Some(format!("{}{}", workspaces.get("prefix").as_str()?, arguments.get("workspace").as_str()?));
            (workspaces.get("name").as_str().map(str::to_owned).or_else(prefixed))
                .ok_or_else(|| misconfigured(r#"write config = { workspaces = { name = "NAME" } }"#))
        }
        other => {
            let message = format!(
                "trueup cannot read state from the {} backend. Move that state into a workspace with `trueup state \
                 push`, have the workspace share its outputs, and write backend = \"trueup\" with config = \
                 {{ workspace = \"NAME\" }}",
                Quoted(other)
            );
            Err(BackendError::new(ErrorClass::Unsupported, message).at(Path::ROOT.attribute("backend")))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::engine::ProtectedObject;
    use crate::model::Str;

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
            let found = read(&Echo, &written.with("defaults", defaults.clone())).await.unwrap();
            assert_eq!(found.get("outputs").to_string(), r#"{ name = "net-prod", zone = "a" }"#);
        }
    }

    #[tokio::test]
    async fn what_cannot_be_read_is_refused_with_the_way_out() {
        for (written, class, hint) in [
            (arguments("s3", one("bucket", "b")), ErrorClass::Unsupported, "trueup state push"),
            (arguments("trueup", Value::NULL), ErrorClass::Rejected, "workspace = "),
            (arguments("trueup", one("worksapce", "a")), ErrorClass::Rejected, "worksapce"),
            (arguments("trueup", Value::NULL).with("defaults", "a".into()), ErrorClass::Rejected, "object or a map"),
        ] {
            let error = read(&Echo, &written).await.unwrap_err();
            assert_eq!(error.class, class);
            assert!(error.message.contains(hint), "{error}");
        }
    }
}
