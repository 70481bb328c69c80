//! The attributes of resources that a module refers to, which are checked once the schemas are known.

use super::Module;
use super::declarations::AttributePaths;
use crate::lang::reference::Target;
use crate::lang::syntax::Step;

impl Module {
    /// The paths in `ignore_changes` and in references. A path ends at a computed key, as only evaluation can follow
    /// that.
    pub(super) fn find_attribute_paths(&self) -> AttributePaths {
        let mut named = AttributePaths::new();
        for (name, resource) in self.resources.iter().filter(|(_, it)| !it.lifecycle.ignore_changes.is_empty()) {
            let paths = resource.lifecycle.ignore_changes.iter().cloned().zip(resource.ignored_at.iter().cloned());
            named.insert(name.clone(), paths.collect());
        }
        for expressions in self.expressions() {
            expressions.references(|reference| {
                let Target::Resource(name) = reference.target else { return };
                let keys = usize::from(self.resources.get(&name).is_some_and(|resource| resource.repeat.is_some()));
                let path = reference.rest.iter().map_while(Step::as_path_step).skip(keys).collect();
                named.entry(name).or_default().push((path, reference.place));
            });
        }
        named
    }
}
