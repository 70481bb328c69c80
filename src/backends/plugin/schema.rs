//! A plugin's schemas, in the engine's terms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::protocol::{self, EitherAttribute, ServerCapabilities};
use super::signature::Signature;
use super::wire::decode_type;
use crate::engine::BackendError;
use crate::model::{
    Attribute, BlockSchema, Comparison, NestedBlock, Nesting, PlannedBy, Presence, ProviderSchema, ResourceSchema, Str,
    Type, Value,
};

/// The objects of these providers exist in state alone, so an interrupted create is simply made again.
const STATE_ONLY: [&str; 4] = ["hashicorp/null", "hashicorp/random", "hashicorp/time", "hashicorp/tls"];

/// The nesting of a single block that reads as an empty one, not as null, where it is omitted.
const GROUP: i32 = 5;

type Converted<T> = Result<T, BackendError>;

/// All that a plugin says of itself.
pub struct Description {
    pub schema: ProviderSchema,
    pub functions: BTreeMap<Str, Arc<Signature>>,
    pub server_capabilities: ServerCapabilities,
    /// By the name of their resource type.
    pub identities: BTreeMap<Str, IdentitySchema>,
}

pub struct IdentitySchema {
    pub version: u64,
    pub block: BlockSchema,
    /// The arguments of a listing, where the type has one that needs none of them.
    pub list_arguments: Option<BlockSchema>,
}

impl IdentitySchema {
    fn new(declared: &protocol::ResourceIdentitySchema, listing: Option<&protocol::Schema>) -> Converted<Self> {
        let attribute = |part: &protocol::IdentityAttribute| {
            let presence = if part.required_for_import { Presence::Required } else { Presence::Optional };
            Ok(Attribute::new(&part.name, decode_type(&part.ty)?, presence))
        };
        let block = plugin_body(declared.identity_attributes.iter().map(attribute).collect::<Converted<_>>()?);
        let needs_none = |arguments: &BlockSchema| {
            !arguments.attributes.iter().any(is_required) && arguments.blocks.iter().all(|block| block.min_items == 0)
        };
        let list_arguments = listing.map(|listing| body(&listing.block)).transpose()?.filter(needs_none);
        Ok(Self { version: declared.version, block, list_arguments })
    }

    /// They are sorted.
    fn names(&self, are_required: bool) -> Vec<Str> {
        let parts = self.block.attributes.iter().filter(|part| is_required(part) == are_required);
        Vec::from_iter(BTreeSet::from_iter(parts.map(|part| part.name.clone())))
    }
}

fn is_required(attribute: &Attribute) -> bool {
    matches!(attribute.presence, Presence::Required)
}

impl Description {
    pub fn new(
        schemas: &protocol::GetProviderSchemaResponse,
        identities: &protocol::GetResourceIdentitySchemasResponse,
        source: &str,
    ) -> Converted<Self> {
        let state_only = source.split_once('/').is_some_and(|(_, name)| STATE_ONLY.contains(&name));
        let identities = identities.identity_schemas.iter().map(|(name, declared)| {
            Ok((Str::from(name), IdentitySchema::new(declared, schemas.list_resource_schemas.get(name))?))
        });
        let identities: BTreeMap<Str, IdentitySchema> = identities.collect::<Converted<_>>()?;
        let types = |schemas: &BTreeMap<String, protocol::Schema>| {
            let one = |(name, schema): (&String, &protocol::Schema)| {
                let identity = identities.get(name.as_str());
                let converted = ResourceSchema {
                    version: schema.version,
                    identity: identity.map_or_else(Vec::new, |identity| identity.names(true)),
                    optional_identity: identity.map_or_else(Vec::new, |identity| identity.names(false)),
                    lists_identities: identity.is_some_and(|identity| identity.list_arguments.is_some()),
                    state_only,
                    has_unknown_side_effects: true,
                    ..ResourceSchema::new(name, body(&schema.block)?)
                };
                Ok((name.into(), Arc::new(converted)))
            };
            schemas.iter().map(one).collect::<Converted<_>>()
        };
        let settings = schemas.provider.as_ref().map(|schema| body(&schema.block)).transpose()?;
        let schema = ProviderSchema {
            settings: as_settings(settings.unwrap_or_default(), false),
            resources: types(&schemas.resource_schemas)?,
            data_sources: types(&schemas.data_source_schemas)?,
            ephemeral_resources: types(&schemas.ephemeral_resource_schemas)?,
            lacks: |_, _| false,
        };
        let functions = schemas.functions.iter().map(|(name, function)| Ok((name.into(), Signature::new(function)?)));
        Ok(Self {
            schema,
            functions: functions.collect::<Converted<_>>()?,
            server_capabilities: schemas.server_capabilities.unwrap_or_default(),
            identities,
        })
    }
}

