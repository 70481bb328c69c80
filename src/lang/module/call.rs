//! `module` blocks.

use std::collections::BTreeMap;

use super::reader::{BlockReader, declare};
use super::{Decoder, ProviderName, RepetitionExpr};
use crate::lang::documents::ModuleSource;
use crate::lang::errors::{invalid, unsupported};
use crate::lang::interpreter::is_nondeterministic;
use crate::lang::syntax::{Attribute, Block, Expr, ExprKind};
use crate::lang::walker::{Use, Walker};
use crate::model::{Place, Str, Type};

pub struct ModuleCall {
    pub name: Str,
    pub place: Place,
    /// `None` where it is missing or wrong.
    pub source: Option<ModuleSource>,
    pub repeat: Option<RepetitionExpr>,
    pub depends_on: Vec<Expr>,
    /// The `providers` argument, from the name inside the module to the name in the caller.
    pub providers: BTreeMap<ProviderName, (ProviderName, Place)>,
    pub arguments: BTreeMap<Str, Argument>,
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
            depends_on: reader.depends_on(),
            providers: passed_providers(&mut reader),
            arguments: BTreeMap::new(),
        };
        if let Some(lifecycle) = reader.block("lifecycle") {
            let mut lifecycle = BlockReader::new(lifecycle, reader.decoder);
            lifecycle.refuse_enabled();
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

fn source(reader: &mut BlockReader) -> Option<ModuleSource> {
    let (source, version) = (reader.required("source"), reader.attribute("version"));
    let version = match version {
        Some(version) => Some(constant_text(&version, reader)?),
        None => None,
    };
    let source = ModuleSource { source: constant_text(&source?, reader)?, version };
    if source.is_local() && source.version.is_some() {
        reader.report(invalid("Invalid module version", "Only a module from a registry has versions."));
    }
    Some(source)
}

fn constant_text(attribute: &Attribute, reader: &mut BlockReader) -> Option<Str> {
    let mut uses_values = false;
    Walker::new(&mut |used| uses_values |= matches!(used, Use::Name { root, .. } if root == "var" || root == "local"))
        .expression(&attribute.value);
    if uses_values {
        let detail = "Modules are fetched before any value is known. Write the source and the version as plain text.";
        reader.report(unsupported("Calculated module sources are not supported", detail).at(attribute.value.place()));
        return None;
    }
    let text = reader.constant(attribute, &Type::String)?.as_text();
    reader.ok_or_report(
        text.ok_or_else(|| invalid("Unsuitable value", format!("\"{}\" cannot be null.", attribute.name))),
    )
}

fn passed_providers(reader: &mut BlockReader) -> BTreeMap<ProviderName, (ProviderName, Place)> {
    let mut passed = BTreeMap::new();
    let Some(written) = reader.expression("providers") else { return passed };
    let ExprKind::Object { items, .. } = written.kind() else {
        let detail = "Write it out as an object, such as { kubernetes = kubernetes.eu }.";
        reader.report(invalid("Invalid providers argument", detail).at(written.place()));
        return passed;
    };
    for (inner, outer) in items {
        let added = ProviderName::of(inner)
            .and_then(|inner| declare(&mut passed, inner, (ProviderName::of(outer)?, outer.place()), |it| &it.1));
        reader.ok_or_report(added);
    }
    passed
}
