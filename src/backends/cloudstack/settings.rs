//! The `provider "cloudstack"` block, and the `CLOUDSTACK_*` variables that stand in for its arguments.

use std::time::Duration;

use ini::Ini;

use super::client::{Access, Keys};
use crate::backends::toolkit::{Settings, Variables, invalid};
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, Quoted, Type};

const DEFAULT_JOB_SECONDS: u32 = 900;

pub fn schema() -> BlockSchema {
    let text = |name| Attribute::optional(name, Type::String);
    BlockSchema::new([
        text("api_url").binds_connection(),
        text("api_key").sensitive(),
        text("secret_key").sensitive(),
        text("config").binds_connection().described("A CloudMonkey file, in place of the URL and the keys."),
        text("profile").binds_connection().described("The section of that file."),
        Attribute::optional("http_get_only", Type::Bool).binds_connection().described("Sends writes by GET too."),
        Attribute::optional("timeout", Type::Number).described("How many seconds to wait for a job."),
    ])
}

pub const VARIABLES: Variables = &[
    ("api_url", "CLOUDSTACK_API_URL"),
    ("api_key", "CLOUDSTACK_API_KEY"),
    ("secret_key", "CLOUDSTACK_SECRET_KEY"),
    ("http_get_only", "CLOUDSTACK_HTTP_GET_ONLY"),
    ("timeout", "CLOUDSTACK_TIMEOUT"),
];

pub async fn resolve(settings: Settings<'_>) -> Result<Access, BackendError> {
    let (url, keys) = match (settings.argument("config"), settings.argument("profile")) {
        (None, None) => {
            let url = settings.required("api_url")?;
            (url, Keys { api_key: settings.required("api_key")?, secret: settings.required("secret_key")? })
        }
        (Some(path), Some(profile)) => {
            if let Some(rival) = ["api_url", "api_key", "secret_key"].iter().find(|it| settings.argument(it).is_some())
            {
                return Err(invalid(rival, "cannot be set together with config"));
            }
            from_profile(&settings.context.read_file(&path).await?, &profile)?
        }
        (Some(_), None) => return Err(invalid("config", "needs a profile")),
        (None, Some(_)) => return Err(invalid("profile", "needs a config file")),
    };
    let job_seconds = settings.parsed("timeout", "a whole number of seconds")?.unwrap_or(DEFAULT_JOB_SECONDS);
    Ok(Access {
        url: url.trim().parse().map_err(|error| invalid("api_url", format!("is not a URL: {error}")))?,
        keys,
        get_only: settings.flag("http_get_only")?.unwrap_or(false),
        job_timeout: Duration::from_secs(job_seconds.into()),
    })
}

/// No error quotes the file, which holds secrets.
fn from_profile(file: &[u8], profile: &str) -> Result<(String, Keys), BackendError> {
    let (content, ..) = encoding_rs::UTF_8.decode(file);
    let file = Ini::load_from_str_noescape(&content)
        .map_err(|error| invalid("config", format!("is not an INI file: see its line {}", error.line)))?;
    let section = file.section(Some(profile));
    let section = section.ok_or_else(|| invalid("profile", format!("{} is not in the file", Quoted(profile))))?;
    let get = |key| section.get(key).map(str::to_owned).ok_or_else(|| invalid("profile", format!("has no {key}")));
    Ok((get("url")?, Keys { api_key: get("apikey")?, secret: get("secretkey")? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read_as_windows_saves_it() {
        let file = "\u{feff}[core]\r\nprofile = a\r\n\r\n[a]\r\nurl = http://a/\r\napikey=K\r\nsecretkey = S=\r\n";
        let (url, keys) = from_profile(file.as_bytes(), "a").unwrap();
        assert_eq!((&*url, &*keys.api_key, &*keys.secret), ("http://a/", "K", "S="));
        assert_eq!(from_profile(file.as_bytes(), "b").err().unwrap().message, r#"profile "b" is not in the file"#);
        assert_eq!(from_profile(file.as_bytes(), "core").err().unwrap().message, "profile has no url");
    }
}
