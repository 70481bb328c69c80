//! Writes a document as files.

use std::collections::BTreeMap;

use super::document::{Block, Document, Id, Instance, Kind, OUTSIDERS, Repeat};

/// `moves` has each new address, with the old one.
pub fn files(document: &Document, moves: &BTreeMap<String, String>, prefix: &str) -> BTreeMap<String, String> {
    let (mut files, mut root) = (BTreeMap::new(), String::new());
    for block in &document.blocks {
        let writer = Writer { document, block, prefix };
        if block.in_module {
            root += &writer.module_call();
            files.insert(format!("{}/main.tf", block.label()), writer.module());
        } else {
            root += &writer.resource(writer.arguments(), writer.depends_on());
        }
    }
    for (to, from) in moves {
        root += &braces("moved", [format!("from = {from}"), format!("to = {to}")]);
    }
    files.insert("main.tf".to_owned(), root);
    files
}

fn braces(header: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body =
        String::from_iter(lines.into_iter().map(|line| format!("  {}\n", line.trim_end().replace('\n', "\n  "))));
    format!("{header} {{\n{body}}}\n")
}

fn list(elements: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(elements).join(", "))
}

/// The attribute that other blocks read.
fn attribute(block: &Block) -> &'static str {
    if block.kind.is_named() { "name" } else { "id" }
}

/// That attribute of all instances, within the block's own module.
fn local_values(block: &Block) -> String {
    let (resource, attribute) = (format!("{}.{}", block.kind.type_name(), block.label()), attribute(block));
    match block.repeat {
        Repeat::Once => format!("{resource}.{attribute}"),
        Repeat::Count => format!("{resource}[*].{attribute}"),
        Repeat::ForEach => format!("{{ for key, it in {resource} : key => it.{attribute} }}"),
    }
}

/// The same, from the root module.
fn values(block: &Block) -> String {
    if block.in_module { format!("module.{}.values", block.label()) } else { local_values(block) }
}

struct Writer<'a> {
    document: &'a Document,
    block: &'a Block,
    prefix: &'a str,
}

/// An argument's name, and an expression that holds its value for each instance.
type Argument = (&'static str, String);

impl Writer<'_> {
    fn other(&self, id: Id) -> &Block {
        self.document.block(id).expect("a pruned document")
    }

    fn quoted(&self, name: &str) -> String {
        let unknown = self.block.named_after.map(|id| format!("${{{}.output.nothing}}", self.other(id).address()));
        format!("\"{}{name}{}\"", self.prefix, unknown.unwrap_or_default())
    }

    /// The name of another instance. With none, it is the first outsider's.
    fn reference(&self, id: Option<Id>) -> String {
        match id.and_then(|id| self.document.instance(id)) {
            None => self.quoted(&OUTSIDERS[0].to_string()),
            Some((block, instance)) if self.block.literal => self.quoted(&instance.name_as(block.kind)),
            Some((block, instance)) if block.in_module => values(block) + &block.index(instance),
            Some((block, instance)) => format!("{}.name", block.address_of(instance)),
        }
    }

    fn each(&self, name: &'static str, value: impl Fn(&Instance) -> String) -> Argument {
        let instances = self.block.instances.iter();
        let expression = match self.block.repeat {
            Repeat::Once => instances.map(value).collect(),
            Repeat::Count => list(instances.map(value)),
            Repeat::ForEach => {
                format!(
                    "{{ {} }}",
                    Vec::from_iter(instances.map(|it| format!("k{} = {}", it.key, value(it)))).join(", ")
                )
            }
        };
        (name, expression)
    }

    fn arguments(&self) -> Vec<Argument> {
        let kind = self.block.kind;
        let own_name = |argument| self.each(argument, |it| self.quoted(&it.name_as(kind)));
        let role = |argument| self.each(argument, |it| self.reference(it.role));
        let level = |argument| self.each(argument, |it| it.level.to_string());
        match kind {
            Kind::Role => vec![own_name("name"), level("connection_limit")],
            Kind::Schema => vec![own_name("name"), role("owner")],
            Kind::Grant | Kind::DefaultPrivileges => vec![
                role("role"),
                self.each("schema", |it| self.reference(it.schema)),
                self.each("privileges", |it| format!("{:?}", it.privileges(kind))),
            ],
            Kind::Membership => vec![
                own_name("role"),
                role("grant_role"),
                self.each("with_admin_option", |it| it.has_admin_option().to_string()),
            ],
            Kind::Release => vec![self.each("input", |it| format!("{{ number = {}, nothing = \"\" }}", it.level))],
            Kind::Reader => vec![
                self.each("input", |_| list(self.block.reads.iter().map(|id| values(self.other(*id))))),
                level("triggers_replace"),
            ],
        }
    }

    fn depends_on(&self) -> Option<String> {
        let mut ids = self.block.depends_on.clone();
        if self.block.literal {
            ids.extend(self.document.named_by(self.block));
        }
        let address = |it: &Block| {
            if it.in_module { format!("module.{}", it.label()) } else { it.address() }
        };
        (!ids.is_empty()).then(|| format!("depends_on = {}", list(ids.iter().map(|id| address(self.other(*id))))))
    }

    fn lifecycle(&self) -> Option<String> {
        let Block { create_before_destroy, triggers, .. } = self.block;
        let mut lines = Vec::from_iter(create_before_destroy.then(|| "create_before_destroy = true".to_owned()));
        if !triggers.is_empty() {
            lines.push(format!("replace_triggered_by = {}", list(triggers.iter().map(|id| self.other(*id).address()))));
        }
        (!lines.is_empty()).then(|| braces("lifecycle", lines))
    }

    fn resource(&self, arguments: Vec<Argument>, depends_on: Option<String>) -> String {
        let Block { kind, instances, repeat, .. } = self.block;
        let keys = list(instances.iter().map(|instance| format!("\"k{}\"", instance.key)));
        let (repetition, index) = match repeat {
            Repeat::Once => (None, ""),
            Repeat::Count => (Some(format!("count = {}", instances.len())), "[count.index]"),
            Repeat::ForEach => (Some(format!("for_each = toset({keys})")), "[each.key]"),
        };
        let mut lines = Vec::from_iter(repetition);
        lines.extend(arguments.iter().map(|(name, values)| format!("{name} = {values}{index}")));
        if kind.is_in_a_schema() {
            lines.push("database = local.database".to_owned());
            lines.push(format!("object_type = {:?}", if *kind == Kind::Grant { "schema" } else { "table" }));
        }
        if *kind == Kind::DefaultPrivileges {
            lines.push(format!("owner = \"{}{}\"", self.prefix, OUTSIDERS[0]));
        }
        lines.extend(depends_on.into_iter().chain(self.lifecycle()));
        braces(&format!("resource {:?} {:?}", kind.type_name(), self.block.label()), lines)
    }

    fn module_call(&self) -> String {
        let label = self.block.label();
        let mut lines = vec![format!("source = \"./{label}\"")];
        lines.extend(self.arguments().iter().map(|(name, values)| format!("{name} = {values}")));
        braces(&format!("module {label:?}"), lines.into_iter().chain(self.depends_on()))
    }

    fn module(&self) -> String {
        let names = Vec::from_iter(self.arguments().into_iter().map(|(name, _)| name));
        let variables = String::from_iter(names.iter().map(|name| format!("variable {name:?} {{}}\n")));
        let resource = self.resource(names.iter().map(|name| (*name, format!("var.{name}"))).collect(), None);
        variables + &resource + &braces("output \"values\"", [format!("value = {}", local_values(self.block))])
    }
}