/// Settings that providers commonly have, and that have no say in where credentials go.
const HARMLESS: [&str; 22] = [
    "add_terraform_attribution_label",
    "allowed_account_ids",
    "batching",
    "burst_limit",
    "default_labels",
    "default_tags",
    "features",
    "forbidden_account_ids",
    "ignore_annotations",
    "ignore_labels",
    "ignore_tags",
    "max_retries",
    "request_timeout",
    "resource_provider_registrations",
    "retry_mode",
    "s3_use_path_style",
    "skip_credentials_validation",
    "skip_metadata_api_check",
    "skip_provider_registration",
    "skip_region_validation",
    "skip_requesting_account_id",
    "user_project_override",
];

/// These choose a place within one cloud. Providers put them into host names, so only a plain word is harmless.
const PLACES: [&str; 4] = ["project", "region", "subscription_id", "zone"];

/// A connection may supply any setting, so it is the plugin that insists on the required ones. No schema says which
/// settings hold credentials or decide where those go, so all but the known harmless ones are taken to do both.
fn as_settings(mut schema: BlockSchema, is_harmless: bool) -> BlockSchema {
    let is_harmless = |name: &Str| is_harmless || HARMLESS.contains(&name.as_str());
    for attribute in &mut schema.attributes {
        attribute.presence = Presence::Optional;
        attribute.binds_connection = !is_harmless(&attribute.name);
        attribute.may_be_credential = true;
        // The plugin does not tell its defaults, so an omitted switch cannot be taken to be off.
        attribute.normalise = Some(|value, _| value.clone());
        if PLACES.contains(&attribute.name.as_str()) {
            attribute.normalise =
                Some(|value, _| if is_plain_word(value) { Value::null(value.ty()) } else { value.clone() });
        }
    }
    for block in &mut schema.blocks {
        block.min_items = 0;
        block.schema = as_settings(std::mem::take(&mut block.schema), is_harmless(&block.name));
    }
    schema
}

fn is_plain_word(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.chars().all(|next| next.is_ascii_alphanumeric() || next == '-'))
}

fn body(block: &protocol::Block) -> Converted<BlockSchema> {
    let blocks = block.block_types.iter().map(|nested| {
        let plain = NestedBlock::new(&nested.type_name, nesting(nested.nesting)?, body(&nested.block)?);
        let max_items = plain.max_items.or(usize::try_from(nested.max_items).ok().filter(|most| *most > 0));
        let min_items = nested.min_items.try_into().unwrap_or_default();
        Ok(NestedBlock { min_items, max_items, never_null: nested.nesting == GROUP, ..plain })
    });
    Ok(BlockSchema { blocks: blocks.collect::<Converted<_>>()?, ..attributes(&block.attributes)? })
}

fn attributes(all: &[EitherAttribute]) -> Converted<BlockSchema> {
    Ok(plugin_body(all.iter().map(|EitherAttribute(one)| attribute(one)).collect::<Converted<_>>()?))
}

fn plugin_body(attributes: Vec<Attribute>) -> BlockSchema {
    BlockSchema { attributes, planned_by: PlannedBy::Backend, comparison: Comparison::Exact, ..BlockSchema::default() }
}

