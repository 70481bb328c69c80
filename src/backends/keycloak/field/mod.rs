//! A field is an attribute and its position in the server's JSON. Schemas, reads and writes all follow from fields.

mod builders;
mod codec;
mod duration;
mod on_demand;
mod plan;

pub use builders::{
    block, blocks, duration, entries, field, flag, id, local, local_flag, lower_case, multivalued, number, parent,
    schema, section, set, sorted, text,
};
pub use codec::{Codec, Field, Switch, decode, encode, slot};
pub use on_demand::{leave_unused, narrowed, unused, using, using_all};
pub use plan::{check, keep_omitted, omit_empty_durations, release_entries, select_entries, without_effect};
