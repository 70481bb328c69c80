//! Which constants and variables may be shown.
//!
//! A password is often a plain variable, or a constant in a module's call, and is secret only by where it ends up.
//! So secrecy is traced backwards: from each such place, through local values, arguments and outputs.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::lang::configuration::{ModuleId, ModuleTree};
use crate::lang::module::RepetitionExpr;
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Expr, Step};
use crate::lang::walker::{Use, Walker};
use crate::model::{Attribute, Data, InstanceAddress, Place, Presence, ResourceAddress, Str, Type, Value};

/// The last words of the names of provider settings that hold no credentials. Providers mark few of their
/// credentials as sensitive, so all other text in a `provider` block counts as one.
const PUBLIC_SETTINGS: [&str; 25] = [
    "address",
    "arn",
    "context",
    "database",
    "endpoint",
    "endpoints",
    "environment",
    "host",
    "ids",
    "insecure",
    "labels",
    "location",
    "mode",
    "namespace",
    "profile",
    "project",
    "realm",
    "region",
    "scheme",
    "servers",
    "sslmode",
    "tags",
    "url",
    "version",
    "zone",
];
/// The parameters of a module's URL that are no credentials.
const PUBLIC_PARAMETERS: [&str; 4] = ["archive", "checksum", "depth", "ref"];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    /// The value is shown, unless it is a URL with credentials in it.
    #[default]
    Public,
    /// A part of it may be a secret, so it shows only the texts and numbers that the plan's objects show anyway.
    PartlySecret,
    Secret,
}

/// Something that an expression can read, other than a resource.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Variable(ModuleId, Str),
    Local(ModuleId, Str),
    Output(ModuleId, Str),
    /// All outputs of a module.
    Outputs(ModuleId),
    /// The `for_each` of a module's call.
    ForEach(ModuleId),
}

pub struct ExposureTracer<'a> {
    tree: &'a ModuleTree,
    objects: &'a [(&'a InstanceAddress, &'a Value)],
    /// For each block that has objects, the attributes that are masked in any of them, in whole or in part.
    masked_attributes: HashMap<ResourceAddress, HashSet<&'a Str>>,
    shown_texts: OnceCell<HashSet<Str>>,
    exposures: HashMap<Source, Exposure>,
    /// The sources whose exposure has yet to be passed on to what they are computed from.
    pending: Vec<Source>,
}

impl Exposure {
    pub fn of_argument(attribute: &Attribute) -> Self {
        let nested = attribute.nested.iter().flat_map(|nested| &nested.schema.attributes);
        match nested.map(Self::of_argument).max() {
            _ if attribute.sensitive => Self::Secret,
            _ if attribute.write_only => Self::PartlySecret,
            Some(Self::Secret | Self::PartlySecret) => Self::PartlySecret,
            Some(Self::Public) | None => Self::Public,
        }
    }

    pub fn of_provider_setting(attribute: &Attribute) -> Self {
        // Some providers take a switch as text, so that they can tell whether it is set.
        let is_switch = matches!(attribute.ty, Type::Bool | Type::Number) || attribute.name.starts_with("skip_");
        if is_switch || is_public_setting(&attribute.name) { Self::of_argument(attribute) } else { Self::Secret }
    }
}

pub fn is_public_setting(name: &str) -> bool {
    name.rsplit('_').next().is_some_and(|word| PUBLIC_SETTINGS.contains(&word))
}

/// The schema to assume for an argument whose own is not available. It counts as a secret.
pub fn unknown_argument(name: Str) -> Attribute {
    Attribute::new(name, Type::Dynamic, Presence::Optional).sensitive()
}

impl<'a> ExposureTracer<'a> {
    pub fn new(tree: &'a ModuleTree, objects: &'a [(&'a InstanceAddress, &'a Value)]) -> Self {
        let mut masked_attributes: HashMap<_, HashSet<_>> = HashMap::new();
        for (address, attributes) in objects {
            let masked = attributes.entries().iter().filter(|(_, it)| it.has_hidden() || attributes.is_hidden());
            masked_attributes.entry(address.block()).or_default().extend(masked.map(|(name, _)| name));
        }
        let (shown_texts, exposures) = (OnceCell::new(), HashMap::new());
        Self { tree, objects, masked_attributes, shown_texts, exposures, pending: Vec::new() }
    }

    /// Whether the plan masks any of an attribute or a nested block. `None` where the block has no objects.
    pub fn is_masked(&self, block: &ResourceAddress, name: &Str) -> Option<bool> {
        self.masked_attributes.get(block).map(|masked| masked.contains(name))
    }

    /// The exposure of `source`, which is final once [`ExposureTracer::trace`] has run.
    pub fn exposure_of(&self, source: &Source) -> Exposure {
        self.exposures.get(source).copied().unwrap_or_default()
    }

    /// Notes that what a name in `module` refers to goes into something with this exposure.
    pub fn note_use(&mut self, module: ModuleId, (root, steps): (&Str, &[Step]), place: Place, exposure: Exposure) {
        if exposure == Exposure::Public {
            return;
        }
        let Ok(reference) = Reference::parse(root, steps, place) else { return };
        let node = &self.tree[module];
        let source = match &reference.target {
            Target::Variable(name) => Source::Variable(module, name.clone()),
            Target::Local(name) => Source::Local(module, name.clone()),
            Target::Module(name) if let Some(&child) = node.children.get(name) => {
                match reference.member(node.module.calls[name].repeat.is_some()) {
                    Some(output) => Source::Output(child, output.clone()),
                    None => Source::Outputs(child),
                }
            }
            _ => return,
        };
        self.raise(source, exposure);
    }

