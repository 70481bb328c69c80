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
use crate::model::{Data, Difference, FilePath, Files, InstanceAddress, InstanceKey, Name, Path, PathStep, Value};

/// The document says it already, as it does when the same drift is accepted twice.
const NO_EDIT: Splice = (0..0, String::new());

pub struct Editor {
    original: Arc<Files>,
    files: Files,
    root: FilePath,
    tree: ModuleTree,
    /// Writes a value on one line.
    write: fn(&Value) -> String,
}

impl Editor {
    pub fn new(documents: &Documents, write: fn(&Value) -> String) -> Self {
        let (tree, _) = ModuleTree::load(documents, None);
        Self {
            original: documents.files.clone(),
            files: (*documents.files).clone(),
            root: documents.root.clone(),
            tree,
            write,
        }
    }

    /// Edits the block of `address` so that it gives `difference.after`. A line that shows a secret of `attributes` is
    /// never touched.
    pub fn accept(&mut self, address: &InstanceAddress, attributes: &Value, difference: &Difference) -> Result<()> {
        if difference.is_hidden() {
            return Err(EditError::Sensitive);
        }
        let block = self.block_of(address)?;
        let edit = self.edit_block(&block, attributes, difference.path.steps(), difference)?;
        self.splice(edit, attributes)
    }

    /// Gives the block of `address` a setting that it omits. `text` is the argument, or the blocks, for that `value`.
    pub fn declare(
        &mut self,
        address: &InstanceAddress,
        attributes: &Value,
        (path, value): (&Path, &Value),
        text: &str,
    ) -> Result<()> {
        let resource = self.block_of(address)?;
        let (mut block, mut steps) = (&resource, path.steps());
        let name = loop {
            let unplaced = || EditError::Block(block.place.clone());
            (block, steps) = match steps {
                [PathStep::Attribute(name)] => break name,
                [PathStep::Attribute(name), PathStep::Index(index), rest @ ..] => {
                    (nested_blocks(block, name)?.into_iter().nth(*index).ok_or_else(unplaced)?, rest)
                }
                [PathStep::Attribute(name), rest @ ..] => {
                    (nested_blocks(block, name)?.into_iter().next().ok_or_else(unplaced)?, rest)
                }
                _ => return Err(unplaced()),
            };
        };
        let (source, mut file) = (self.source(&block.place.file)?, &block.place.file);
        let splice = match block.body.attribute(name) {
            Some(attribute) => {
                file = &attribute.place.file;
                self.source(file)?.replace(literal(&attribute.value)?, (self.write)(value))?
            }
            None if nested_blocks(block, name)?.is_empty() => source.add_to_block(block, text)?,
            None if source.has_lines(text) => NO_EDIT,
            None => return Err(EditError::Block(block.place.clone())),
        };
        self.splice((file.clone(), splice), attributes)
    }

    /// Adds blocks to the first HCL file of the root module, unless it has them already.
    pub fn append_to_root(&mut self, blocks: &str) -> Result<()> {
        let is_ours = |file: &&FilePath| file.folder() == self.root && file.file_name().ends_with(".tf");
        let file = self.files.keys().filter(is_ours).find(|file| !file.file_name().ends_with("override.tf"));
        let file = file.ok_or_else(|| EditError::NotHcl(self.root.clone()))?.clone();
        let source = self.source(&file)?;
        let splice = if source.has_lines(blocks) { NO_EDIT } else { source.append(blocks) };
        self.splice((file, splice), &Value::NULL)
    }

