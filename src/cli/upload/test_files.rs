//! Gathers a module with its test files, and with the modules that those name.

use std::path::Path;

use super::{Bundle, FolderArgs, VariableArgs, key_of};
use crate::cli::failure::FailureCode;
use crate::cli::{Console, Failure, Result};
use crate::lang::{TestFile, is_test_file};
use crate::model::{FilePath, Quoted};

impl FolderArgs {
    /// Also gives the place of `test_directory` among the files. A folder needs no configuration of its own for this.
    pub async fn bundle_with_tests(
        &self,
        console: &Console,
        variables: &VariableArgs,
        test_directory: &str,
    ) -> Result<(Bundle, FilePath)> {
        let inside = FilePath::new(test_directory).map_err(|_| {
            let detail =
                format!("The test directory {} is not a path inside the module's folder.", Quoted(test_directory));
            Failure::new(FailureCode::Usage, detail)
        })?;
        let below = |root: &FilePath| {
            root.join(inside.as_str()).map_err(|error| Failure::file("read", test_directory.as_ref(), error))
        };
        let mut bundler = self.bundler(console, variables).await?;
        let (folder, tests) = (bundler.folders[0].clone(), below(&bundler.root)?);
        // An ignore file may keep the tests out of uploads. Nothing is uploaded here, so they are read all the same.
        if folder.join(inside.as_str()).is_dir()
            && !bundler.collector.files.keys().any(|path| path.below(&tests).is_some())
        {
            bundler.collector.add_fetched(&folder.join(inside.as_str()), &tests)?;
        }
        for path in [folder.join(inside.as_str()), folder].iter().flat_map(|folder| files_in(folder)) {
            if let Some(key) = key_of(&path).ok().filter(is_test_file) {
                bundler.collector.read(&path, key)?;
            }
        }
        // Their problems are reported once the paths are those of the bundle.
        let (files, _) = TestFile::load_all(&bundler.collector.files, [&bundler.root, &tests]);
        bundler.test_calls = files.iter().flat_map(TestFile::module_sources).collect();
        bundler.follow_calls().await?;
        let bundle = bundler.finish()?;
        let tests = below(&bundle.root)?;
        Ok((bundle, tests))
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_file())
}
