//! Finds which attributes of a resource type the documents read. It follows whole instances through locals, loops and
//! modules to the places where an attribute is taken from them.
//!
//! A reference such as `keycloak_realm.main.otp_policy` names its resource. `each.value.otp_policy` does not, and
//! inside `try` a missing attribute would not even be an error.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::graph::{Node, NodeKind};
use super::{Configuration, ModuleId, ModuleTree, Resource, ResourceId};
use crate::lang::limits::with_stack;
use crate::lang::module::{BlockExpressions, Repetition, RepetitionExpr};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Body, Call, Expr, ExprKind, ForExpr, Item, Step, StepKind};
use crate::model::{Place, Str};

/// An instance inside more collections than this counts as used whole.
const MAX_DEPTH: usize = 8;
/// Past this many paths to instances in one value, their keys are no longer told apart.
const MAX_PATHS: usize = 64;

/// An attribute that expressions read from the instances of a type.
pub struct AttributeUse<'a> {
    /// The type's first block.
    pub resource: &'a Resource,
    /// `None` where an instance is used whole, as by `jsonencode` or a root module's output.
    pub attribute: Option<Str>,
    pub place: Place,
}

/// The instances that a value holds. Each is given by the first block of its type, and the collections around it from
/// the inside out.
type InstancePaths = BTreeSet<(ResourceId, Vec<Container>)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Container {
    Sequence,
    /// A map or an object, with the key if that is known.
    Entry(Option<Str>),
}

struct Tracer<'a> {
    configuration: &'a Configuration,
    /// From each watched block to the first of its type.
    first_of_type: HashMap<ResourceId, ResourceId>,
    known: HashMap<Node, InstancePaths>,
    taken: BTreeMap<(ResourceId, Option<Str>), Place>,
}

struct Scope {
    module: ModuleId,
    /// The names that loops and dynamic blocks have bound, and `each` and `self`.
    bound: Vec<(Str, InstancePaths)>,
}

impl Configuration {
    /// The attributes that are read from the instances of the watched blocks, once for each type.
    pub fn attribute_uses(&self, is_watched: impl Fn(&Resource) -> bool) -> Vec<AttributeUse<'_>> {
        let mut types = HashMap::new();
        let first_of_type = self.resources.iter().filter(|it| is_watched(it)).map(|it| {
            let name = &it.address.resource;
            (it.id, *types.entry((&it.provider.name, name.mode, &name.type_name)).or_insert(it.id))
        });
        let mut tracer = Tracer {
            configuration: self,
            first_of_type: first_of_type.collect(),
            known: HashMap::new(),
            taken: BTreeMap::new(),
        };
        if !tracer.first_of_type.is_empty() {
            tracer.trace_all();
        }
        let taken = tracer.taken.into_iter();
        taken.map(|((id, attribute), place)| AttributeUse { resource: &self.resources[id], attribute, place }).collect()
    }
}

