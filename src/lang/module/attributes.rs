//! The parts of resources that a module names, which only a schema can confirm.

use super::Module;
use super::declarations::NamedParts;
use crate::lang::reference::Target;
use crate::lang::syntax::Step;

impl Module {
    /// Those of `ignore_changes` and of references. What follows a calculated key is left to evaluation.
    pub(super) fn find_named_parts(&self) -> NamedParts {
        let mut named = NamedParts::new();
        for (name, resource) in self.resources.iter().filter(|(_, it)| !it.lifecycle.ignore_changes.is_empty()) {
            let paths = resource.lifecycle.ignore_changes.iter().cloned().zip(resource.ignored_at.iter().cloned());
            named.insert(name.clone(), paths.collect());
        }
        for needs in self.needs() {
            needs.references(|reference| {
                let Target::Resource(name) = reference.target else { return };
                let keys = usize::from(self.resources.get(&name).is_some_and(|resource| resource.repeat.is_some()));
                let path = reference.rest.iter().map_while(Step::as_path_step).skip(keys).collect();
                named.entry(name).or_default().push((path, reference.place));
            });
        }
        named
    }
}