    /// Adds what the documents themselves declare to be sensitive, and follows all of it back.
    pub fn trace(&mut self) {
        for (id, node) in self.tree.iter().enumerate() {
            let module = &node.module;
            for (name, variable) in &module.variables {
                let argument = node.caller.as_ref().and_then(|(_, call)| call.arguments.get(name));
                if variable.sensitive {
                    self.raise(Source::Variable(id, name.clone()), Exposure::Secret);
                } else if argument.is_some_and(|argument| calls_sensitive(&argument.value)) {
                    self.raise(Source::Variable(id, name.clone()), Exposure::PartlySecret);
                }
            }
            for (name, _) in module.locals.iter().filter(|(_, local)| calls_sensitive(&local.value)) {
                self.raise(Source::Local(id, name.clone()), Exposure::PartlySecret);
            }
            for (name, _) in module.outputs.iter().filter(|(_, it)| it.sensitive || calls_sensitive(&it.value)) {
                self.raise(Source::Output(id, name.clone()), Exposure::PartlySecret);
            }
        }
        while let Some(source) = self.pending.pop() {
            self.follow(&source);
        }
    }

    fn raise(&mut self, source: Source, exposure: Exposure) {
        if self.exposure_of(&source) < exposure {
            self.exposures.insert(source.clone(), exposure);
            self.pending.push(source);
        }
    }

    fn follow(&mut self, source: &Source) {
        let (tree, exposure) = (self.tree, self.exposure_of(source));
        match source {
            Source::Local(id, name) if let Some(local) = tree[*id].module.locals.get(name) => {
                self.note_uses(*id, &local.value, exposure);
            }
            Source::Output(id, name) if let Some(output) = tree[*id].module.outputs.get(name) => {
                self.note_uses(*id, &output.value, exposure);
            }
            Source::Outputs(id) => {
                tree[*id]
                    .module
                    .outputs
                    .keys()
                    .for_each(|name| self.raise(Source::Output(*id, name.clone()), exposure));
            }
            Source::Variable(id, name)
                if let Some((caller, call)) = &tree[*id].caller
                    && let Some(argument) = call.arguments.get(name) =>
            {
                let reads_element = self.note_uses(*caller, &argument.value, exposure);
                if reads_element {
                    self.raise(Source::ForEach(*id), exposure);
                }
            }
            Source::ForEach(id)
                if let Some((caller, call)) = &tree[*id].caller
                    && let Some(RepetitionExpr::ForEach(collection)) = &call.repeat =>
            {
                self.note_uses(*caller, collection, exposure);
            }
            _ => {}
        }
    }

    /// Notes every use in `expression`, and returns whether it reads `each.value`.
    pub fn note_uses(&mut self, module: ModuleId, expression: &Expr, exposure: Exposure) -> bool {
        let mut reads_element = false;
        Walker::new(&mut |used| {
            if let Use::Name { root, steps, place } = used {
                reads_element |= is_each_value(root, steps);
                self.note_use(module, (root, steps), place, exposure);
            }
        })
        .expression(expression);
        reads_element
    }

    /// A bool or a null is never masked: it may choose between secrets, but is not one.
    pub fn mask_variable(&self, value: Value, exposure: Exposure) -> Value {
        if value.is_null() || value.as_bool().is_some() { value } else { self.mask(value, exposure) }
    }

    pub fn mask(&self, value: Value, exposure: Exposure) -> Value {
        if exposure == Exposure::Secret || value.is_hidden() {
            return value.sensitive();
        }
        match text_of(&value) {
            Some(text) if exposure == Exposure::PartlySecret || has_credentials(&text) => {
                value.sensitive_if(!self.shown_texts().contains(&text))
            }
            Some(_) => value,
            None => value.map_parts(|part| self.mask(part.clone(), exposure)),
        }
    }

    fn shown_texts(&self) -> &HashSet<Str> {
        self.shown_texts.get_or_init(|| {
            let mut texts = HashSet::new();
            let mut pending = Vec::from_iter(self.objects.iter().map(|(_, attributes)| *attributes));
            while let Some(value) = pending.pop() {
                if !value.is_hidden() {
                    texts.extend(text_of(value));
                    pending.extend(value.parts());
                }
            }
            texts
        })
    }
}

pub fn is_each_value(root: &str, steps: &[Step]) -> bool {
    root == "each" && steps.first().and_then(Step::as_attribute).is_some_and(|name| name == "value")
}

pub fn calls_sensitive(expression: &Expr) -> bool {
    let mut is_called = false;
    Walker::new(&mut |used| {
        is_called |= matches!(used, Use::Function { name, .. } if name.trim_start_matches("core::") == "sensitive");
    })
    .expression(expression);
    is_called
}

fn text_of(value: &Value) -> Option<Str> {
    match value.data() {
        Data::String(text) => Some(text.clone()),
        Data::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

/// Whether it is a URL that names a user other than Git's, or has a parameter that could be a token.
fn has_credentials(text: &str) -> bool {
    let Some((_, rest)) = text.split_once("://") else { return false };
    let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
    let user = location.rsplit_once('@').map(|(user, _)| user);
    let mut parameters = query.split('&').filter_map(|pair| pair.split_once('=')).map(|(name, _)| name);
    user.is_some_and(|user| user != "git") || parameters.any(|name| !PUBLIC_PARAMETERS.contains(&name))
}
