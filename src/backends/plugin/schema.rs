//! A plugin's schemas, in the engine's terms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::protocol::{self, EitherAttribute, ServerCapabilities};
use super::signature::Signature;
use super::wire::decode_type;
use crate::engine::BackendError;
use crate::model::{
    Attribute, BlockSchema, Comparison, NestedBlock, Nesting, PlannedBy, Presence, ProviderSchema, ResourceSchema, Str,
    Type,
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
}

impl Description {
    pub fn new(
        schemas: &protocol::GetProviderSchemaResponse,
        identities: &protocol::GetResourceIdentitySchemasResponse,
        source: &str,
    ) -> Converted<Self> {
        let state_only = source.split_once('/').is_some_and(|(_, name)| STATE_ONLY.contains(&name));
        let types = |schemas: &BTreeMap<String, protocol::Schema>| {
            let one = |(name, schema): (&String, &protocol::Schema)| {
                let plain = ResourceSchema::new(name, body(&schema.block)?);
                let identity = identities
                    .identity_schemas
                    .get(name)
                    .into_iter()
                    .flat_map(|identity| &identity.identity_attributes);
                let identity = identity.filter(|part| part.required_for_import).map(|part| Str::from(&part.name));
                let identity = Vec::from_iter(BTreeSet::from_iter(identity));
                Ok((
                    name.into(),
                    Arc::new(ResourceSchema {
                        version: schema.version,
                        identity,
                        state_only,
                        has_unknown_side_effects: true,
                        ..plain
                    }),
                ))
            };
            schemas.iter().map(one).collect::<Converted<_>>()
        };
        let settings = schemas.provider.as_ref().map(|schema| body(&schema.block)).transpose()?;
        let schema = ProviderSchema {
            settings: as_settings(settings.unwrap_or_default()),
            resources: types(&schemas.resource_schemas)?,
            data_sources: types(&schemas.data_source_schemas)?,
            lacks: |_, _| false,
        };
        let functions = schemas.functions.iter().map(|(name, function)| Ok((name.into(), Signature::new(function)?)));
        Ok(Self {
            schema,
            functions: functions.collect::<Converted<_>>()?,
            server_capabilities: schemas.server_capabilities.unwrap_or_default(),
        })
    }
}

/// A connection may supply any setting, so it is the plugin that insists on the required ones. No
/// schema says which settings hold credentials or decide where those go, so each is taken to do both.
fn as_settings(mut schema: BlockSchema) -> BlockSchema {
    for attribute in &mut schema.attributes {
        attribute.presence = Presence::Optional;
        attribute.binds_connection = true;
        attribute.may_be_credential = true;
        // The plugin does not tell its defaults, so an omitted switch cannot be taken to be off.
        attribute.normalise = Some(|value, _| value.clone());
    }
    for block in &mut schema.blocks {
        block.min_items = 0;
        block.schema = as_settings(std::mem::take(&mut block.schema));
    }
    schema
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
    use crate::model::Value;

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
