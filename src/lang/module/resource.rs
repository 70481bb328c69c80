//! `resource`, `data` and `ephemeral` blocks.

use std::sync::Arc;

use super::reader::BlockReader;
use super::{Condition, Decoder, ProviderName, Provisioner, RepetitionExpr};
use crate::lang::errors::{actions, invalid};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Block, Body, Expr, ExprKind, Step};
use crate::lang::walker::{Use, Walker};
use crate::model::{Diagnostic, Mode, Path, PathStep, Place, ResourceName, Str};

pub struct ResourceBlock {
    pub name: Arc<ResourceName>,
    pub place: Place,
    pub provider: ProviderName,
    /// The instance of that provider, where it has `for_each`.
    pub provider_key: Option<Expr>,
    /// Its `count` or `for_each`.
    pub repeat: Option<RepetitionExpr>,
    pub enabled: Option<RepetitionExpr>,
    pub depends_on: Vec<Expr>,
    pub lifecycle: Lifecycle,
    /// Where each path of `ignore_changes` is written.
    pub ignored_at: Vec<Place>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    /// The entries of `replace_triggered_by`.
    pub triggers: Vec<Expr>,
    pub provisioners: Arc<[Provisioner]>,
    /// The check block that it stands in.
    pub check: Option<Str>,
    /// The arguments and blocks that the type's schema defines.
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// The paths to ignore. `all` is the root path.
    pub ignore_changes: Vec<Path>,
}

impl BlockReader<'_, '_> {
    pub fn repeat(&mut self) -> Option<RepetitionExpr> {
        let (count, for_each) = (self.expression("count"), self.expression("for_each"));
        if let (Some(_), Some(for_each)) = (&count, &for_each) {
            self.report(invalid("Both count and for_each", "A block can have only one of them.").at(for_each.place()));
        }
        count.map(RepetitionExpr::Count).or(for_each.map(RepetitionExpr::ForEach))
    }

    /// The `enabled` of a `lifecycle` block. `repeat` is the `count` or `for_each` of the block around it.
    pub fn enabled(&mut self, repeat: Option<&RepetitionExpr>) -> Option<RepetitionExpr> {
        let enabled = self.expression("enabled")?;
        if repeat.is_some() {
            let problem = invalid("enabled beside count or for_each", "A block can have only one of them.");
            self.report(problem.at(enabled.place()));
        }
        Some(RepetitionExpr::Enabled(enabled))
    }
}

impl ResourceBlock {
    pub fn decode(block: Block, mode: Mode, decoder: &mut Decoder) -> Self {
        let name = ResourceName { mode, type_name: block.labels[0].clone(), name: block.labels[1].clone() };
        let mut reader = BlockReader::new(block, decoder);
        let (provider, provider_key) = reader
            .expression("provider")
            .and_then(|written| reader.ok_or_report(ProviderName::with_key(&written)))
            .unzip();
        let lifecycle = reader.block("lifecycle");
        let provisioners = if mode == Mode::Managed { reader.provisioners() } else { Arc::default() };
        let mut resource = Self {
            provider: provider.unwrap_or_else(|| ProviderName::implied_by(&name.type_name)),
            provider_key: provider_key.flatten(),
            enabled: None,
            name: Arc::new(name),
            place: reader.place.clone(),
            repeat: reader.repeat(),
            depends_on: reader.depends_on(),
            lifecycle: Lifecycle::default(),
            ignored_at: Vec::new(),
            preconditions: Vec::new(),
            postconditions: Vec::new(),
            triggers: Vec::new(),
            check: None,
            provisioners,
            body: reader.remaining_body(),
        };
        lifecycle.into_iter().for_each(|block| resource.read_lifecycle(BlockReader::new(block, decoder)));
        resource
    }

    /// What decides which instances it has.
    pub fn expansion(&self) -> Option<&RepetitionExpr> {
        self.repeat.as_ref().or(self.enabled.as_ref())
    }

    fn read_lifecycle(&mut self, mut reader: BlockReader) {
        self.preconditions = reader.conditions("precondition");
        self.postconditions = reader.conditions("postcondition");
        self.enabled = reader.enabled(self.repeat.as_ref());
        if self.name.mode == Mode::Managed {
            reader.report_each("action_trigger", actions);
            let ignore_changes;
            (ignore_changes, self.ignored_at) = ignored_paths(&mut reader).into_iter().unzip();
            self.lifecycle = Lifecycle {
                create_before_destroy: reader.boolean("create_before_destroy").unwrap_or(false),
                prevent_destroy: reader.boolean("prevent_destroy").unwrap_or(false),
                ignore_changes,
            };
            let list = reader.expression("replace_triggered_by");
            self.triggers = reader.addresses(list);
            self.triggers.retain(|trigger| reader.ok_or_report(check_trigger(trigger)).is_some());
        }
        reader.finish();
    }
}

fn ignored_paths(reader: &mut BlockReader) -> Vec<(Path, Place)> {
    let written = reader.expression("ignore_changes");
    let keyword = written.as_ref().and_then(|written| written.unquoted().ok());
    if keyword.is_some_and(|keyword| keyword.as_keyword().is_some_and(|word| word == "all")) {
        return vec![(Path::ROOT, reader.place.clone())];
    }
    reader
        .addresses(written)
        .iter()
        .filter_map(|entry| Some((reader.ok_or_report(ignored_path(entry))?, entry.place())))
        .collect()
}

fn ignored_path(entry: &Expr) -> Result<Path, Diagnostic> {
    let path = match entry.kind() {
        ExprKind::ScopeTraversal(root, steps) => {
            [Some(PathStep::Attribute(root.clone()))].into_iter().chain(steps.iter().map(Step::as_path_step)).collect()
        }
        _ => None,
    };
    let detail = "Each entry names an argument, or a fixed part of one, such as metadata[0].labels[\"team\"].";
    path.ok_or_else(|| invalid("Invalid ignore_changes entry", detail).at(entry.place()))
}

fn check_trigger(trigger: &Expr) -> Result<(), Diagnostic> {
    let reference = Reference::of(trigger)?;
    let mut is_valid = matches!(&reference.target, Target::Resource(name) if name.mode == Mode::Managed)
        && reference.rest.iter().all(|step| step.as_attribute().is_some() || step.as_index().is_some());
    Walker::new(&mut |used| is_valid &= matches!(used, Use::Name { root, .. } if root == "count" || root == "each"))
        .steps(reference.rest);
    let detail =
        "Each entry names a managed resource, an instance or an attribute, and may use count.index or each.key.";
    if is_valid { Ok(()) } else { Err(invalid("Invalid replace_triggered_by entry", detail).at(trigger.place())) }
}
