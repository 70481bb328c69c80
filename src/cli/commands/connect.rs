//! `trueup connect`: each backend knows where its users keep their credentials.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use reqwest::Method;

use super::connection::title;
use super::variable::as_typed;
use crate::api::types::{Connection, ConnectionCommand, ConnectionOidc, ConnectionQuery, ConnectionRequest, Json};
use crate::backends;
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::engine::{ConnectContext, CredentialCommand, Discovered};
use crate::model::{BlockSchema, Quoted, Type, Value, nearest};
use crate::render::Tone;

#[derive(Args)]
pub struct ConnectArgs {
    /// Such as kubernetes, or kubernetes.eu for the provider block with that alias
    #[arg(value_name = "BACKEND[.ALIAS]")]
    provider: String,
    /// An argument of the provider block. BLOCK.NAME is one in a nested block, and @FILE reads the value from a file
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<String>,
    /// Give each job a fresh OIDC token from trueup, and take no credentials from this machine
    #[arg(long)]
    oidc: bool,
    /// The token's audience [default: what the provider's cloud expects, or its name]
    #[arg(long, requires = "oidc", value_name = "AUDIENCE")]
    oidc_audience: Option<String>,
    /// The setting that takes the token, for a provider that trueup does not know
    #[arg(long, requires = "oidc", value_name = "NAME")]
    oidc_setting: Option<String>,
    /// How long a token is valid [default: 3h for an apply, and else 1h]
    #[arg(long, requires = "oidc", value_name = "TIME")]
    oidc_lifetime: Option<String>,
    /// Store the credentials as the read-only ones, for plans and drift checks
    #[arg(long)]
    read_only: bool,
    /// Store the credentials without having the server test them
    #[arg(long)]
    no_test: bool,
    /// A credential command, which the server runs for each job
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub async fn connect(context: &Context, arguments: ConnectArgs) -> Result<Outcome> {
    let ConnectArgs {
        provider,
        settings,
        oidc,
        oidc_audience,
        oidc_setting,
        oidc_lifetime,
        read_only,
        no_test,
        command,
    } = arguments;
    let oidc =
        oidc.then_some(ConnectionOidc { audience: oidc_audience, setting: oidc_setting, lifetime: oidc_lifetime });
    let session = context.session(Path::new(".")).await?;
    let given = command.split_first().map(|(program, arguments)| CredentialCommand {
        program: program.clone(),
        arguments: arguments.to_vec(),
        environment: BTreeMap::new(),
    });
    let found =
        discover(provider.split('.').next().unwrap_or_default(), &settings, given.clone(), oidc.is_some()).await?;
    let command = given.or(found.command).map(|CredentialCommand { program, arguments, environment }| {
        context
            .console
            .note(Tone::Caution, format_args!("The server will run {program:?}, with its own identity and not yours."));
        ConnectionCommand { program, arguments, environment }
    });
    let set = found.settings.entries().iter().filter(|(_, value)| !value.is_null());
    let settings: BTreeMap<_, _> = set.map(|(name, value)| (name.to_string(), value.revealed().to_json())).collect();
    if settings.is_empty() && command.is_none() && oidc.is_none() {
        let detail = format!("This machine's environment has no settings for {provider}.");
        return Err(Failure::new(FailureCode::NoCredentials, detail).with_advice("Give them with --set NAME=VALUE."));
    }

    let request = session
        .request(Method::PUT, &["connections", &provider])
        .query(&ConnectionQuery { read_only: Some(read_only) });
    let stored: Connection =
        session.client.json(request.json(&ConnectionRequest { settings, command, oidc, test: !no_test })).await?;
    session.bind_to_folder().await?;
    context.console.result(&stored, |page| {
        let (title, settings) = (title(&provider, read_only), stored.settings.join(", "));
        page.say(Tone::Good, format_args!("Stored {title} in \"{}\", with {settings}.", session.workspace));
        if let Some(audience) = stored.oidc.as_ref().and_then(|oidc| oidc.audience.as_ref()) {
            let subject =
                format!("workspace:{}:phase:{}", session.workspace, if read_only { "plan" } else { "plan|apply" });
            page.say(Tone::Plain, format_args!("Its tokens have the audience {audience} and the subject {subject}."));
        }
        stored.endpoint.iter().for_each(|endpoint| _ = page.say(Tone::Plain, format_args!("It reaches {endpoint}.")));
    })?;
    Ok(Outcome::Done)
}

/// Only the server knows the settings of a backend that is not built in, so those are sent as given.
async fn discover(
    name: &str,
    assignments: &[String],
    command: Option<CredentialCommand>,
    uses_oidc: bool,
) -> Result<Discovered> {
    let backend = backends::native().remove(name);
    let schema = backend.as_ref().map(|backend| &backend.schema().settings);
    let given = nested(assignments.iter().map(|text| setting(schema, text)).collect::<Result<_>>()?)?;
    let Some(backend) = backend.as_ref().filter(|_| !uses_oidc) else {
        return Ok(Discovered { settings: given, command: None });
    };
    let mut context = ConnectContext::local();
    context.command = command;
    backend.discover(name, &given, &context).await.map_err(|error| {
        Failure::new(FailureCode::NoCredentials, format!("Cannot gather the settings for {name}: {error}."))
            .with_advice("Give what is missing with --set NAME=VALUE.")
    })
}

/// Gathers the settings, and makes a block of each part of a name that has a dot after it.
fn nested(settings: Vec<(String, Value)>) -> Result<Value> {
    let (mut plain, mut blocks) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (name, value) in settings {
        match name.split_once('.') {
            Some((block, inner)) => blocks.entry(block.to_owned()).or_default().push((inner.to_owned(), value)),
            None => drop(plain.insert(name, value)),
        }
    }
    for (name, inner) in blocks {
        if plain.insert(name.clone(), nested(inner)?).is_some() {
            return Err(Failure::new(
                FailureCode::Usage,
                format!("{} is set both as a value and as a block.", Quoted(&name)),
            ));
        }
    }
    Ok(Value::object(plain))
}

/// Parses one `--set`. No error quotes the value, which may be a secret.
fn setting(schema: Option<&BlockSchema>, assignment: &str) -> Result<(String, Value)> {
    let usage = |detail: String| Failure::new(FailureCode::Usage, detail);
    let (name, text) =
        assignment.split_once('=').ok_or_else(|| usage("A --set has no \"=\". Write --set NAME=VALUE.".into()))?;
    let text = match text.strip_prefix('@').map(Path::new) {
        Some(file) => {
            as_typed(&std::fs::read_to_string(file).map_err(|error| Failure::file("read", file, error))?).to_owned()
        }
        None => text.to_owned(),
    };
    let Some(schema) =
        schema.filter(|schema| name.split_once('.').is_none_or(|(block, _)| schema.block(block).is_none()))
    else {
        // Without a schema, only a list can be told from a string: a key file is often a JSON object.
        let list =
            serde_json::from_str(&text).ok().filter(Json::is_array).and_then(|json| Value::from_json(&json).ok());
        return Ok((name.to_owned(), list.unwrap_or_else(|| text.into())));
    };
    let Some(attribute) = schema.attribute(name) else {
        let near = nearest(name, schema.attributes.iter().map(|attribute| &attribute.name));
        let hint = near.map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
        return Err(usage(format!("The provider has no setting {}.{hint}", Quoted(name))));
    };
    let value = match &attribute.ty {
        ty if ty.is_primitive() => Some(Value::from(text)),
        _ if text.starts_with(['[', '{']) => {
            serde_json::from_str(&text).ok().and_then(|json| Value::from_json(&json).ok())
        }
        _ => Some(Value::list(Type::String, text.split(',').map(|item| item.trim().into()))),
    };
    let value = value.and_then(|value| value.convert(&attribute.ty).ok());
    Ok((name.to_owned(), value.ok_or_else(|| usage(format!("The setting {name} takes a {}.", attribute.ty)))?))
}
