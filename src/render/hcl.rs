//! The HCL for importing a live object: what a person would have written, as `terraform fmt` lays it out.

use super::Printable;
use super::values::is_empty;
use crate::model::{
    Attribute, BlockSchema, Data, InstanceAddress, InstanceKey, Name, Nesting, Object, Path, PathStep, Presence,
    Quoted, ResourceSchema, Str, Value,
};

/// A list of plain values stays on one line up to this length.
const LONGEST_INLINE: usize = 80;

/// The `import` block and the `resource` block for `object`. `provider` is given if it is not the default one.
pub fn import_hcl(
    address: &InstanceAddress,
    provider: Option<&str>,
    schema: &ResourceSchema,
    object: &Object,
) -> String {
    let import = assignments([("to", address.to_string()), import_argument(schema, object)]);
    format!("{}\n{}", block("import", &import), resource_hcl(address, provider, schema, object))
}

/// The `import` block alone.
pub fn import_block(address: &InstanceAddress, id: &str) -> String {
    block("import", &assignments([("to", address.to_string()), ("id", quoted(id))]))
}

/// Whether `text` has an `import` block for `object`, as [`import_hcl`] writes it.
pub fn has_import(text: &str, type_name: &str, schema: &ResourceSchema, object: &Object) -> bool {
    let (lines, (_, target)) = (Vec::from_iter(text.lines()), import_argument(schema, object));
    lines.windows(2).any(|pair| pair[0].contains(&format!("= {type_name}.")) && pair[1].trim_end().ends_with(&target))
}

/// Why no text gives an omitted setting its value.
pub enum Undeclarable {
    /// It is inside an argument, and not one itself.
    Part,
    Secret,
    /// Leaving it out says the same, or only the provider sets it.
    Blank,
}

/// The argument, or the blocks, that give the setting at `path` its `value`.
pub fn setting_hcl(schema: &BlockSchema, path: &Path, value: &Value) -> Result<String, Undeclarable> {
    let names =
        path.steps().iter().filter_map(|step| if let PathStep::Attribute(name) = step { Some(name) } else { None });
    let names = Vec::from_iter(names);
    let (name, outer) = names.split_last().ok_or(Undeclarable::Part)?;
    let inside = outer.iter().try_fold(schema, |schema, name| Some(&schema.block(name)?.schema));
    let schema = inside.ok_or(Undeclarable::Part)?;
    let is_a_copy = name.strip_suffix("_all").is_some_and(|original| schema.has(original));
    let text = match schema.block(name) {
        _ if value.has_hidden() => return Err(Undeclarable::Secret),
        Some(nested) => {
            let (alone, root) = (BlockSchema::default().with_block(nested.clone()), Path::ROOT);
            let values = Value::object([(Str::clone(name), value.clone())]);
            body(&alone, &values, IgnorePath { path: root, in_set: false }, &mut Vec::new()).join("\n")
        }
        None if value.is_null() || is_a_copy || *name == "id" => String::new(),
        None => assignments([(name.as_str(), expression(value))]),
    };
    if text.is_empty() { Err(Undeclarable::Blank) } else { Ok(text) }
}

/// Secrets are left out and put under `ignore_changes`, or the first apply would erase them.
pub fn resource_hcl(
    address: &InstanceAddress,
    provider: Option<&str>,
    schema: &ResourceSchema,
    object: &Object,
) -> String {
    let mut secrets = Vec::new();
    let mut body =
        body(&schema.block, &object.attributes, IgnorePath { path: Path::ROOT, in_set: false }, &mut secrets);
    if !secrets.is_empty() {
        secrets.dedup();
        let paths: Vec<String> = secrets.iter().map(Path::to_string).collect();
        let advice = "# Secret, so not written here. To manage one, set it and take it off this list.";
        body.push(block("lifecycle", &format!("{advice}\nignore_changes = [{}]\n", paths.join(", "))));
    }
    body.splice(..0, provider.map(|provider| format!("provider = {provider}\n")));
    match &address.key {
        InstanceKey::None => {}
        InstanceKey::Index(index) => body.insert(0, format!("count = {}\n", index.saturating_add(1))),
        InstanceKey::Name(key) => body.insert(0, format!("for_each = toset([{}])\n", quoted(key))),
    }
    let home = match address.module.is_root() {
        true => String::new(),
        false => format!("# This block belongs in the source of {}.\n", address.module.path()),
    };
    let header = format!("resource {} {}", quoted(&address.resource.type_name), quoted(&address.resource.name));
    home + &block(&header, &body.join("\n"))
}

