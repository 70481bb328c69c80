//! `terraform` and `provider` blocks.

use std::collections::BTreeMap;
use std::fmt;

use super::reader::{BlockReader, declare};
use super::version::{self, OPENTOFU_VERSION, TERRAFORM_VERSION};
use super::{Decoder, RepetitionExpr};
use crate::lang::errors::{invalid, unsupported};
use crate::lang::syntax::{Attribute, Block, Body, Expr, ExprKind, Item, Step, is_identifier};
use crate::model::{Code, Diagnostic, Place, ProviderSource, Quoted, Str, Type, Value};

/// A provider configuration as one module names it: `kubernetes`, `kubernetes.eu`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderName {
    pub local: Str,
    pub alias: Option<Str>,
}

pub struct ProviderBlock {
    pub name: ProviderName,
    pub place: Place,
    pub version_constraint: Option<VersionConstraint>,
    pub for_each: Option<RepetitionExpr>,
    pub body: Body,
}

/// A constraint on a provider's version.
#[derive(Clone)]
pub struct VersionConstraint {
    pub constraint: Str,
    pub place: Place,
}

/// An entry of `required_providers`.
pub struct Requirement {
    /// The source address in full, with the host.
    pub source: Option<Str>,
    pub version_constraint: Option<VersionConstraint>,
    /// `configuration_aliases`: the configurations that a caller must pass.
    pub aliases: Vec<ProviderName>,
    pub place: Place,
}

impl ProviderName {
    pub fn of(written: &Expr) -> Result<Self, Diagnostic> {
        match Self::with_key(written)? {
            (name, None) => Ok(name),
            (_, Some(key)) => Err(invalid("Invalid provider reference", "It takes no key here.").at(key.place())),
        }
    }

    /// Reads a reference that may pick an instance, as in `aws.regional[each.key]`.
    pub fn with_key(written: &Expr) -> Result<(Self, Option<Expr>), Diagnostic> {
        let wrong = || {
            let detail = "It is written as NAME, NAME.ALIAS or NAME.ALIAS[KEY].";
            invalid("Invalid provider reference", detail).at(written.place())
        };
        // The parser takes the name of the provider `null` for the keyword.
        let is_null = |start: &Expr| start.as_literal().is_some_and(Value::is_null);
        let reference = written.unquoted()?;
        let (local, steps): (Str, &[Step]) = match reference.kind() {
            ExprKind::ScopeTraversal(local, steps) => (local.clone(), steps),
            ExprKind::RelativeTraversal(start, steps) if is_null(start) => ("null".into(), steps),
            _ if is_null(&reference) => ("null".into(), &[]),
            _ => return Err(wrong()),
        };
        let alias = steps.first().map(|step| step.as_attribute().cloned().ok_or_else(wrong)).transpose()?;
        let key = steps.get(1).map(|step| step.as_index().cloned().ok_or_else(wrong)).transpose()?;
        if steps.len() > 2 { Err(wrong()) } else { Ok((Self { local, alias }, key)) }
    }

