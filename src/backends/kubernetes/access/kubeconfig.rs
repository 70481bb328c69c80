//! Reads kubeconfig files. They and the files that they name come through the `ConnectContext`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::exec::Exec;
use super::settings::{Login, PartialAccess, kubeconfig_paths};
use crate::backends::toolkit::Settings;
use crate::engine::{BackendError, ConnectContext, CredentialCommand, ErrorClass};
use crate::model::{Path, Quoted};
use crate::net::Trust;

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Kubeconfig {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<Cluster>>>,
    users: Option<Vec<Named<User>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(alias = "context", alias = "cluster", alias = "user")]
    entry: T,
}

#[derive(Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    tls_server_name: Option<String>,
    proxy_url: Option<String>,
    insecure_skip_tls_verify: Option<bool>,
    certificate_authority: Option<String>,
    certificate_authority_data: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    client_key: Option<String>,
    client_key_data: Option<String>,
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    username: Option<String>,
    password: Option<String>,
    exec: Option<UserExec>,
    auth_provider: Option<IgnoredAny>,
    #[serde(rename = "as")]
    impersonates: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserExec {
    api_version: String,
    command: String,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

struct File<'a> {
    path: String,
    content: Kubeconfig,
    context: &'a ConnectContext,
}

/// Reads from the kubeconfigs whatever `written` leaves open. If several define a name, the first one wins.
pub async fn load(settings: Settings<'_>, written: &PartialAccess) -> Result<PartialAccess, BackendError> {
    let mut files = Vec::new();
    for path in kubeconfig_paths(settings) {
        files.push(
            File::read(path, settings.context).await.map_err(|error| error.at(Path::ROOT.attribute("config_path")))?,
        );
    }
    let mut access = PartialAccess::default();
    if files.is_empty() {
        return Ok(access);
    }

    let current = || files.iter().find_map(|file| given(&file.content.current_context));
    let chosen = settings.text("config_context").or_else(current);
    let chosen = entry(&files, "context", chosen, |content| &content.contexts)?.map(|(_, context)| context);
    let cluster = settings.text("config_context_cluster").or_else(|| given(&chosen?.cluster));
    let user = settings.text("config_context_auth_info").or_else(|| given(&chosen?.user));

    match entry(&files, "cluster", cluster, |content| &content.clusters)? {
        Some((file, cluster)) => file.add_cluster(cluster, written, &mut access).await?,
        None if written.host.is_some() => {}
        None => return Err(BackendError::rejected("the kubeconfig has no current-context: set config_context")),
    }
    if let Some((file, user)) = entry(&files, "user", user, |content| &content.users)? {
        file.add_user(user, written, &mut access).await?;
    }
    Ok(access)
}

fn entry<'a, T>(
    files: &'a [File<'a>],
    what: &str,
    name: Option<String>,
    section: fn(&Kubeconfig) -> &Option<Vec<Named<T>>>,
) -> Result<Option<(&'a File<'a>, &'a T)>, BackendError> {
    let Some(name) = name else { return Ok(None) };
    let all = || files.iter().flat_map(|file| section(&file.content).iter().flatten().map(move |named| (file, named)));
    let found = all().find(|(_, named)| named.name == name).map(|(file, named)| (file, &named.entry));
    found.map(Some).ok_or_else(|| {
        let names: Vec<String> = all().map(|(_, named)| Quoted(&named.name).to_string()).collect();
        BackendError::rejected(format!("the kubeconfig has no {what} {}; it has [{}]", Quoted(&name), names.join(", ")))
    })
}

fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}

/// Windows PowerShell writes UTF-16 when output is redirected to a file, and kubectl reads that.
fn decoded(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed && !text.contains('\0')).then(|| text.into_owned())
}

