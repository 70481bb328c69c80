//! What a document last asked of an object.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{BlockSchema, FilePath, Files, Nesting, Path, PlannedBy, Presence, Str, Value};

/// A longer text is not taken for the name of a file.
const LONGEST_PATH: usize = 1024;

/// The arguments behind an object whose backend plans its own values, so that its attributes do not tell them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    /// Null and ephemeral arguments are left out.
    arguments: Value,
    /// A hash of the uploaded files that they name, such as a chart or an archive.
    files: Option<[u8; 32]>,
}

impl Applied {
    /// `None` where the attributes say it all. Paths in `arguments` start from `root`.
    pub fn new(schema: &BlockSchema, arguments: &Value, files: &Files, root: &FilePath) -> Option<Arc<Self>> {
        (schema.planned_by == PlannedBy::Backend).then(|| {
            let arguments = without_nulls(arguments);
            Arc::new(Self { files: hash_of_named_files(&arguments, files, root), arguments })
        })
    }

    pub fn has_arguments(&self, arguments: &Value) -> bool {
        self.arguments == without_nulls(arguments)
    }

    /// Whether `files` has what the arguments named when they were applied.
    pub fn has_files(&self, files: &Files, root: &FilePath) -> bool {
        self.files.is_none() || self.files == hash_of_named_files(&self.arguments, files, root)
    }

    pub fn arguments(&self, schema: &BlockSchema) -> Value {
        let entries = self.arguments.entries().iter();
        schema.conform(&entries.fold(schema.empty_value(), |body, (name, value)| body.with(name, value.clone())))
    }
}

impl BlockSchema {
    /// The arguments that would give `attributes`. Those that the system may choose are left out if `omitted` has them.
    pub fn arguments_for(&self, attributes: &Value, omitted: &[Path]) -> Value {
        fn at(schema: &BlockSchema, body: &Value, path: &Path, omitted: &[Path]) -> Value {
            if body.as_entries().is_none() {
                return body.clone();
            }
            let arguments = schema.build(
                |attribute| {
                    let (value, path) = (body.get(&attribute.name), path.attribute(attribute.name.clone()));
                    let is_left_out = match attribute.presence {
                        // The legacy SDK calls every id optional, and none can be set.
                        Presence::UnmanagedWhenOmitted => path == Path::ROOT.attribute("id") || omitted.contains(&path),
                        _ => attribute.is_server_owned(),
                    };
                    match &attribute.nested {
                        _ if is_left_out => Value::null(attribute.ty.clone()),
                        Some(nested) => nested.map_bodies(value, None, |one, _| at(&nested.schema, one, &path, &[])),
                        None => value.clone(),
                    }
                },
                |block| {
                    let (path, mut positions) = (path.attribute(block.name.clone()), 0..);
                    block.map_bodies(body.get(&block.name), None, |one, _| {
                        let position = if block.nesting == Nesting::List { positions.next() } else { None };
                        at(&block.schema, one, &position.map_or_else(|| path.clone(), |at| path.index(at)), omitted)
                    })
                },
            );
            arguments.marked(body.mark())
        }
        at(self, attributes, &Path::ROOT, omitted)
    }
}

fn without_nulls(arguments: &Value) -> Value {
    Value::object(arguments.ephemeral_as_null().entries().iter().filter(|(_, value)| !value.is_null()).cloned())
}

fn hash_of_named_files(arguments: &Value, files: &Files, root: &FilePath) -> Option<[u8; 32]> {
    let mut hash = None;
    for text in arguments.texts().iter().filter(|text| text.len() <= LONGEST_PATH) {
        let Some(named) = root.join(text).ok().filter(|named| named != root && *named != FilePath::ROOT) else {
            continue;
        };
        let alike = files.range(named.clone()..).take_while(|(path, _)| path.as_str().starts_with(named.as_str()));
        // A name may be that of a module's folder by chance, and no plugin reads the documents in there.
        let is_inside = |path: &FilePath| path.below(&named).is_some_and(|rest| !rest.contains(".tf"));
        for (path, content) in alike.filter(|(path, _)| **path == named || is_inside(path)) {
            let hash = hash.get_or_insert_with(Sha256::new);
            hash.update(Sha256::digest(path.as_str()));
            hash.update(Sha256::digest(content));
        }
    }
    hash.map(|hash| hash.finalize().into())
}

impl Value {
    /// The strings in it that are not empty, at any depth.
    pub fn texts(&self) -> BTreeSet<Str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![self]);
        while let Some(value) = pending.pop() {
            found.extend(value.as_str().filter(|text| !text.is_empty()).map(Str::from));
            pending.extend(value.parts());
        }
        found
    }
}
