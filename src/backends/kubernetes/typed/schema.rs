//! Parts from which the typed resources build their schemas.

use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, ResourceSchema, Type};

/// `schema` with more attributes and blocks.
pub fn extended<const A: usize, const B: usize>(
    mut schema: ResourceSchema,
    attributes: [Attribute; A],
    blocks: [NestedBlock; B],
) -> ResourceSchema {
    schema.block.attributes.extend(attributes);
    schema.block.blocks.extend(blocks);
    schema
}

pub fn timeouts(operation: &str) -> NestedBlock {
    NestedBlock::new("timeouts", Nesting::Single, BlockSchema::new([Attribute::optional(operation, Type::String)]))
}

pub fn string_map(name: &str) -> Attribute {
    Attribute::optional(name, Type::map(Type::String))
}