/// The id, where that is the whole resource identity or there is none, since OpenTofu imports only by id.
fn import_argument(schema: &ResourceSchema, object: &Object) -> (&'static str, String) {
    let identity = object.identity.as_ref().map(|identity| identity.attributes.hidden_like(&object.attributes));
    let part = |name: &Str| Some((name.clone(), identity.as_ref()?.get(name).clone()));
    match &schema.identity.iter().filter_map(part).collect::<Vec<_>>()[..] {
        parts if parts.iter().all(|(_, part)| part.as_str() == Some(&object.id) || part.has_hidden()) => {
            ("id", quoted(&object.public_id()))
        }
        parts => ("identity", hcl_value(&Value::object(parts.to_vec()))),
    }
}

/// Makes a resource name from the whole id, since two namespaces often have objects of one name.
pub fn name_for_import(id: &str) -> String {
    let words: Vec<&str> =
        id.split(|next: char| !next.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_").to_ascii_lowercase();
    if name.starts_with(char::is_alphabetic) { name } else { format!("imported_{name}") }
}

/// Writes a value as HCL on one line, so that it fits anywhere in a document.
pub fn hcl_value(value: &Value) -> String {
    match value.data() {
        Data::String(text) => quoted(text),
        Data::Map(entries) | Data::Object(entries) if !entries.is_empty() => {
            let entry =
                |(key, value): &(Str, Value)| format!("{} = {}", Printable(&Name(key).to_string()), hcl_value(value));
            format!("{{ {} }}", Vec::from_iter(entries.iter().map(entry)).join(", "))
        }
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(hcl_value)).join(", "))
        }
        _ => value.to_string(),
    }
}

/// The path that `ignore_changes` would name. It cannot lead into a set.
#[derive(Clone)]
struct IgnorePath {
    path: Path,
    in_set: bool,
}

impl IgnorePath {
    fn follow(&self, step: impl FnOnce(&Path) -> Path) -> Self {
        if self.in_set { self.clone() } else { Self { path: step(&self.path), in_set: false } }
    }
}

/// A body's paragraphs: its attributes, then each nested block.
fn body(schema: &BlockSchema, values: &Value, at: IgnorePath, secrets: &mut Vec<Path>) -> Vec<String> {
    let mut written = Vec::new();
    for attribute in schema.attributes.iter().filter(|attribute| needs_writing(attribute, values)) {
        let value = values.get(&attribute.name);
        if !(attribute.sensitive || values.is_hidden() || value.has_hidden()) {
            written.push((attribute.name.as_str(), expression(value)));
        } else if matches!(attribute.presence, Presence::Required) {
            written.push((&attribute.name, "null # secret: set it before you plan".to_owned()));
        } else {
            secrets.push(at.follow(|path| path.attribute(attribute.name.clone())).path);
        }
    }
    let mut paragraphs = Vec::from_iter((!written.is_empty()).then(|| assignments(written)));
    for nested in &schema.blocks {
        let (bodies, at) = (values.get(&nested.name), at.follow(|path| path.attribute(nested.name.clone())));
        let each: Vec<(String, &Value, IgnorePath)> = match nested.nesting {
            Nesting::Single => Vec::from_iter((!bodies.is_null()).then(|| (String::new(), bodies, at))),
            Nesting::Set => {
                bodies.parts().map(|one| (String::new(), one, IgnorePath { in_set: true, ..at.clone() })).collect()
            }
            Nesting::List => (bodies.parts().enumerate())
                .map(|(index, one)| (String::new(), one, at.follow(|path| path.index(index))))
                .collect(),
            Nesting::Map => (bodies.entries().iter())
                .map(|(key, one)| (format!(" {}", quoted(key)), one, at.follow(|path| path.key(key.clone()))))
                .collect(),
        };
        for (label, one, at) in each {
            let one = one.clone().sensitive_if(values.is_hidden() || bodies.is_hidden());
            let inner = body(&nested.schema, &one, at, secrets);
            paragraphs.push(block(&format!("{}{label}", nested.name), &inner.join("\n")));
        }
    }
    paragraphs
}