impl Tracer<'_> {
    fn trace_all(&mut self) {
        let configuration = self.configuration;
        for (id, node) in configuration.tree.iter().enumerate() {
            for BlockExpressions { once, per_instance, body, repetition, .. } in node.module.expressions() {
                let for_each = if repetition == Some(Repetition::ForEach) { once.first().copied() } else { None };
                let mut scope = self.scope(id, for_each);
                once.iter().chain(&per_instance).for_each(|expression| _ = self.trace(&mut scope, expression));
                body.into_iter().for_each(|body| self.trace_body(&mut scope, body));
            }
        }
        for resource in configuration.resources.iter().filter(|it| !it.block.postconditions.is_empty()) {
            let mut scope = self.scope(resource.module, for_each_of(resource.block.repeat.as_ref()));
            scope.bound.push(("self".into(), self.instance(resource)));
            resource.block.expressions().with_self.iter().for_each(|expression| _ = self.trace(&mut scope, expression));
        }
        for (name, output) in &configuration.tree[ModuleTree::ROOT].module.outputs {
            let paths = self.named(Node(ModuleTree::ROOT, NodeKind::Output(name.clone())));
            self.take_whole(paths, &output.place);
        }
    }

    fn scope(&mut self, module: ModuleId, for_each: Option<&Expr>) -> Scope {
        let mut scope = Scope { module, bound: Vec::new() };
        for_each.into_iter().for_each(|collection| self.bind_iterator(&mut scope, "each".into(), collection));
        scope
    }

    fn bind_iterator(&mut self, scope: &mut Scope, name: Str, collection: &Expr) {
        let elements = self.elements(scope, collection);
        scope
            .bound
            .push((name, self.wrapped_in(elements, Container::Entry(Some("value".into())), &collection.place())));
    }

    fn elements(&mut self, scope: &mut Scope, collection: &Expr) -> InstancePaths {
        let paths = self.trace(scope, collection);
        self.part(paths, None, &collection.place())
    }

    fn trace_body(&mut self, scope: &mut Scope, body: &Body) {
        for item in &body.items {
            match item {
                Item::Attribute(attribute) => self.use_whole(scope, &attribute.value),
                Item::Block(block) => with_stack(|| {
                    let collection = if block.kind == "dynamic" { block.body.attribute("for_each") } else { None };
                    let Some(collection) = collection else { return self.trace_body(scope, &block.body) };
                    let iterator = block.body.attribute("iterator").and_then(|it| it.value.as_keyword());
                    let iterator = iterator.or(block.labels.first()).cloned().unwrap_or_default();
                    self.bind_iterator(scope, iterator, &collection.value);
                    for item in &block.body.items {
                        if let Item::Block(content) = item {
                            self.trace_body(scope, &content.body);
                        }
                    }
                    scope.bound.pop();
                }),
            }
        }
    }

    fn use_whole(&mut self, scope: &mut Scope, expression: &Expr) {
        let paths = self.trace(scope, expression);
        self.take_whole(paths, &expression.place());
    }

    fn take_whole(&mut self, paths: InstancePaths, place: &Place) {
        paths.into_iter().for_each(|(id, _)| _ = self.taken.entry((id, None)).or_insert_with(|| place.clone()));
    }

    fn trace(&mut self, scope: &mut Scope, expression: &Expr) -> InstancePaths {
        let place = &expression.place();
        with_stack(|| match expression.kind() {
            ExprKind::ScopeTraversal(root, steps) => {
                let (paths, steps) = match scope.bound.iter().rfind(|(name, _)| name == root) {
                    Some((_, paths)) => (paths.clone(), &steps[..]),
                    None => match Reference::parse(root, steps, place.clone()) {
                        Ok(reference) => (self.referenced(scope.module, &reference), reference.rest),
                        Err(_) => return InstancePaths::new(),
                    },
                };
                self.follow(scope, paths, steps)
            }
            ExprKind::RelativeTraversal(start, steps) => {
                let paths = self.trace(scope, start);
                self.follow(scope, paths, steps)
            }
            ExprKind::Wrapped(inner) | ExprKind::MaybeTemplate { template: Ok(inner), .. } => self.trace(scope, inner),
            ExprKind::Tuple(items) => {
                let paths = self.any_of(scope, items);
                self.wrapped_in(paths, Container::Sequence, place)
            }
            ExprKind::Object { items, .. } => {
                let mut all = InstancePaths::new();
                for (key, value) in items {
                    let name = key.as_keyword().cloned().or_else(|| key.as_literal()?.as_str().map(Str::from));
                    self.trace(scope, key);
                    let paths = self.trace(scope, value);
                    all.extend(self.wrapped_in(paths, Container::Entry(name), place));
                }
                widened(all)
            }
            ExprKind::Conditional { condition, when_true, when_false } => {
                self.trace(scope, condition);
                self.any_of(scope, [when_true, when_false])
            }
            ExprKind::Call(call) => self.call(scope, call, place),
            ExprKind::For(for_expr) | ExprKind::TemplateFor(for_expr) => self.for_expression(scope, for_expr, place),
            ExprKind::Unary(_, inner) => self.trace_operands(scope, [inner]),
            ExprKind::Template(parts) => self.trace_operands(scope, parts),
            ExprKind::Operation(first, rest) => {
                self.trace_operands(scope, [first].into_iter().chain(rest.iter().map(|(_, next)| next)))
            }
            ExprKind::Literal(_) | ExprKind::MaybeTemplate { template: Err(_), .. } => InstancePaths::new(),
        })
    }

    fn any_of<'e>(&mut self, scope: &mut Scope, expressions: impl IntoIterator<Item = &'e Expr>) -> InstancePaths {
        widened(expressions.into_iter().flat_map(|expression| self.trace(scope, expression)).collect())
    }

    /// Traces the operands of an expression whose result can hold no instance.
    fn trace_operands<'e>(
        &mut self,
        scope: &mut Scope,
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) -> InstancePaths {
        self.any_of(scope, expressions);
        InstancePaths::new()
    }

    fn for_expression(&mut self, scope: &mut Scope, for_expr: &ForExpr, place: &Place) -> InstancePaths {
        let (outer, elements) = (scope.bound.len(), self.elements(scope, &for_expr.collection));
        scope.bound.extend(for_expr.key_name.iter().map(|name| (name.clone(), InstancePaths::new())));
        scope.bound.push((for_expr.value_name.clone(), elements));
        self.any_of(scope, for_expr.condition.iter().chain(&for_expr.key));
        let mut paths = self.trace(scope, &for_expr.value);
        scope.bound.truncate(outer);
        if for_expr.groups {
            paths = self.wrapped_in(paths, Container::Sequence, place);
        }
        self.wrapped_in(paths, if for_expr.key.is_some() { Container::Entry(None) } else { Container::Sequence }, place)
    }

    fn call(&mut self, scope: &mut Scope, call: &Call, place: &Place) -> InstancePaths {
        let (last, others) = call.arguments.split_last().unzip();
        let mut paths = self.any_of(scope, others.into_iter().flatten());
        match last {
            Some(last) if call.name == "lookup" && call.arguments.len() > 1 => {
                paths = self.part(paths, call.arguments[1].as_literal().and_then(|key| key.as_str()), place);
                paths.extend(self.trace(scope, last));
                return paths;
            }
            Some(last) if call.expands_last => paths.extend(self.elements(scope, last)),
            _ => paths.extend(self.any_of(scope, last)),
        }
        match call.name.as_str() {
            "can" | "contains" | "keys" | "length" => InstancePaths::new(),
            "coalesce" | "coalescelist" | "concat" | "distinct" | "merge" | "nonsensitive" | "reverse"
            | "sensitive" | "setunion" | "slice" | "tolist" | "tomap" | "toset" | "try" => paths,
            "element" | "one" => self.part(paths, None, place),
            name @ ("values" | "zipmap") => {
                let elements = self.part(paths, None, place);
                self.wrapped_in(
                    elements,
                    if name == "values" { Container::Sequence } else { Container::Entry(None) },
                    place,
                )
            }
            "flatten" => {
                let flat = paths.into_iter().map(|(id, mut containers)| {
                    while containers.pop_if(|container| *container == Container::Sequence).is_some() {}
                    (id, containers)
                });
                self.wrapped_in(flat.collect(), Container::Sequence, place)
            }
            _ => {
                self.take_whole(paths, place);
                InstancePaths::new()
            }
        }
    }

    fn follow(&mut self, scope: &mut Scope, mut paths: InstancePaths, steps: &[Step]) -> InstancePaths {
        for Step { kind, place } in steps {
            paths = match kind {
                StepKind::Attribute(name) => self.part(paths, Some(name), place),
                StepKind::Index(key) => {
                    self.trace(scope, key);
                    self.part(paths, key.as_literal().and_then(|key| key.as_str()), place)
                }
                StepKind::Splat(each) => {
                    // Anything but a sequence is its own only element.
                    let elements = paths.into_iter().map(|(id, mut containers)| {
                        containers.pop_if(|container| *container == Container::Sequence);
                        (id, containers)
                    });
                    let results = with_stack(|| self.follow(scope, elements.collect(), each));
                    self.wrapped_in(results, Container::Sequence, place)
                }
            };
        }
        paths
    }

    /// The instances in the part called `name`, or in any part where there is no name. A part of an instance itself is
    /// an attribute that is read.
    fn part(&mut self, paths: InstancePaths, name: Option<&str>, place: &Place) -> InstancePaths {
        let step = |(id, mut containers): (ResourceId, Vec<Container>)| match (containers.pop(), name) {
            (None, _) => {
                self.taken.entry((id, name.map(Str::from))).or_insert_with(|| place.clone());
                None
            }
            (Some(Container::Entry(Some(key))), Some(name)) if key != name => None,
            _ => Some((id, containers)),
        };
        paths.into_iter().filter_map(step).collect()
    }

    fn wrapped_in(&mut self, paths: InstancePaths, container: Container, place: &Place) -> InstancePaths {
        let (shallow, deep): (InstancePaths, InstancePaths) =
            paths.into_iter().partition(|(_, containers)| containers.len() < MAX_DEPTH);
        self.take_whole(deep, place);
        shallow.into_iter().map(|(id, containers)| (id, [containers, vec![container.clone()]].concat())).collect()
    }

    fn instance(&self, resource: &Resource) -> InstancePaths {
        self.first_of_type.get(&resource.id).map(|&id| (id, Vec::new())).into_iter().collect()
    }

    fn referenced(&mut self, module: ModuleId, reference: &Reference) -> InstancePaths {
        let (configuration, place) = (self.configuration, &reference.place);
        let (paths, repetition) = match &reference.target {
            Target::Local(name) => return self.named(Node(module, NodeKind::Local(name.clone()))),
            Target::Variable(name) => return self.named(Node(module, NodeKind::Variable(name.clone()))),
            Target::Resource(name) if let Some(resource) = configuration.resource_in(module, name) => {
                (self.instance(resource), resource.repetition)
            }
            Target::Module(name) if let Some(&child) = configuration.tree[module].children.get(name) => {
                let repeat = configuration.tree[child].caller.as_ref().and_then(|(_, call)| call.repeat.as_ref());
                // Trace only the output that is asked for, as the others may depend on the value being traced.
                let paths = match reference.member(repeat.is_some()) {
                    Some(output) => self.output(child, output, place),
                    None => self.named(Node(child, NodeKind::Outputs)),
                };
                (paths, Repetition::of(repeat))
            }
            _ => return InstancePaths::new(),
        };
        match repetition {
            Repetition::Single => paths,
            Repetition::Count => self.wrapped_in(paths, Container::Sequence, place),
            Repetition::ForEach => self.wrapped_in(paths, Container::Entry(None), place),
        }
    }

    /// The instances that a module's value holds in one of its outputs.
    fn output(&mut self, module: ModuleId, name: &Str, place: &Place) -> InstancePaths {
        let paths = self.named(Node(module, NodeKind::Output(name.clone())));
        self.wrapped_in(paths, Container::Entry(Some(name.clone())), place)
    }

    fn named(&mut self, node: Node) -> InstancePaths {
        if let Some(paths) = self.known.get(&node) {
            return paths.clone();
        }
        // A cycle is reported elsewhere, and ends here.
        self.known.insert(node.clone(), InstancePaths::new());
        let (id, declared) = (node.0, &self.configuration.tree[node.0]);
        let module = &declared.module;
        let source = match &node.1 {
            NodeKind::Local(name) => module.locals.get(name).map(|local| (id, None, &local.value)),
            NodeKind::Output(name) => module.outputs.get(name).map(|output| (id, None, &output.value)),
            NodeKind::Variable(name) => declared.caller.as_ref().and_then(|(parent, call)| {
                Some((*parent, for_each_of(call.repeat.as_ref()), &call.arguments.get(name)?.value))
            }),
            _ => None,
        };
        let paths = match source {
            Some((module, for_each, expression)) => {
                let mut scope = self.scope(module, for_each);
                self.trace(&mut scope, expression)
            }
            None if node.1 == NodeKind::Outputs => {
                widened(module.outputs.iter().flat_map(|(name, it)| self.output(id, name, &it.place)).collect())
            }
            None => InstancePaths::new(),
        };
        self.known.insert(node, paths.clone());
        paths
    }
}