    pub fn implied_by(type_name: &str) -> Self {
        Self { local: type_name.split('_').next().unwrap_or_default().into(), alias: None }
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

/// A provider's type: the last segment of its source, by which its backend is found.
pub fn provider_type(source: &str) -> Str {
    source.rsplit('/').next().unwrap_or(source).into()
}

impl ProviderBlock {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Self {
        let local = block.labels[0].clone();
        let mut reader = BlockReader::new(block, decoder);
        let alias = reader.text("alias");
        if let Some((_, place)) = alias.as_ref().filter(|(alias, _)| !is_identifier(alias)) {
            reader.report(invalid("Invalid name", "An alias is a name, like that of a resource.").at(place.clone()));
        }
        let version_constraint =
            reader.attribute("version").and_then(|version| VersionConstraint::decode(&version, &mut reader));
        let for_each = reader.expression("for_each");
        if let Some(for_each) = for_each.as_ref().filter(|_| alias.is_none()) {
            let detail = "The default configuration has exactly one instance. Give this block an alias.";
            reader.report(invalid("for_each on a provider needs an alias", detail).at(for_each.place()));
        }
        Self {
            for_each: for_each.map(RepetitionExpr::ForEach),
            name: ProviderName { local, alias: alias.map(|it| it.0) },
            place: reader.place.clone(),
            version_constraint,
            body: reader.remaining_body(),
        }
    }
}

/// Checks the settings of a `terraform` block, and adds its `required_providers` to `requirements`.
pub(super) fn decode_terraform_block(
    block: Block,
    requirements: &mut BTreeMap<Str, Requirement>,
    decoder: &mut Decoder,
) {
    let mut reader = BlockReader::new(block, decoder);
    if let Some((constraint, place)) = reader.text("required_version") {
        reader.ok_or_report(check_required_version(&constraint).map_err(|problem| problem.at(place)));
    }
    for item in reader.blocks("required_providers", &[]).into_iter().flat_map(|block| block.body.items) {
        let Some(entry) = reader.ok_or_report(item.into_attribute()) else { continue };
        let requirement = Requirement::decode(&entry, &mut reader);
        reader.ok_or_report(declare(requirements, entry.name, requirement, |it| &it.place));
    }
    let state = "trueup keeps the workspace's state in its own database. To take over existing state, import it.";
    let without_effect = [
        ("backend", state),
        ("cloud", state),
        ("encryption", "trueup encrypts all state and plans with the server's own key."),
        ("provider_meta", "trueup passes no metadata about modules to providers."),
    ];
    for (kind, reason) in without_effect {
        reader.report_each(kind, || {
            Diagnostic::warning(Code::NoEffect, format!("The {kind} block has no effect"), reason)
        });
    }
    if let Some(edition) = reader.expression("language")
        && edition.unquoted().ok().is_none_or(|it| it.as_keyword().is_none_or(|word| word != "TF2021"))
    {
        reader.report(invalid("Unknown language edition", "The only edition is TF2021.").at(edition.place()));
    }
    reader.report_each("experiments", || unsupported("Experiments are not supported", "trueup has none."));
    reader.finish();
}

fn check_required_version(constraint: &str) -> Result<(), Diagnostic> {
    if version::allows(constraint, TERRAFORM_VERSION)? || version::allows(constraint, OPENTOFU_VERSION)? {
        return Ok(());
    }
    let detail = format!(
        "trueup reads the language of Terraform {TERRAFORM_VERSION} and of OpenTofu {OPENTOFU_VERSION}, and {} rules out both.",
        Quoted(constraint)
    );
    Err(invalid("required_version does not match", detail))
}

impl Requirement {
    fn decode(entry: &Attribute, outer: &mut BlockReader) -> Self {
        let mut requirement =
            Self { source: None, version_constraint: None, aliases: Vec::new(), place: entry.place.clone() };
        let ExprKind::Object { items, .. } = entry.value.kind() else {
            return Self { version_constraint: VersionConstraint::decode(entry, outer), ..requirement };
        };
        let item = |(key, value): &(Expr, Expr)| {
            let name = key.as_text().unwrap_or_default().into();
            Item::Attribute(Attribute {
                name,
                value: value.clone(),
                place: key.place(),
                file_format: entry.file_format,
            })
        };
        let body = Body { items: items.iter().map(item).collect() };
        let block = Block { kind: "required_providers".into(), labels: Vec::new(), body, place: entry.place.clone() };
        let mut reader = BlockReader::new(block, outer.decoder);
        let source = reader.text("source");
        requirement.source =
            source.and_then(|(text, place)| reader.ok_or_report(full_source(&text).map_err(|it| it.at(place))));
        requirement.version_constraint =
            reader.attribute("version").and_then(|version| VersionConstraint::decode(&version, &mut reader));
        let aliases = reader.expression("configuration_aliases");
        requirement.aliases =
            reader.addresses(aliases).iter().filter_map(|it| reader.ok_or_report(ProviderName::of(it))).collect();
        reader.finish();
        requirement
    }
}

fn full_source(written: &str) -> Result<Str, Diagnostic> {
    let source = ProviderSource::parse(written).map(|source| source.as_str().into());
    source.ok_or_else(|| invalid("Invalid provider source", "It is written as NAMESPACE/NAME or HOST/NAMESPACE/NAME."))
}

impl VersionConstraint {
    fn decode(written: &Attribute, reader: &mut BlockReader) -> Option<Self> {
        let (constraint, place) = (reader.constant(written, &Type::String)?.as_text()?, written.place.clone());
        reader.ok_or_report(version::allows(&constraint, "0").map_err(|problem| problem.at(place.clone())))?;
        Some(Self { constraint, place })
    }
}
