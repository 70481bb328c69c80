//! `module` blocks.

use std::collections::BTreeMap;

use super::reader::{BlockReader, declare};
use super::{Decoder, ProviderName, RepetitionExpr};
use crate::lang::documents::ModuleSource;
use crate::lang::errors::invalid;
use crate::lang::interpreter::is_nondeterministic;
use crate::lang::syntax::{Attribute, Block, Expr, ExprKind};
use crate::lang::walker::{Use, Walker};
use crate::model::{Diagnostic, Place, Str, Type};

pub struct ModuleCall {
    pub name: Str,
    pub place: Place,
    /// `None` where it is missing or wrong.
    pub source: Option<WrittenSource>,
    /// Its `count` or `for_each`.
    pub repeat: Option<RepetitionExpr>,
    pub enabled: Option<RepetitionExpr>,
    pub depends_on: Vec<Expr>,
    /// The `providers` argument, from the name inside the module to the name in the caller.
    pub providers: BTreeMap<ProviderName, PassedProvider>,
    pub arguments: BTreeMap<Str, Argument>,
}

/// The `source` and `version` of a call.
pub enum WrittenSource {
    Fixed(ModuleSource),
    /// They use variables, local values or functions.
    Computed {
        source: Expr,
        version: Option<Expr>,
    },
}

pub struct PassedProvider {
    pub name: ProviderName,
    /// The instance, where that provider has `for_each`.
    pub key: Option<Expr>,
    pub place: Place,
}

pub struct Argument {
    pub value: Expr,
    pub place: Place,
    /// Whether all instances of the call get the same value.
    pub is_same_for_all: bool,
}

impl ModuleCall {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Self {
        let name = block.labels[0].clone();
        let mut reader = BlockReader::new(block, decoder);
        let mut call = Self {
            name,
            place: reader.place.clone(),
            source: source(&mut reader),
            repeat: reader.repeat(),
            enabled: None,
            depends_on: reader.depends_on(),
            providers: passed_providers(&mut reader),
            arguments: BTreeMap::new(),
        };
        if let Some(lifecycle) = reader.block("lifecycle") {
            let mut lifecycle = BlockReader::new(lifecycle, reader.decoder);
            call.enabled = lifecycle.enabled(call.repeat.as_ref());
            lifecycle.finish();
        }
        for item in reader.remaining_body().items {
            let added = item.into_attribute().and_then(|Attribute { name, value, place, .. }| {
                let argument = Argument { is_same_for_all: is_same_for_all(&value), value, place };
                declare(&mut call.arguments, name, argument, |it| &it.place)
            });
            decoder.problems.absorb(added);
        }
        call
    }

    /// What decides which instances it has.
    pub fn expansion(&self) -> Option<&RepetitionExpr> {
        self.repeat.as_ref().or(self.enabled.as_ref())
    }

    pub fn provider_keys(&self) -> impl Iterator<Item = &Expr> {
        self.providers.values().filter_map(|passed| passed.key.as_ref())
    }
}

fn is_same_for_all(argument: &Expr) -> bool {
    let mut varies = false;
    Walker::new(&mut |used| match used {
        Use::Name { root, .. } => varies |= root == "count" || root == "each",
        Use::Function { name, .. } => varies |= is_nondeterministic(name),
        Use::Malformed(_) => {}
    })
    .expression(argument);
    !varies
}

fn source(reader: &mut BlockReader) -> Option<WrittenSource> {
    let (source, version) = (reader.required("source"), reader.attribute("version"));
    let source = source?;
    let mut is_computed = false;
    Walker::new(&mut |used| is_computed |= !matches!(used, Use::Malformed(_)))
        .all(version.iter().chain([&source]).map(|attribute| &attribute.value));
    if is_computed {
        return Some(WrittenSource::Computed { source: source.value, version: version.map(|it| it.value) });
    }
    let version = match version {
        Some(version) => reader.constant(&version, &Type::String)?.as_text(),
        None => None,
    };
    let source = reader.constant(&source, &Type::String)?.as_text();
    reader.ok_or_report(module_source(source, version)).map(WrittenSource::Fixed)
}

/// What a call with these values of `source` and `version` calls. A null version is none.
pub fn module_source(source: Option<Str>, version: Option<Str>) -> Result<ModuleSource, Diagnostic> {
    let source = source.ok_or_else(|| invalid("Unsuitable value", "\"source\" cannot be null."))?;
    let source = ModuleSource { source, version };
    if source.is_local() && source.version.is_some() {
        return Err(invalid("Invalid module version", "Only a module from a registry has versions."));
    }
    Ok(source)
}

fn passed_providers(reader: &mut BlockReader) -> BTreeMap<ProviderName, PassedProvider> {
    let mut passed = BTreeMap::new();
    let Some(written) = reader.expression("providers") else { return passed };
    let ExprKind::Object { items, .. } = written.kind() else {
        let detail = "Write it out as an object, such as { kubernetes = kubernetes.eu }.";
        reader.report(invalid("Invalid providers argument", detail).at(written.place()));
        return passed;
    };
    for (inner, outer) in items {
        let added = ProviderName::of(inner).and_then(|inner| {
            let (name, key) = ProviderName::with_key(outer)?;
            declare(&mut passed, inner, PassedProvider { name, key, place: outer.place() }, |it| &it.place)
        });
        reader.ok_or_report(added);
    }
    passed
}
