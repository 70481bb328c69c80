//! Changes the literals of HCL documents to match the live values, and leaves every other byte alone.

mod error;
mod splice;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use error::EditError;

use self::error::Result;
use self::splice::{Source, Splice, literal};
use super::configuration::ModuleTree;
use super::documents::{Documents, FileFormat};
use super::interpreter::{Budget, constant};
use super::module::Decoder;
use super::syntax::{Block, Expr, ExprKind, Item};
use crate::model::{Data, Difference, FilePath, Files, InstanceAddress, InstanceKey, Name, PathStep, Value};

pub struct Editor {
    original: Arc<Files>,
    files: Files,
    tree: ModuleTree,
    /// Writes a value on one line.
    write: fn(&Value) -> String,
}

impl Editor {
    pub fn new(documents: &Documents, write: fn(&Value) -> String) -> Self {
        let (tree, _) = ModuleTree::load(documents, None);
        Self { original: documents.files.clone(), files: (*documents.files).clone(), tree, write }
    }

    /// Edits the block of `address` so that it gives `difference.after`. A line that shows a secret of `attributes` is
    /// never touched.
    pub fn accept(&mut self, address: &InstanceAddress, attributes: &Value, difference: &Difference) -> Result<()> {
        if difference.is_hidden() {
            return Err(EditError::Sensitive);
        }
        let block = self.block_of(address)?;
        let (file, (range, text)) = self.edit_block(&block, attributes, difference.path.steps(), difference)?;
        let source = self.source(&file)?;
        let lines = source.lines_around(&range);
        if attributes.redact(lines) != lines {
            return Err(EditError::Sensitive);
        }
        let edited = [&source.text[..range.start], &text, &source.text[range.end..]].concat();
        self.files.insert(file, edited.into_bytes().into());
        Ok(())
    }

    /// The old and the new text of each file that has changed.
    pub fn into_changes(self) -> BTreeMap<FilePath, (String, String)> {
        let text = |content: &[u8]| String::from_utf8_lossy(content).into_owned();
        let changed = self.original.iter().zip(self.files.values()).filter(|((_, old), new)| old != new);
        changed.map(|((path, old), new)| (path.clone(), (text(old), text(new)))).collect()
    }

    fn block_of(&self, address: &InstanceAddress) -> Result<Block> {
        let module = self.tree.find(address.module.path().names()).ok_or(EditError::Undeclared)?;
        let folder = &self.tree[module].folder;
        let mut keys = address.module.steps().iter().map(|step| &step.key).chain([&address.key]);
        if keys.any(|key| *key != InstanceKey::None) || self.tree.iter().filter(|it| it.folder == *folder).count() > 1 {
            return Err(EditError::Shared);
        }
        if folder.as_str().split('/').any(|part| part == ".trueup") {
            return Err(EditError::Fetched);
        }
        let labels = [address.resource.type_name.clone(), address.resource.name.clone()];
        let (blocks, _) = Decoder::new(&self.files).blocks_in(folder);
        blocks.into_iter().find(|block| block.kind == "resource" && block.labels == labels).ok_or(EditError::Undeclared)
    }

    fn source<'a>(&'a self, file: &'a FilePath) -> Result<Source<'a>> {
        let is_hcl = FileFormat::of(file.file_name()).0 == FileFormat::Hcl;
        match self.files.get(file).map(|content| str::from_utf8(content)) {
            Some(Ok(text)) if is_hcl => Ok(Source { file, text }),
            _ => Err(EditError::NotHcl(file.clone())),
        }
    }

    /// `applied` is the block's value, and `steps` lead from there to the difference.
    fn edit_block(
        &self,
        block: &Block,
        applied: &Value,
        steps: &[PathStep],
        difference: &Difference,
    ) -> Result<(FilePath, Splice)> {
        let whole_block = || EditError::Block(block.place.clone());
        let source = self.source(&block.place.file)?;
        let [PathStep::Attribute(name), rest @ ..] = steps else { return Err(whole_block()) };
        if let Some(attribute) = block.body.attribute(name) {
            let splice = match rest {
                [] if difference.after.is_null() && !is_set_element(applied.get(name), difference) => {
                    self.source(&attribute.place.file)?.remove(&attribute.place, literal(&attribute.value)?)?
                }
                _ => self.edit_expression(&attribute.value, applied.get(name), rest, difference)?,
            };
            return Ok((attribute.place.file.clone(), splice));
        }
        let nested =
            block.body.items.iter().filter_map(|item| if let Item::Block(inner) = item { Some(inner) } else { None });
        if nested.clone().any(|inner| inner.kind == "dynamic" && inner.labels.first() == Some(name)) {
            return Err(whole_block());
        }
        let mut same_type = nested.filter(|inner| inner.kind == *name).peekable();
        match (same_type.peek().is_some(), rest) {
            (true, [PathStep::Index(index), rest @ ..]) => {
                let inner = same_type.nth(*index).ok_or_else(whole_block)?;
                self.edit_block(inner, applied.get(name).item(*index), rest, difference)
            }
            (true, _) => {
                self.edit_block(same_type.next().ok_or_else(whole_block)?, applied.get(name), rest, difference)
            }
            (false, _) => {
                let value = value_for_omitted(applied.get(name), rest, difference)
                    .ok_or_else(|| EditError::Omitted(block.place.clone()))?;
                Ok((
                    block.place.file.clone(),
                    source.add_argument(block, &format!("{name} = {}", (self.write)(&value)))?,
                ))
            }
        }
    }