    fn splice(&mut self, (file, (range, text)): (FilePath, Splice), attributes: &Value) -> Result<()> {
        if range.is_empty() && text.is_empty() {
            return Ok(());
        }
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
        let mut same_type = nested_blocks(block, name)?.into_iter().peekable();
        match (same_type.peek().is_some(), rest) {
            (true, [PathStep::Index(index), rest @ ..]) => {
                let inner = same_type.nth(*index).ok_or_else(whole_block)?;
                self.edit_block(inner, applied.get(name).item(*index), rest, difference)
            }
            (true, _) => {
                self.edit_block(same_type.next().ok_or_else(whole_block)?, applied.get(name), rest, difference)
            }
            (false, []) if difference.after.is_null() => Ok((block.place.file.clone(), NO_EDIT)),
            (false, _) => {
                let value = value_for_omitted(applied.get(name), rest, difference)
                    .ok_or_else(|| EditError::Omitted(block.place.clone()))?;
                Ok((
                    block.place.file.clone(),
                    source.add_to_block(block, &format!("{name} = {}\n", (self.write)(&value)))?,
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
        let remove = |item: Option<&Expr>| match item {
            Some(item) => source.remove_item(item),
            None if is_shorter(expression, applied) => Ok(NO_EDIT),
            None => Err(unexpected()),
        };
        match (expression.kind(), steps) {
            (ExprKind::Tuple(items), []) if is_set_element(applied, difference) => match after.is_null() {
                true => remove(items.iter().find(|item| is_literal_for(item, before))),
                false if items.iter().any(|item| is_literal_for(item, after)) => Ok(NO_EDIT),
                false => source.add_item(expression, items, items.len(), &written),
            },
            (_, []) if is_set_element(applied, difference) => Err(EditError::Computed(place.clone())),
            (_, []) => {
                let heredoc = after.as_str().and_then(|text| source.heredoc_like(expression, text));
                source.replace(literal(expression)?, heredoc.unwrap_or(written))
            }
            (ExprKind::Tuple(items), [PathStep::Index(index)]) if before.is_null() => match items.get(*index) {
                Some(item) if items.len() > applied.items().len() && is_literal_for(item, after) => Ok(NO_EDIT),
                _ => source.add_item(expression, items, (*index).min(items.len()), &written),
            },
            // Earlier removals may have moved the item to a lower index.
            (ExprKind::Tuple(items), [PathStep::Index(index)]) if after.is_null() => {
                remove(items.iter().take(index + 1).rfind(|item| is_literal_for(item, before)))
            }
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
                    None if before.is_null()
                        && let Some(value) = nested_in(rest, after) =>
                    {
                        source.add_entry(expression, items, &format!("{} = {}", Name(key), (self.write)(&value)))
                    }
                    None if after.is_null() && is_shorter(expression, applied) => Ok(NO_EDIT),
                    None => Err(EditError::Computed(place.clone())),
                }
            }
            _ => Err(EditError::Computed(place.clone())),
        }
    }
}

/// The blocks of one type in `block`. It fails if `dynamic` makes any.
fn nested_blocks<'a>(block: &'a Block, name: &str) -> Result<Vec<&'a Block>> {
    let nested =
        block.body.items.iter().filter_map(|item| if let Item::Block(inner) = item { Some(inner) } else { None });
    if nested.clone().any(|inner| inner.kind == "dynamic" && inner.labels.first().is_some_and(|label| label == name)) {
        return Err(EditError::Block(block.place.clone()));
    }
    Ok(nested.filter(|inner| inner.kind == name).collect())
}

/// `value` inside an object for each step. `None` if one is an index.
fn nested_in(steps: &[PathStep], value: &Value) -> Option<Value> {
    steps.iter().rev().try_fold(value.clone(), |value, step| match step {
        PathStep::Attribute(key) | PathStep::Key(key) => Some(Value::object([(key.clone(), value)])),
        PathStep::Index(_) => None,
    })
}

/// Whether it is a collection that is written out in full, and has lost parts since it was applied.
fn is_shorter(expression: &Expr, applied: &Value) -> bool {
    value_of(expression).is_some_and(|written| written.parts().count() < applied.parts().count())
}

fn value_of(expression: &Expr) -> Option<Value> {
    constant(literal(expression).ok()?, FileFormat::Hcl, &mut Budget::default()).ok()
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
    value_of(expression).is_some_and(|written| text(&written) == text(value))
}
