//! A field is an attribute and its position in the server's JSON. Schemas, reads and writes all follow from fields.

mod builders;
mod codec;
mod duration;
mod plan;

pub use builders::{
    block, blocks, duration, entries, field, flag, id, lacking, local_flag, lower_case, multivalued, number, parent,
    schema, set, sorted, text,
};
pub use codec::{Codec, Field, decode, encode, slot};
pub use plan::{check, keep_omitted, select_entries};
