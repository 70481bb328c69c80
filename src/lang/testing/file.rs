//! The top level of a test file.

use std::collections::BTreeMap;

use super::mocks::{Overrides, TestProvider};
use super::run::{TestRun, decode_variables};
use crate::lang::documents::ModuleSource;
use crate::lang::module::{BlockReader, Decoder, ProviderName, declare, files_in};
use crate::lang::syntax::{self, Block, Expr, NodeBudget};
use crate::model::{Diagnostics, FilePath, Files, Place, Str};

pub struct TestFile {
    pub path: FilePath,
    pub runs: Vec<TestRun>,
    pub(super) variables: BTreeMap<Str, Expr>,
    pub(super) providers: BTreeMap<ProviderName, TestProvider>,
    pub(super) overrides: Overrides,
}

pub fn is_test_file(path: &FilePath) -> bool {
    let name = path.file_name();
    let stem = name.strip_suffix(".hcl").or_else(|| name.strip_suffix(".json")).unwrap_or_default();
    !name.starts_with('.') && (stem.ends_with(".tftest") || stem.ends_with(".tofutest"))
}

/// As in OpenTofu, `a.tofutest.hcl` takes the place of `a.tftest.hcl`.
fn has_tofu_twin(files: &Files, path: &FilePath) -> bool {
    let twin = path.as_str().rsplit_once(".tftest.").map(|(stem, format)| format!("{stem}.tofutest.{format}"));
    twin.and_then(|twin| FilePath::new(&twin).ok()).is_some_and(|twin| files.contains_key(&twin))
}

impl TestFile {
    /// The test files that lie directly in any of `folders`, in the order of their paths.
    pub fn load_all(files: &Files, folders: [&FilePath; 2]) -> (Vec<Self>, Diagnostics) {
        let mut decoder = Decoder::new(files);
        let mut found = BTreeMap::from_iter(folders.into_iter().flat_map(|folder| files_in(files, folder)));
        found.retain(|path, _| is_test_file(path) && !has_tofu_twin(files, path));
        let loaded = found.into_iter().filter_map(|(path, content)| Self::load(path, content, &mut decoder)).collect();
        (loaded, decoder.problems)
    }

    /// The modules that its runs name, each with the place of its block.
    pub fn module_sources(&self) -> impl Iterator<Item = (Place, ModuleSource)> {
        self.runs.iter().filter_map(|run| run.module.clone())
    }

    fn load(path: &FilePath, content: &[u8], decoder: &mut Decoder) -> Option<Self> {
        let body = syntax::parse_file(path, content, &mut NodeBudget::default(), &mut decoder.problems)?;
        let place = Place { file: path.clone(), line: 1, column: 1 };
        let mut reader = BlockReader::new(Block { kind: "test file".into(), labels: Vec::new(), body, place }, decoder);
        let mut providers = BTreeMap::new();
        for block in [reader.blocks("provider", &["NAME"]), reader.blocks("mock_provider", &["NAME"])].concat() {
            let (name, provider) = TestProvider::decode(block, reader.decoder);
            reader.ok_or_report(declare(&mut providers, name, provider, |it| &it.block.place));
        }
        let runs = reader.blocks("run", &["NAME"]).into_iter();
        let file = Self {
            path: path.clone(),
            runs: runs.map(|block| TestRun::decode(block, reader.decoder)).collect(),
            variables: decode_variables(&mut reader),
            providers,
            overrides: Overrides::decode(&mut reader, true),
        };
        reader.finish();
        Some(file)
    }
}
