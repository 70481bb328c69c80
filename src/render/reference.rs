//! What a schema declares, for `trueup schema` and for the manual's reference pages.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::{Page, Tone};
use crate::model::{Attribute, BlockSchema, Mode, NestedBlock, Presence, ProviderSchema, Value};

/// One kind of block: a provider's, a resource type's or a data source's.
#[derive(Serialize)]
pub struct Reference {
    /// The word that starts the block.
    pub keyword: &'static str,
    /// The type's name and its aliases.
    pub names: Vec<String>,
    pub data_loss: Option<&'static str>,
    pub fields: Vec<Field>,
    /// The provider's arguments that trueup refuses, by the advice that it gives.
    pub unsupported: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize)]
pub struct Field {
    /// The name with those of its enclosing blocks, as in `metadata.name`.
    pub path: String,
    pub r#type: String,
    pub traits: Vec<String>,
    pub description: String,
}

impl Reference {
    /// The provider block, then the resource types, then the data sources.
    pub fn all_of(provider: &str, schema: &ProviderSchema) -> Vec<Self> {
        let mut all = vec![Self::new("provider", vec![provider.to_owned()], &schema.settings)];
        for (keyword, mode) in [("resource", Mode::Managed), ("data", Mode::Data)] {
            let mut types = BTreeMap::new();
            for (name, schema) in schema.types(mode) {
                types.entry(&schema.name).or_insert((schema, Vec::new())).1.push(name.to_string());
            }
            all.extend(types.into_values().map(|(schema, names)| Self {
                data_loss: if mode == Mode::Managed { schema.data_loss } else { None },
                ..Self::new(keyword, names, &schema.block)
            }));
        }
        all
    }

    fn new(keyword: &'static str, names: Vec<String>, body: &BlockSchema) -> Self {
        let mut reference = Self { keyword, names, data_loss: None, fields: Vec::new(), unsupported: BTreeMap::new() };
        reference.add("", body);
        reference
    }

    fn add(&mut self, prefix: &str, body: &BlockSchema) {
        let mut attributes = Vec::from_iter(&body.attributes);
        attributes.sort_by_key(|it| (!matches!(it.presence, Presence::Required), it.is_server_owned(), &it.name));
        self.fields.extend(attributes.into_iter().map(|attribute| Field {
            path: format!("{prefix}{}", attribute.name),
            r#type: attribute.ty.to_string(),
            traits: attribute_traits(attribute, body, self.keyword == "resource"),
            description: attribute.description.to_string(),
        }));
        for block in &body.blocks {
            let (path, description) = (format!("{prefix}{}", block.name), block.description.to_string());
            let traits = block_traits(block, self.keyword == "resource");
            self.fields.push(Field { path: path.clone(), r#type: "block".to_owned(), traits, description });
            self.add(&(path + "."), &block.schema);
        }
        for (name, advice) in &body.unsupported {
            self.unsupported.entry(advice.to_string()).or_default().push(format!("{prefix}{name}"));
        }
    }

    pub fn heading(&self) -> String {
        format!("{} {}", self.keyword, self.names.join(", "))
    }

    pub fn describe(&self, page: &mut Page) {
        page.gap().say(Tone::Strong, self.heading());
        self.data_loss.iter().for_each(|loss| _ = page.say(Tone::Danger, format_args!("A delete destroys {loss}.")));
        let width = self.fields.iter().map(|field| field.path.len()).max().unwrap_or_default();
        page.gap();
        for Field { path, r#type, traits, description } in &self.fields {
            let facts = Vec::from_iter([r#type].into_iter().chain(traits).map(String::as_str)).join(", ");
            page.say(Tone::Strong, format_args!("  {path:width$}  ")).then(Tone::Plain, facts);
            if !description.is_empty() {
                page.say(Tone::Quiet, format_args!("  {:width$}  {description}", ""));
            }
        }
        for (advice, names) in &self.unsupported {
            page.gap()
                .say(Tone::Caution, format_args!("Not supported: {}.", names.join(", ")))
                .say(Tone::Plain, advice);
        }
    }
}

fn attribute_traits(attribute: &Attribute, body: &BlockSchema, is_managed: bool) -> Vec<String> {
    let presence = match attribute.presence {
        Presence::Required => Some("required".to_owned()),
        Presence::Optional => None,
        Presence::Defaulted(default) => {
            let unknown = body.build(|other| Value::unknown(other.ty.clone()), NestedBlock::empty_value);
            let value = default(&body.empty_value());
            let is_constant = value == default(&unknown);
            Some(if is_constant { format!("default {value}") } else { "default follows other arguments".to_owned() })
        }
        Presence::UnmanagedWhenOmitted => is_managed.then(|| "left alone if omitted".to_owned()),
        Presence::ServerOwned | Presence::Volatile => Some("read-only".to_owned()),
    };
    let marks = [
        (attribute.replaces && is_managed, "replaces"),
        (attribute.sensitive, "sensitive"),
        (attribute.write_only && is_managed, "never read back"),
        (attribute.binds_connection, "bound by a connection"),
    ];
    presence.into_iter().chain(marked(marks)).collect()
}

fn block_traits(block: &NestedBlock, is_managed: bool) -> Vec<String> {
    let count = match (block.min_items, block.max_items) {
        (0, None) => "any number".to_owned(),
        (fewest, None) => format!("at least {fewest}"),
        (0, Some(most)) => format!("at most {most}"),
        (fewest, Some(most)) if fewest == most => format!("exactly {most}"),
        (fewest, Some(most)) => format!("{fewest} to {most}"),
    };
    let marks = [(block.unmanaged_when_omitted, "left alone if omitted"), (block.replaces && is_managed, "replaces")];
    [count].into_iter().chain(marked(marks)).collect()
}

fn marked<const N: usize>(marks: [(bool, &'static str); N]) -> impl Iterator<Item = String> {
    marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark.to_owned())
}

/// A backend's page of the manual.
pub fn reference_markdown(provider: &str, schema: &ProviderSchema) -> String {
    let mut text = format!(
        "# Reference: `{provider}`\n\nThis page is generated from the backend's schemas, as `trueup schema` is. \
         [Contributing](../contributing.md#reference-pages) explains its words.\n"
    );
    let cell = |text: &str| text.replace('|', "\\|").replace('<', "&lt;");
    for reference in Reference::all_of(provider, schema).iter().filter(|reference| !reference.fields.is_empty()) {
        _ = writeln!(text, "\n## {} `{}`\n", reference.keyword, reference.names.join("`, `"));
        reference.data_loss.iter().for_each(|loss| _ = writeln!(text, "A delete destroys {loss}.\n"));
        text.push_str("| Name | Type | Traits | Notes |\n|---|---|---|---|\n");
        for Field { path, r#type, traits, description } in &reference.fields {
            _ = writeln!(text, "| `{path}` | {type} | {} | {} |", cell(&traits.join(", ")), cell(description));
        }
        for (advice, names) in &reference.unsupported {
            _ = writeln!(text, "\nNot supported: `{}`. {}", names.join("`, `"), cell(advice));
        }
    }
    text
}
