//! How a state file names a provider configuration.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::{InstanceAddress, ProviderAddress, ProviderSource, Str};

/// A provider's configuration as state names it: `module.a.provider["HOST/NAMESPACE/NAME"].alias`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderReference {
    pub address: ProviderAddress,
    pub source: Str,
}

/// The second form of the name, `provider.NAME`, is Terraform 0.12's.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"^((?:module\.[\w-]+\.)*)provider(?:\["([\w.:-]+/[\w-]+/([\w-]+))"\]|\.([\w-]+))(?:\.([\w-]+)(\[".*"\])?)?$"#,
    )
    .expect("the pattern is valid")
});

impl ProviderReference {
    pub fn parse(text: &str) -> Option<Self> {
        let parts = REFERENCE.captures(text)?;
        let part = |index| parts.get(index).map(|part| Str::from(part.as_str()));
        let module = parts[1].split('.').skip(1).step_by(2).map(Str::from).collect();
        // The key is written like that of a resource.
        let key = format!("a.b{}", part(6).unwrap_or_default()).parse::<InstanceAddress>().ok()?.key;
        let address = ProviderAddress { module, name: part(3).or_else(|| part(4))?, alias: part(5), key };
        Some(Self { source: part(2).unwrap_or_else(|| address.implied_source()), address })
    }
}

impl fmt::Display for ProviderReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.module.names().iter().try_for_each(|name| write!(f, "module.{name}."))?;
        write!(f, "provider[\"{}\"]", self.source)?;
        self.address.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.address.key.fmt(f)
    }
}

impl ProviderAddress {
    /// The source that Terraform assumes where no `required_providers` gives one.
    pub fn implied_source(&self) -> Str {
        match self.name.as_str() {
            "terraform" => "terraform.io/builtin/terraform".into(),
            name if name.contains('/')
                && let Some(source) = ProviderSource::parse(name) =>
            {
                source.as_str().into()
            }
            name => format!("registry.terraform.io/hashicorp/{name}").into(),
        }
    }
}
