//! Bodies: the arguments and blocks of a file or a block.

use super::source::syntax_error;
use super::{Expr, ExprKind};
use crate::lang::documents::FileFormat;
use crate::model::{Code, Diagnostic, Place, Quoted, Str, Value};

#[derive(Clone, Default)]
pub struct Body {
    pub items: Vec<Item>,
}

#[derive(Clone)]
pub enum Item {
    Attribute(Attribute),
    Block(Block),
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Str,
    pub value: Expr,
    pub place: Place,
    /// JSON and YAML write blocks as attributes, so only the reader of a body can tell them apart.
    pub file_format: FileFormat,
}

#[derive(Clone)]
pub struct Block {
    pub kind: Str,
    pub labels: Vec<Str>,
    pub body: Body,
    pub place: Place,
}

type Properties = [(Expr, Expr)];

impl Body {
    /// The body that a JSON or YAML object stands for.
    pub(super) fn from_properties(properties: &Properties, file_format: FileFormat) -> Result<Self, Diagnostic> {
        let attributes = properties.iter().filter(|(key, _)| key.as_text() != Some("//")).map(|(key, value)| {
            Ok(Item::Attribute(Attribute {
                name: name_of(key)?,
                value: value.clone(),
                place: key.place(),
                file_format,
            }))
        });
        Ok(Self { items: attributes.collect::<Result<_, Diagnostic>>()? })
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.items.iter().find_map(|item| match item {
            Item::Attribute(attribute) if attribute.name == name => Some(attribute),
            _ => None,
        })
    }

    /// Removes and returns the items of that name.
    pub fn take(&mut self, name: &str) -> Vec<Item> {
        self.items.extract_if(.., |item| item.name() == name).collect()
    }
}

impl Item {
    pub fn name(&self) -> &Str {
        match self {
            Self::Attribute(attribute) => &attribute.name,
            Self::Block(block) => &block.kind,
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Attribute(attribute) => attribute.place.clone(),
            Self::Block(block) => block.place.clone(),
        }
    }

    /// The item as an argument. A block is an error.
    pub fn into_attribute(self) -> Result<Attribute, Diagnostic> {
        match self {
            Self::Attribute(attribute) => Ok(attribute),
            Self::Block(Block { kind, place, .. }) => {
                let detail = format!("{} is an argument, not a block. Write it as {kind} = ...", Quoted(&kind));
                Err(Diagnostic::error(Code::Invalid, "Unexpected block", detail).at(place))
            }
        }
    }

    /// The item as blocks that have the named labels. An argument is an error in HCL, but in JSON and YAML it stands
    /// for any number of blocks.
    pub fn into_blocks(self, labels: &[&str]) -> Result<Vec<Block>, Diagnostic> {
        let invalid = |summary, detail: String, place| Err(Diagnostic::error(Code::Invalid, summary, detail).at(place));
        match self {
            Self::Block(block) if block.labels.len() == labels.len() => Ok(vec![block]),
            Self::Block(Block { kind, place, .. }) => {
                let form: String = labels.iter().map(|label| format!(" \"{label}\"")).collect();
                invalid("Wrong number of labels", format!("This block is written as {kind}{form} {{ ... }}."), place)
            }
            Self::Attribute(Attribute { file_format: FileFormat::Hcl, name, place, .. }) => {
                let detail = format!("{} is a block, not an argument. Write it without the \"=\".", Quoted(&name));
                invalid("Unexpected argument", detail, place)
            }
            Self::Attribute(attribute) => {
                let mut blocks = Vec::new();
                attribute.unpack(&attribute.value, &attribute.place, &[], labels.len(), &mut blocks)?;
                Ok(blocks)
            }
        }
    }
}

impl Attribute {
    /// Each level of objects gives one label, and the last level the bodies.
    fn unpack(
        &self,
        value: &Expr,
        place: &Place,
        labels: &[Str],
        wanted: usize,
        blocks: &mut Vec<Block>,
    ) -> Result<(), Diagnostic> {
        let block = |body| Block { kind: self.name.clone(), labels: labels.to_vec(), body, place: place.clone() };
        if self.file_format == FileFormat::Yaml && wanted > 0 && labels.len() == wanted && is_null(value) {
            // In YAML, a name with nothing under it is how one writes an empty block.
            blocks.push(block(Body::default()));
        }
        for properties in objects(value)? {
            if labels.len() == wanted {
                blocks.push(block(Body::from_properties(properties, self.file_format)?));
                continue;
            }
            for (key, inner) in properties.iter().filter(|(key, _)| key.as_text() != Some("//")) {
                let labels = [labels, &[name_of(key)?]].concat();
                self.unpack(inner, &key.place(), &labels, wanted, blocks)?;
            }
        }
        Ok(())
    }
}

/// The objects of JSON or YAML that stand where blocks belong: one, a list of them, or null for none.
pub(super) fn objects(value: &Expr) -> Result<Vec<&Properties>, Diagnostic> {
    fn object(value: &Expr) -> Result<&Properties, Diagnostic> {
        match value.kind() {
            ExprKind::Object { items, .. } => Ok(items),
            _ => Err(syntax_error(
                "Expected an object",
                "Blocks are written as an object, or as a list of objects, with one level for each label.",
                value.place(),
            )),
        }
    }
    match value.kind() {
        ExprKind::Tuple(items) => items.iter().map(object).collect(),
        _ if is_null(value) => Ok(Vec::new()),
        _ => Ok(vec![object(value)?]),
    }
}

fn is_null(value: &Expr) -> bool {
    value.as_literal().is_some_and(Value::is_null)
}

fn name_of(key: &Expr) -> Result<Str, Diagnostic> {
    key.as_text().map(Str::from).ok_or_else(|| syntax_error("Expected a name", "This key must be text.", key.place()))
}