fn for_each_of(repeat: Option<&RepetitionExpr>) -> Option<&Expr> {
    repeat.filter(|repeat| matches!(repeat, RepetitionExpr::ForEach(_))).map(RepetitionExpr::expression)
}

fn widened(paths: InstancePaths) -> InstancePaths {
    if paths.len() <= MAX_PATHS {
        return paths;
    }
    let without_key = |container| if container == Container::Sequence { container } else { Container::Entry(None) };
    paths.into_iter().map(|(id, containers)| (id, containers.into_iter().map(without_key).collect())).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::Configuration;
    use crate::model::{FilePath, Files};

    /// What `expression` takes from boxes, with `*` for a whole one.
    fn taken(expression: &str) -> String {
        let root = r#"
            resource "shelf_box" "one" {}
            resource "shelf_box" "counted" { count = 2 }
            resource "shelf_box" "keyed" { for_each = {} }
            locals { pair = { box = shelf_box.one, other = {} } }
            module "m" {
              source = "./m"
              given  = shelf_box.keyed
            }
            resource "shelf_label" "it" {
              for_each   = shelf_box.keyed
              depends_on = [shelf_box.one]
              text       = EXPRESSION
            }"#;
        let inner = "variable \"given\" {}\noutput \"back\" { value = values(var.given) }";
        let file = |path, text: &str| (FilePath::ROOT.join(path).unwrap(), text.as_bytes().into());
        let files = [file("main.tf", &root.replace("EXPRESSION", expression)), file("m/main.tf", inner)];
        let (configuration, problems) = Configuration::load(Arc::new(Files::from_iter(files)), &FilePath::ROOT);
        assert!(!problems.has_errors(), "{problems}");
        let taken = configuration.attribute_uses(|it| it.address.resource.type_name == "shelf_box");
        Vec::from_iter(taken.iter().map(|it| it.attribute.as_deref().unwrap_or("*"))).join(" ")
    }

    #[test]
    fn an_attribute_is_found_however_its_instance_got_there() {
        for (expression, expected) in [
            ("each.key", ""),
            ("each.value.lid.colour", "lid"),
            ("try(local.pair.box.lid, local.pair.other.size)", "lid"),
            (r#"lookup(shelf_box.one, "lid", null)"#, "lid"),
            ("shelf_box.counted[*].lid", "lid"),
            ("one(shelf_box.counted).lid", "lid"),
            ("[for key, box in shelf_box.keyed : box.lid if box.size > 1]", "lid size"),
            ("merge([for box in shelf_box.counted : { a = box }]...).a.lid", "lid"),
            ("flatten([[shelf_box.one], shelf_box.counted])[0].lid", "lid"),
            ("module.m.back[0].lid", "lid"),
            (r#"shelf_box.keyed["lid"].size"#, "size"),
            ("length(shelf_box.keyed)", ""),
            ("jsonencode(local.pair)", "*"),
            ("shelf_box.one", "*"),
        ] {
            assert_eq!(taken(expression), expected, "{expression}");
        }
    }
}
