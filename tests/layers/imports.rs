//! Which file of `src` uses an item of which other.
//!
//! A name is followed through re-exports to the file that defines it. Declaring a module or re-exporting
//! a name is no use of it, and unit tests do not count.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::DiGraph;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};

/// The segments of a path, such as `["engine", "plan"]`.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// What each `use` brings in, by its name here.
    names: BTreeMap<String, Segments>,
    used: BTreeSet<Segments>,
}

/// For each file, the files whose items it uses, each with one such path.
pub type Imports = BTreeMap<String, BTreeMap<String, String>>;

/// `sources` are paths from `src`, with their text.
pub fn imports<'a>(sources: impl IntoIterator<Item = (&'a str, &'a str)>) -> Imports {
    let modules: BTreeMap<Segments, Module> = sources.into_iter().map(|(file, text)| parse(file, text)).collect();
    let of_module = |(here, module): (&Segments, &Module)| {
        let homes = module.used.iter().filter_map(|path| Some((home(&modules, here, path)?, path)));
        let others = homes.filter(|(home, _)| home != here);
        (module.file.clone(), others.map(|(home, path)| (modules[&home].file.clone(), path.join("::"))).collect())
    };
    modules.iter().map(of_module).collect()
}

/// Each group of files that use each other, as the imports inside it.
pub fn cycles(imports: &Imports) -> Vec<Vec<String>> {
    let files: Vec<&String> = imports.keys().collect();
    let position = |file: &String| files.binary_search(&file).expect("a known file") as u32;
    let edges = imports.iter().flat_map(|(user, used)| used.keys().map(move |file| (position(user), position(file))));
    let groups = petgraph::algo::tarjan_scc(&DiGraph::<(), ()>::from_edges(edges));
    let groups = groups.into_iter().map(|group| group.into_iter().map(|node| files[node.index()]).collect::<Vec<_>>());
    let describe = |group: Vec<&String>| {
        let pairs = group.iter().flat_map(|user| group.iter().map(move |file| (*user, *file)));
        let mut lines: Vec<_> = pairs
            .filter_map(|(user, file)| Some(format!("{user} uses {} of {file}", imports[user].get(file)?)))
            .collect();
        lines.sort();
        lines
    };
    groups.filter(|group| group.len() > 1).map(describe).collect()
}

/// The module that defines what `path` names in `here`, or `None` for another crate's or a local name.
fn home(modules: &BTreeMap<Segments, Module>, here: &Segments, path: &[String]) -> Option<Segments> {
    let mut at = here.clone();
    for (index, segment) in path.iter().enumerate() {
        let rest = &path[index + 1..];
        let child = [at.as_slice(), std::slice::from_ref(segment)].concat();
        // A function can share its name with a module, as `engine::plan` does.
        let is_module = modules.contains_key(&child) && (index > 0 || !rest.is_empty());
        let imported =
            modules.get(&at)?.names.get(segment).filter(|target| target.first() != Some(segment) || is_module);
        match (segment.as_str(), imported) {
            ("crate", _) => at.clear(),
            ("super", _) => drop(at.pop()),
            ("self", _) => {}
            (_, Some(target)) if rest.is_empty() || !is_module => return home(modules, &at, &[target, rest].concat()),
            _ if is_module => at = child,
            _ => return (index > 0).then_some(at),
        }
    }
    // The path ends at a module, whose items count where they are named.
    None
}

fn parse(file: &str, text: &str) -> (Segments, Module) {
    let mut module = Module { file: file.to_owned(), ..Module::default() };
    module.visit_file(&syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}")));
    let segments = file.trim_end_matches(".rs").split('/').filter(|segment| !matches!(*segment, "mod" | "lib"));
    (segments.map(str::to_owned).collect(), module)
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &syn::UseTree, is_reexport: bool) {
        let (original, name) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_reexport);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_reexport));
            }
            syn::UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
            syn::UseTree::Rename(rename) => (rename.ident.to_string(), rename.rename.to_string()),
            // No module has this name, so it counts as an item of the module before it.
            syn::UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
        };
        if original != "self" {
            path.push(original);
        }
        let name = if name == "self" { path.last().expect("a module").clone() } else { name };
        if !is_reexport {
            self.used.insert(path.clone());
        }
        if name != "*" {
            self.names.insert(name, path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Ok(arguments) = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated) {
            arguments.iter().for_each(|argument| self.visit_expr(argument));
        }
        visit::visit_macro(self, call);
    }
}