    fn edit_expression(
        &self,
        expression: &Expr,
        applied: &Value,
        steps: &[PathStep],
        difference: &Difference,
    ) -> Result<Splice> {
        let (place, Difference { before, after, .. }) = (expression.place(), difference);
        let (source, written) = (self.source(&place.file)?, (self.write)(after));
        let unexpected = || EditError::Unexpected(place.clone());
        match (expression.kind(), steps) {
            (ExprKind::Tuple(items), []) if is_set_element(applied, difference) => match after.is_null() {
                true => {
                    source.remove_item(items.iter().find(|item| is_literal_for(item, before)).ok_or_else(unexpected)?)
                }
                false => source.add_item(expression, items, items.len(), &written),
            },
            (_, []) if is_set_element(applied, difference) => Err(EditError::Computed(place.clone())),
            (_, []) => source.replace(literal(expression)?, written),
            (ExprKind::Tuple(items), [PathStep::Index(index)]) if before.is_null() => {
                source.add_item(expression, items, (*index).min(items.len()), &written)
            }
            // Earlier removals may have moved the item to a lower index.
            (ExprKind::Tuple(items), [PathStep::Index(index)]) if after.is_null() => source.remove_item(
                items.iter().take(index + 1).rfind(|item| is_literal_for(item, before)).ok_or_else(unexpected)?,
            ),
            (ExprKind::Tuple(items), [PathStep::Index(index), rest @ ..]) => {
                self.edit_expression(items.get(*index).ok_or_else(unexpected)?, applied.item(*index), rest, difference)
            }
            (ExprKind::Object { items, .. }, [PathStep::Attribute(key) | PathStep::Key(key), rest @ ..]) => {
                match items.iter().rfind(|(name, _)| name.as_text() == Some(key)) {
                    Some((name, value))
                        if rest.is_empty() && after.is_null() && !is_set_element(applied.get(key), difference) =>
                    {
                        source.remove(&name.place(), literal(value)?)
                    }
                    Some((_, value)) => self.edit_expression(value, applied.get(key), rest, difference),
                    None if rest.is_empty() && before.is_null() => {
                        source.add_entry(expression, items, &format!("{} = {written}", Name(key)))
                    }
                    None => Err(EditError::Computed(place.clone())),
                }
            }
            _ => Err(EditError::Computed(place.clone())),
        }
    }
}

/// Whether the difference is of one element of the set `applied`, and not of the whole value.
fn is_set_element(applied: &Value, Difference { before, after, .. }: &Difference) -> bool {
    let is_set = matches!(applied.data(), Data::Set(_));
    is_set && (before.is_null() || after.is_null()) && before != applied
}

/// The value for an argument that the document leaves out. `None` where it may be a block, or is not known whole.
fn value_for_omitted(applied: &Value, steps: &[PathStep], difference: &Difference) -> Option<Value> {
    let after = difference.after.clone();
    let is_plain = after.parts().next().is_none() && !after.is_null();
    match steps {
        _ if !is_plain || applied.parts().next().is_some() => None,
        [] if is_set_element(applied, difference) => Some(Value::tuple([after])),
        // An omitted set may be stored as null, and its element then looks like a whole value.
        [] if applied.is_null() && difference.before.is_null() => None,
        [] => Some(after),
        [PathStep::Key(key)] => Some(Value::object([(key.clone(), after)])),
        [PathStep::Index(0)] => Some(Value::tuple([after])),
        _ => None,
    }
}

/// Whether a literal stands for `value`, as `3` does for `"3"`.
fn is_literal_for(expression: &Expr, value: &Value) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_json().to_string(), str::to_owned);
    let written = literal(expression).ok().and_then(|it| constant(it, FileFormat::Hcl, &mut Budget::default()).ok());
    written.is_some_and(|written| text(&written) == text(value))
}
