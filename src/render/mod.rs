//! Plans, diffs and objects for people and for Terraform's tools. Nothing here shows a sensitive value,
//! except [`JsonPlan::policy_inputs`].

mod changes;
mod comment;
mod console;
mod hcl;
mod markdown;
mod order;
mod page;
mod patch;
pub mod plan;
mod reference;
mod review;
mod terraform_json;
#[cfg(test)]
mod tests;
mod values;

pub use changes::Row;
pub use comment::{Comment, LinkedResult, StackSection};
pub use console::{console_type, console_value};
pub use hcl::{
    Undeclarable, has_import, hcl_value, import_block, import_hcl, name_for_import, resource_hcl, setting_hcl,
};
pub use markdown::plan_markdown;
pub use order::{Label, Order};
pub use page::{Colour, Line, Page, Printable, Sign, Tone, counted};
pub use patch::{Hunk, hunks, patch};
pub use plan::{plan_text, summary as plan_summary};
pub use reference::{Reference, reference_markdown};
pub use review::ReviewOutline;
pub use terraform_json::JsonPlan;