impl<'a> File<'a> {
    async fn read(path: String, context: &'a ConnectContext) -> Result<Self, BackendError> {
        let text = decoded(&context.read_file(&path).await?).ok_or_else(|| {
            let cause = "its text is neither UTF-8 nor UTF-16 with a byte order mark";
            BackendError::rejected(format!("{} is not a valid kubeconfig: {cause}", Quoted(&path)))
        })?;
        // The parser's own message may quote a credential.
        let content = serde_saphyr::from_str(&text).map_err(|error| {
            let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            BackendError::rejected(format!("{} is not a valid kubeconfig{}", Quoted(&path), place.unwrap_or_default()))
        })?;
        Ok(Self { path, content, context })
    }

    async fn add_cluster(
        &self,
        cluster: &Cluster,
        written: &PartialAccess,
        access: &mut PartialAccess,
    ) -> Result<(), BackendError> {
        access.host = given(&cluster.server);
        access.server_name = given(&cluster.tls_server_name);
        access.proxy = given(&cluster.proxy_url);
        if written.trust.is_none() {
            let roots = self.pem(&cluster.certificate_authority_data, &cluster.certificate_authority).await?;
            access.trust =
                roots.map(Trust::Roots).or((cluster.insecure_skip_tls_verify == Some(true)).then_some(Trust::Anyone));
        }
        Ok(())
    }

    async fn add_user(
        &self,
        user: &User,
        written: &PartialAccess,
        access: &mut PartialAccess,
    ) -> Result<(), BackendError> {
        let unsupported = |what: &str| {
            BackendError::new(ErrorClass::Unsupported, format!("the user in {} has {what}", Quoted(&self.path)))
        };
        if given(&user.impersonates).is_some() {
            return Err(unsupported("\"as\", and trueup does not impersonate: use that user's own credentials"));
        }
        if written.certificate.is_none() || written.key.is_none() {
            access.certificate = self.pem(&user.client_certificate_data, &user.client_certificate).await?;
            access.key = self.pem(&user.client_key_data, &user.client_key).await?;
        }
        if written.login.is_some() {
            return Ok(());
        }
        access.login = if let Some(token) = given(&user.token) {
            Some(Login::Token(token))
        } else if let Some(path) = given(&user.token_file) {
            let token = self.context.read_file(&self.resolve_path(&path)).await?;
            Some(Login::Token(String::from_utf8_lossy(&token).into_owned()))
        } else if let Some(username) = given(&user.username) {
            Some(Login::Password { username, password: user.password.clone().unwrap_or_default() })
        } else if user.auth_provider.is_some() {
            return Err(unsupported("an auth-provider, which trueup cannot use: use a token, a certificate or exec"));
        } else {
            user.exec.as_ref().map(|exec| Login::Exec(self.exec(exec)))
        };
        Ok(())
    }

    fn exec(&self, exec: &UserExec) -> Exec {
        Exec {
            api_version: exec.api_version.clone(),
            command: CredentialCommand {
                program: if exec.command.contains('/') {
                    self.resolve_path(&exec.command)
                } else {
                    exec.command.clone()
                },
                arguments: exec.args.clone().unwrap_or_default(),
                environment: exec.env.iter().flatten().map(|set| (set.name.clone(), set.value.clone())).collect(),
            },
        }
    }

    /// A certificate or key, which is either embedded in Base64 or in a file.
    async fn pem(&self, embedded: &Option<String>, path: &Option<String>) -> Result<Option<Vec<u8>>, BackendError> {
        match (given(embedded), given(path)) {
            (Some(data), _) => STANDARD.decode(data.replace(['\r', '\n'], "")).map(Some).map_err(|_| {
                BackendError::rejected(format!("a certificate or key in {} is not Base64", Quoted(&self.path)))
            }),
            (None, Some(path)) => Ok(Some(self.context.read_file(&self.resolve_path(&path)).await?.to_vec())),
            (None, None) => Ok(None),
        }
    }

    /// Relative paths start at the kubeconfig's own folder.
    fn resolve_path(&self, path: &str) -> String {
        match self.path.rsplit_once('/') {
            Some((folder, _)) if !path.starts_with('/') => format!("{folder}/{path}"),
            _ => path.to_owned(),
        }
    }
}