fn attribute(declared: &protocol::Attribute) -> Converted<Attribute> {
    let presence = match (declared.required, declared.optional, declared.computed) {
        (true, ..) => Presence::Required,
        (_, true, true) => Presence::UnmanagedWhenOmitted,
        (_, false, true) => Presence::ServerOwned,
        (_, _, false) => Presence::Optional,
    };
    let (ty, nested) = match &declared.nested_type {
        Some(nested_type) => {
            let nested =
                NestedBlock::new(&declared.name, nesting(nested_type.nesting)?, attributes(&nested_type.attributes)?);
            (nested.nesting.around(nested.schema.ty()), Some(nested))
        }
        None => {
            let ty = decode_type(&declared.ty)?;
            let nested = if declared.required || declared.optional { as_blocks(&declared.name, &ty) } else { None };
            (ty, nested)
        }
    };
    Ok(Attribute {
        nested: nested.map(Arc::new),
        sensitive: declared.sensitive || declared.write_only,
        write_only: declared.write_only,
        ..Attribute::new(&declared.name, ty, presence)
    })
}

/// The legacy SDK declares some blocks as a list or set of objects, and people write them as blocks.
fn as_blocks(name: &str, ty: &Type) -> Option<NestedBlock> {
    let (nesting, Type::Object(types)) = (match ty {
        Type::List(element) => (Nesting::List, &**element),
        Type::Set(element) => (Nesting::Set, &**element),
        _ => return None,
    }) else {
        return None;
    };
    let optional = |(name, ty): (&Str, &Type)| Attribute {
        nested: as_blocks(name, ty).map(Arc::new),
        ..Attribute::optional(name.clone(), ty.clone())
    };
    Some(NestedBlock {
        is_inferred: true,
        ..NestedBlock::new(name, nesting, plugin_body(types.iter().map(optional).collect()))
    })
}

fn nesting(mode: i32) -> Converted<Nesting> {
    match mode {
        1 | GROUP => Ok(Nesting::Single),
        2 => Ok(Nesting::List),
        3 => Ok(Nesting::Set),
        4 => Ok(Nesting::Map),
        _ => Err(BackendError::rejected(format!("the plugin's schema has nesting mode {mode}, which trueup lacks"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(name: &str) -> EitherAttribute {
        let ty = br#""string""#.to_vec();
        EitherAttribute(protocol::Attribute { name: name.into(), ty, optional: true, ..Default::default() })
    }

    fn with_modes(modes: &[i32]) -> Converted<BlockSchema> {
        let block = |&nesting: &i32| protocol::NestedBlock {
            type_name: format!("block{nesting}"),
            block: protocol::Block { attributes: vec![text("a")], block_types: Vec::new() },
            nesting,
            ..Default::default()
        };
        body(&protocol::Block { attributes: Vec::new(), block_types: modes.iter().map(block).collect() })
    }

    #[test]
    fn an_omitted_block_has_the_empty_value_of_its_nesting_mode() {
        assert_eq!(
            with_modes(&[1, 2, 3, 4, GROUP]).unwrap().empty_value().to_string(),
            "{ block1 = null, block2 = [], block3 = [], block4 = {}, block5 = { a = null } }"
        );
        assert!(with_modes(&[6]).is_err());
    }

    #[test]
    fn a_nested_attribute_may_omit_what_is_optional_in_every_mode() {
        let body = Value::object([("a", "x".into())]);
        let written = [
            (1, body.clone(), r#"{ a = "x", b = null }"#),
            (2, Value::tuple([body.clone()]), r#"[{ a = "x", b = null }]"#),
            (3, Value::tuple([body.clone(), body.clone()]), r#"[{ a = "x", b = null }]"#),
            (4, Value::object([("k", body)]), r#"{ k = { a = "x", b = null } }"#),
        ];
        for (nesting, value, expected) in written {
            let nested_type = Some(protocol::Object { attributes: vec![text("a"), text("b")], nesting });
            let nested = attribute(&protocol::Attribute { nested_type, ..text("n").0 }).unwrap();
            let converted = nested.convert(&value).unwrap();
            assert_eq!((converted.to_string().as_str(), converted.ty()), (expected, nested.ty));
        }
    }
}