/// Whether leaving the attribute out would give another value.
fn needs_writing(attribute: &Attribute, body: &Value) -> bool {
    let value = body.get(&attribute.name);
    match attribute.presence {
        Presence::Required => true,
        Presence::ServerOwned | Presence::Volatile => false,
        // The legacy plugin SDK declares every `id` this way, but refuses one that is set.
        Presence::UnmanagedWhenOmitted if attribute.name == "id" => false,
        Presence::Optional | Presence::UnmanagedWhenOmitted => !is_empty(value),
        Presence::Defaulted(default) => !value.is_null() && default(&body.with(&attribute.name, Value::NULL)) != *value,
    }
}

fn expression(value: &Value) -> String {
    match value.data() {
        Data::String(text) => heredoc(text).unwrap_or_else(|| quoted(text)),
        Data::Map(entries) | Data::Object(entries) if !entries.is_empty() => {
            let names: Vec<String> =
                entries.iter().map(|(key, _)| Printable(&Name(key).to_string()).to_string()).collect();
            let pairs = names.iter().zip(entries.iter()).map(|(name, (_, value))| (name.as_str(), expression(value)));
            format!("{{\n{}}}", indented(&assignments(pairs)))
        }
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            // No comma may follow a heredoc's closing word.
            let items: Vec<String> =
                items.iter().map(|item| item.as_str().map_or_else(|| expression(item), quoted)).collect();
            match items.join(", ") {
                inline if inline.len() <= LONGEST_INLINE && !inline.contains('\n') => format!("[{inline}]"),
                _ => format!("[\n{}]", indented(&(items.join(",\n") + ",\n"))),
            }
        }
        _ => value.to_string(),
    }
}

fn quoted(text: &str) -> String {
    Printable(&Quoted(text).to_string()).to_string()
}

/// `text` as an indented heredoc, where that reads back as exactly the same text.
fn heredoc(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.strip_suffix('\n')?.split('\n').collect();
    let survives = |line: &&str| {
        !line.contains(Printable::escapes) && line.trim() != "EOT" && (line.is_empty() || !line.trim().is_empty())
    };
    (lines.len() > 1 && !text.starts_with(char::is_whitespace) && lines.iter().all(survives))
        .then(|| format!("<<-EOT\n{}EOT", indented(&text.replace("${", "$${").replace("%{", "%%{"))))
}

/// Writes one assignment for each pair. Neighbouring `=` signs align, up to a value that opens a bracket.
fn assignments<'a>(pairs: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let pairs: Vec<(&str, String)> = pairs.into_iter().collect();
    let aligns = |(_, value): &(&str, String)| !value.starts_with("{\n") && !value.starts_with("[\n");
    let mut text = String::new();
    for run in pairs.chunk_by(|a, b| aligns(a) && aligns(b)) {
        let width = run.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        text.extend(run.iter().map(|(name, value)| format!("{name:width$} = {value}\n")));
    }
    text
}

fn block(header: &str, body: &str) -> String {
    if body.is_empty() { format!("{header} {{}}\n") } else { format!("{header} {{\n{}}}\n", indented(body)) }
}

fn indented(text: &str) -> String {
    text.split_inclusive('\n').map(|line| if line == "\n" { line.to_owned() } else { format!("  {line}") }).collect()
}
