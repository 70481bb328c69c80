//! Small functions that several backends need.

use futures::{StreamExt, stream};
use reqwest::Url;

use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, ResourceSchema, Type, Value, tfstate};

/// The `id` that most of Terraform's types have.
pub fn id_attribute() -> Attribute {
    Attribute::server_owned("id", Type::String)
}

/// Has `block` refuse arguments of Terraform's provider, all with the same advice. `names` are separated by spaces.
pub fn without_arguments(block: BlockSchema, names: &str, advice: &str) -> BlockSchema {
    names.split_whitespace().fold(block, |block, name| block.without(name, advice))
}

/// Gives the types of `schema` to attributes that Terraform's provider stored, and null for their empty strings.
pub fn decode_provider_state(schema: &ResourceSchema, stored: &Value) -> Result<Value, BackendError> {
    match tfstate::decode(&stored.to_json(), &schema.block.ty()) {
        Ok(attributes) => Ok(schema.block.without_blanks(&attributes)),
        Err(mismatch) => Err(BackendError::rejected(format!("{mismatch}."))),
    }
}

/// A URL in a normal form, without credentials, a query or a final slash.
pub fn endpoint_of(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// Runs up to `limit` of `reads` at a time, and gives their results in order.
pub async fn concurrently<T>(limit: usize, reads: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(reads).buffered(limit).collect().await
}
