//! From the files of a folder to its top-level blocks.

use super::overrides;
use crate::lang::documents::{FileFormat, is_configuration_file};
use crate::lang::errors::invalid;
use crate::lang::interpreter::Budget;
use crate::lang::syntax::{self, Block, Item, NodeBudget};
use crate::model::{Diagnostics, FilePath, Files, Quoted};

/// The blocks that a file can hold, with their labels.
const TOP_LEVEL: [(&str, &[&str]); 14] = [
    ("terraform", &[]),
    ("provider", &["NAME"]),
    ("variable", &["NAME"]),
    ("locals", &[]),
    ("output", &["NAME"]),
    ("resource", &["TYPE", "NAME"]),
    ("data", &["TYPE", "NAME"]),
    ("module", &["NAME"]),
    ("check", &["NAME"]),
    ("moved", &[]),
    ("removed", &[]),
    ("import", &[]),
    ("ephemeral", &["TYPE", "NAME"]),
    ("action", &["TYPE", "NAME"]),
];

/// What the decoding of all modules of a configuration shares.
pub struct Decoder<'a> {
    pub files: &'a Files,
    pub problems: Diagnostics,
    pub budget: Budget,
    node_budget: NodeBudget,
    /// What a test changes in the next module that is decoded.
    pub(in crate::lang) edit: Option<Edit<'a>>,
}

type Edit<'a> = Box<dyn FnOnce(Vec<Block>) -> Vec<Block> + 'a>;

/// The files under `folder`, at any depth, in the order of their paths.
fn files_under<'a>(files: &'a Files, folder: &FilePath) -> impl Iterator<Item = (&'a FilePath, &'a [u8])> {
    let prefix = if *folder == FilePath::ROOT { String::new() } else { format!("{}/", folder.as_str()) };
    let nearby = files.range(folder.clone()..).take_while(|(path, _)| path.as_str().starts_with(folder.as_str()));
    nearby.filter(move |(path, _)| path.as_str().starts_with(&prefix)).map(|(path, content)| (path, &**content))
}

/// The files directly in `folder`, in the order of their names.
pub fn files_in<'a>(files: &'a Files, folder: &FilePath) -> impl Iterator<Item = (&'a FilePath, &'a [u8])> {
    files_under(files, folder).filter(|(path, _)| path.folder() == *folder)
}

impl<'a> Decoder<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self {
            files,
            problems: Diagnostics::default(),
            budget: Budget::default(),
            node_budget: NodeBudget::default(),
            edit: None,
        }
    }

    pub fn has_folder(&self, folder: &FilePath) -> bool {
        files_under(self.files, folder).next().is_some()
    }

    /// The top-level blocks of a folder with its override files merged in, and whether every file could be read.
    pub(in crate::lang) fn blocks_in(&mut self, folder: &FilePath) -> (Vec<Block>, bool) {
        let (mut blocks, mut overriding, mut is_complete) = (Vec::new(), Vec::new(), true);
        let files = self.files;
        for (path, content) in files_in(files, folder) {
            if !is_configuration_file(path) || has_tofu_twin(files, path) {
                continue;
            }
            let body = syntax::parse_file(path, content, &mut self.node_budget, &mut self.problems);
            is_complete &= body.is_some();
            for item in body.unwrap_or_default().items {
                let found = self.top_level(item);
                is_complete &= found.is_some();
                if is_override_file(path) { &mut overriding } else { &mut blocks }.extend(found.into_iter().flatten());
            }
        }
        self.check_single_requirements(&blocks);
        let blocks = overrides::merge(blocks, overriding, &mut self.problems);
        match self.edit.take() {
            Some(edit) => (edit(blocks), is_complete),
            None => (blocks, is_complete),
        }
    }

    fn check_single_requirements(&mut self, blocks: &[Block]) {
        let settings = blocks.iter().filter(|block| block.kind == "terraform").flat_map(|block| &block.body.items);
        let mut places = settings.filter(|item| item.name() == "required_providers").map(Item::place);
        let Some(first) = places.next() else { return };
        let detail = format!("A module has only one required_providers block. Move the entries to the one at {first}.");
        self.problems.extend(places.map(|place| invalid("Repeated block", &detail).at(place)));
    }

    fn top_level(&mut self, item: Item) -> Option<Vec<Block>> {
        let name = item.name();
        let blocks = match (TOP_LEVEL.iter().find(|(kind, _)| kind == name), &item) {
            (Some((_, labels)), _) => item.into_blocks(labels),
            (None, Item::Attribute(attribute)) if attribute.file_format == FileFormat::Hcl => {
                let detail = "A configuration file holds only blocks. Values for variables go in a .tfvars file.";
                Err(invalid("Unexpected argument", detail).at(item.place()))
            }
            (None, _) => Err(invalid("Unknown block type", format!("There is no block of type {}.", Quoted(name)))
                .suggesting(name, TOP_LEVEL.map(|(kind, _)| kind))
                .at(item.place())),
        };
        self.problems.absorb(blocks)
    }

    pub(in crate::lang) fn check_labels(&mut self, block: &Block) {
        for label in block.labels.iter().filter(|label| !syntax::is_identifier(label)) {
            let detail = format!(
                "{} is not a name. A name starts with a letter or \"_\", and goes on with letters, digits, \"_\" and \"-\".",
                Quoted(label)
            );
            self.problems.push(invalid("Invalid name", detail).at(block.place.clone()));
        }
    }
}

/// As in OpenTofu, `main.tofu` takes the place of `main.tf`.
fn has_tofu_twin(files: &Files, path: &FilePath) -> bool {
    let (_, name) = FileFormat::of(path.as_str());
    let twin = name.strip_suffix(".tf").map(|stem| format!("{stem}.tofu{}", &path.as_str()[name.len()..]));
    twin.and_then(|twin| FilePath::new(&twin).ok()).is_some_and(|twin| files.contains_key(&twin))
}

fn is_override_file(path: &FilePath) -> bool {
    let (_, name) = FileFormat::of(path.file_name());
    name.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}
