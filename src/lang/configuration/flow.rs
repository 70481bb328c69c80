//! Follows whole resource instances through locals, loops and modules, to where something is read of them.
//!
//! A reference such as `keycloak_realm.main.otp_policy` names its attribute. `each.value.otp_policy` does not say of
//! what, and inside `try` a missing attribute would not even be an error.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::graph::{Node, Part};
use super::{Configuration, ModuleId, Resource, ResourceId, Tree};
use crate::lang::limits::with_stack;
use crate::lang::module::{Needs, Repeat, Repetition};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Body, Call, Expr, ExprKind, Item, Loop, Step, StepKind};
use crate::model::{Place, Str};

/// An instance inside more collections than this counts as used whole.
const DEEPEST: usize = 8;
/// Past this many ways to an instance in one value, their keys are no longer told apart.
const MOST_WAYS: usize = 64;

/// Something that expressions take from the instances of a type.
pub struct Taken<'a> {
    /// The type's first block.
    pub resource: &'a Resource,
    /// `None` where an instance is used whole, as by `jsonencode` or a root module's output.
    pub attribute: Option<Str>,
    pub place: Place,
}

/// The ways from a value to the instances inside it: their type's first block, and the collections around them,
/// from the inside out.
type Holds = BTreeSet<(ResourceId, Vec<Around>)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Around {
    Sequence,
    /// A map or an object, with the key if that is known.
    Entry(Option<Str>),
}

struct Tracer<'a> {
    configuration: &'a Configuration,
    /// From each watched block to the first of its type.
    first: HashMap<ResourceId, ResourceId>,
    known: HashMap<Node, Holds>,
    taken: BTreeMap<(ResourceId, Option<Str>), Place>,
}

struct Scope {
    module: ModuleId,
    /// Also `each` and `self`.
    bound: Vec<(Str, Holds)>,
}

impl Configuration {
    /// What is taken from the instances of the watched blocks, once for each type.
    pub fn taken_from(&self, is_watched: impl Fn(&Resource) -> bool) -> Vec<Taken<'_>> {
        let mut types = HashMap::new();
        let first = self.resources.iter().filter(|it| is_watched(it)).map(|it| {
            let name = &it.address.resource;
            (it.id, *types.entry((&it.provider.name, name.mode, &name.type_name)).or_insert(it.id))
        });
        let mut tracer =
            Tracer { configuration: self, first: first.collect(), known: HashMap::new(), taken: BTreeMap::new() };
        if !tracer.first.is_empty() {
            tracer.trace_all();
        }
        let taken = tracer.taken.into_iter();
        taken.map(|((id, attribute), place)| Taken { resource: &self.resources[id], attribute, place }).collect()
    }
}

impl Tracer<'_> {
    fn trace_all(&mut self) {
        let configuration = self.configuration;
        for (id, node) in configuration.tree.iter().enumerate() {
            for Needs { shared, each, body, repetition, .. } in node.module.needs() {
                let for_each = if repetition == Some(Repetition::ForEach) { shared.first().copied() } else { None };
                let mut scope = self.scope(id, for_each);
                shared.iter().chain(&each).for_each(|expression| _ = self.trace(&mut scope, expression));
                body.into_iter().for_each(|body| self.trace_body(&mut scope, body));
            }
        }
        for resource in configuration.resources.iter().filter(|it| !it.block.postconditions.is_empty()) {
            let mut scope = self.scope(resource.module, for_each_of(resource.block.repeat.as_ref()));
            scope.bound.push(("self".into(), self.instance(resource)));
            resource.block.needs().after.iter().for_each(|expression| _ = self.trace(&mut scope, expression));
        }
        for (name, output) in &configuration.tree[Tree::ROOT].module.outputs {
            let holds = self.named(Node(Tree::ROOT, Part::Output(name.clone())));
            self.take_whole(holds, &output.place);
        }
    }

    fn scope(&mut self, module: ModuleId, for_each: Option<&Expr>) -> Scope {
        let mut scope = Scope { module, bound: Vec::new() };
        for_each.into_iter().for_each(|collection| self.bind_iterator(&mut scope, "each".into(), collection));
        scope
    }

    fn bind_iterator(&mut self, scope: &mut Scope, name: Str, collection: &Expr) {
        let elements = self.elements(scope, collection);
        scope.bound.push((name, self.inside(elements, Around::Entry(Some("value".into())), &collection.place())));
    }

    fn elements(&mut self, scope: &mut Scope, collection: &Expr) -> Holds {
        let holds = self.trace(scope, collection);
        self.part(holds, None, &collection.place())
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
        let holds = self.trace(scope, expression);
        self.take_whole(holds, &expression.place());
    }

    fn take_whole(&mut self, holds: Holds, place: &Place) {
        holds.into_iter().for_each(|(id, _)| _ = self.taken.entry((id, None)).or_insert_with(|| place.clone()));
    }

    fn trace(&mut self, scope: &mut Scope, expression: &Expr) -> Holds {
        let place = &expression.place();
        with_stack(|| match expression.kind() {
            ExprKind::Name(root, steps) => {
                let (holds, steps) = match scope.bound.iter().rfind(|(name, _)| name == root) {
                    Some((_, holds)) => (holds.clone(), &steps[..]),
                    None => match Reference::parse(root, steps, place.clone()) {
                        Ok(reference) => (self.referenced(scope.module, &reference), reference.rest),
                        Err(_) => return Holds::new(),
                    },
                };
                self.follow(scope, holds, steps)
            }
            ExprKind::Traversal(start, steps) => {
                let holds = self.trace(scope, start);
                self.follow(scope, holds, steps)
            }
            ExprKind::Enclosed(inner) | ExprKind::Marked { template: Ok(inner), .. } => self.trace(scope, inner),
            ExprKind::Tuple(items) => {
                let holds = self.any_of(scope, items);
                self.inside(holds, Around::Sequence, place)
            }
            ExprKind::Object { items, .. } => {
                let mut all = Holds::new();
                for (key, value) in items {
                    let name = key.as_keyword().cloned().or_else(|| key.as_literal()?.as_str().map(Str::from));
                    self.trace(scope, key);
                    let holds = self.trace(scope, value);
                    all.extend(self.inside(holds, Around::Entry(name), place));
                }
                blurred(all)
            }
            ExprKind::Conditional { condition, when_true, when_false } => {
                self.trace(scope, condition);
                self.any_of(scope, [when_true, when_false])
            }
            ExprKind::Call(call) => self.call(scope, call, place),
            ExprKind::For(each) | ExprKind::Repeat(each) => self.repeat(scope, each, place),
            ExprKind::Unary(_, inner) => self.none_of(scope, [inner]),
            ExprKind::Template(parts) => self.none_of(scope, parts),
            ExprKind::Operation(first, rest) => {
                self.none_of(scope, [first].into_iter().chain(rest.iter().map(|(_, next)| next)))
            }
            ExprKind::Literal(_) | ExprKind::Marked { template: Err(_), .. } => Holds::new(),
        })
    }

    fn any_of<'e>(&mut self, scope: &mut Scope, expressions: impl IntoIterator<Item = &'e Expr>) -> Holds {
        blurred(expressions.into_iter().flat_map(|expression| self.trace(scope, expression)).collect())
    }

    /// For operands whose result holds no instance.
    fn none_of<'e>(&mut self, scope: &mut Scope, expressions: impl IntoIterator<Item = &'e Expr>) -> Holds {
        self.any_of(scope, expressions);
        Holds::new()
    }

    fn repeat(&mut self, scope: &mut Scope, each: &Loop, place: &Place) -> Holds {
        let (outer, elements) = (scope.bound.len(), self.elements(scope, &each.collection));
        scope.bound.extend(each.key_name.iter().map(|name| (name.clone(), Holds::new())));
        scope.bound.push((each.value_name.clone(), elements));
        self.any_of(scope, each.condition.iter().chain(&each.key));
        let mut holds = self.trace(scope, &each.value);
        scope.bound.truncate(outer);
        if each.groups {
            holds = self.inside(holds, Around::Sequence, place);
        }
        self.inside(holds, if each.key.is_some() { Around::Entry(None) } else { Around::Sequence }, place)
    }

    fn call(&mut self, scope: &mut Scope, call: &Call, place: &Place) -> Holds {
        let (last, others) = call.arguments.split_last().unzip();
        let mut holds = self.any_of(scope, others.into_iter().flatten());
        match last {
            Some(last) if call.name == "lookup" && call.arguments.len() > 1 => {
                holds = self.part(holds, call.arguments[1].as_literal().and_then(|key| key.as_str()), place);
                holds.extend(self.trace(scope, last));
                return holds;
            }
            Some(last) if call.expands_last => holds.extend(self.elements(scope, last)),
            _ => holds.extend(self.any_of(scope, last)),
        }
        match call.name.as_str() {
            "can" | "contains" | "keys" | "length" => Holds::new(),
            "coalesce" | "coalescelist" | "concat" | "distinct" | "merge" | "nonsensitive" | "reverse"
            | "sensitive" | "setunion" | "slice" | "tolist" | "tomap" | "toset" | "try" => holds,
            "element" | "one" => self.part(holds, None, place),
            name @ ("values" | "zipmap") => {
                let elements = self.part(holds, None, place);
                self.inside(elements, if name == "values" { Around::Sequence } else { Around::Entry(None) }, place)
            }
            "flatten" => {
                let flat = holds.into_iter().map(|(id, mut way)| {
                    while way.pop_if(|around| *around == Around::Sequence).is_some() {}
                    (id, way)
                });
                self.inside(flat.collect(), Around::Sequence, place)
            }
            _ => {
                self.take_whole(holds, place);
                Holds::new()
            }
        }
    }

    fn follow(&mut self, scope: &mut Scope, mut holds: Holds, steps: &[Step]) -> Holds {
        for Step { kind, place } in steps {
            holds = match kind {
                StepKind::Attribute(name) => self.part(holds, Some(name), place),
                StepKind::Index(key) => {
                    self.trace(scope, key);
                    self.part(holds, key.as_literal().and_then(|key| key.as_str()), place)
                }
                StepKind::Splat(each) => {
                    // Anything but a sequence is its own only element.
                    let elements = holds.into_iter().map(|(id, mut way)| {
                        way.pop_if(|around| *around == Around::Sequence);
                        (id, way)
                    });
                    let results = with_stack(|| self.follow(scope, elements.collect(), each));
                    self.inside(results, Around::Sequence, place)
                }
            };
        }
        holds
    }

    /// What the part of this name holds or, with no name, any part.
    fn part(&mut self, holds: Holds, name: Option<&str>, place: &Place) -> Holds {
        let step = |(id, mut way): (ResourceId, Vec<Around>)| match (way.pop(), name) {
            (None, _) => {
                self.taken.entry((id, name.map(Str::from))).or_insert_with(|| place.clone());
                None
            }
            (Some(Around::Entry(Some(key))), Some(name)) if key != name => None,
            _ => Some((id, way)),
        };
        holds.into_iter().filter_map(step).collect()
    }

    fn inside(&mut self, holds: Holds, around: Around, place: &Place) -> Holds {
        let (shallow, deep): (Holds, Holds) = holds.into_iter().partition(|(_, way)| way.len() < DEEPEST);
        self.take_whole(deep, place);
        shallow.into_iter().map(|(id, way)| (id, [way, vec![around.clone()]].concat())).collect()
    }

    fn instance(&self, resource: &Resource) -> Holds {
        self.first.get(&resource.id).map(|&id| (id, Vec::new())).into_iter().collect()
    }

    fn referenced(&mut self, module: ModuleId, reference: &Reference) -> Holds {
        let (configuration, place) = (self.configuration, &reference.place);
        let (holds, repetition) = match &reference.target {
            Target::Local(name) => return self.named(Node(module, Part::Local(name.clone()))),
            Target::Variable(name) => return self.named(Node(module, Part::Variable(name.clone()))),
            Target::Resource(name) if let Some(resource) = configuration.resource_in(module, name) => {
                (self.instance(resource), resource.repetition)
            }
            Target::Module(name) if let Some(&child) = configuration.tree[module].children.get(name) => {
                let repeat = configuration.tree[child].caller.as_ref().and_then(|(_, call)| call.repeat.as_ref());
                // The other outputs may need what is being traced.
                let holds = match reference.member(repeat.is_some()) {
                    Some(output) => self.output(child, output, place),
                    None => self.named(Node(child, Part::Outputs)),
                };
                (holds, Repetition::of(repeat))
            }
            _ => return Holds::new(),
        };
        match repetition {
            Repetition::Single => holds,
            Repetition::Count => self.inside(holds, Around::Sequence, place),
            Repetition::ForEach => self.inside(holds, Around::Entry(None), place),
        }
    }

    /// What the module's value holds by way of one output.
    fn output(&mut self, module: ModuleId, name: &Str, place: &Place) -> Holds {
        let holds = self.named(Node(module, Part::Output(name.clone())));
        self.inside(holds, Around::Entry(Some(name.clone())), place)
    }

    fn named(&mut self, node: Node) -> Holds {
        if let Some(holds) = self.known.get(&node) {
            return holds.clone();
        }
        // A cycle is reported elsewhere, and ends here.
        self.known.insert(node.clone(), Holds::new());
        let (id, declared) = (node.0, &self.configuration.tree[node.0]);
        let module = &declared.module;
        let source = match &node.1 {
            Part::Local(name) => module.locals.get(name).map(|local| (id, None, &local.value)),
            Part::Output(name) => module.outputs.get(name).map(|output| (id, None, &output.value)),
            Part::Variable(name) => declared.caller.as_ref().and_then(|(parent, call)| {
                Some((*parent, for_each_of(call.repeat.as_ref()), &call.arguments.get(name)?.value))
            }),
            _ => None,
        };
        let holds = match source {
            Some((module, for_each, expression)) => {
                let mut scope = self.scope(module, for_each);
                self.trace(&mut scope, expression)
            }
            None if node.1 == Part::Outputs => {
                blurred(module.outputs.iter().flat_map(|(name, it)| self.output(id, name, &it.place)).collect())
            }
            None => Holds::new(),
        };
        self.known.insert(node, holds.clone());
        holds
    }
}

fn for_each_of(repeat: Option<&Repeat>) -> Option<&Expr> {
    repeat.filter(|repeat| matches!(repeat, Repeat::ForEach(_))).map(Repeat::expression)
}

fn blurred(holds: Holds) -> Holds {
    if holds.len() <= MOST_WAYS {
        return holds;
    }
    let blur = |around| if around == Around::Sequence { around } else { Around::Entry(None) };
    holds.into_iter().map(|(id, way)| (id, way.into_iter().map(blur).collect())).collect()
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
        let taken = configuration.taken_from(|it| it.address.resource.type_name == "shelf_box");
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
