//! Gives a backend's answer its marks.
//!
//! Only the document and the schema make a value sensitive, each at its exact path. Whatever else has to be
//! hidden is masked: a repeat of a secret, what a backend itself has marked, and what was hidden before.

use crate::engine::backend::PlanRequest;
use crate::model::{Attribute, BlockSchema, Mark, NestedBlock, Presence, Secrets, Type, Value};

/// The attributes that a backend has proposed. Their marks follow the document afresh, and not the stored object.
pub(in crate::engine) fn mark_proposal(request: &PlanRequest<'_>, proposed: &Value) -> Value {
    // `ignore_changes` puts live values among the arguments, and the document has no say in their marks.
    let written = request.arguments.only_masked().marked_like(request.written);
    let earlier = request.live.map_or(const { &Value::NULL }, |live| &live.attributes);
    mark(&request.schema.block, proposed, &written, earlier)
}

/// What a backend answered about `known`: the same object, as it was planned or stored.
pub(super) fn mark_answer(schema: &BlockSchema, answer: &Value, known: &Value) -> Value {
    mark_result(schema, answer, known, &Value::NULL)
}

/// The result of writing `planned` over `earlier`, whose secrets the system may still repeat.
pub(in crate::engine) fn mark_result(schema: &BlockSchema, result: &Value, planned: &Value, earlier: &Value) -> Value {
    if ![result, planned, earlier].iter().any(|value| value.has_hidden()) {
        return result.clone();
    }
    let written = without(schema, planned, Attribute::is_server_owned);
    let masked = planned.only_masked();
    let marked = mark(schema, &result.marked_like(&masked), &written, earlier).marked_like(&masked);
    // Sharing the value halves the memory that a large, unchanged workspace takes.
    if identical(&marked, planned) { planned.clone() } else { marked }
}

/// An object from a state file, which marks no repeats and does not say what the document wrote.
pub(in crate::engine) fn mark_imported(schema: &BlockSchema, stored: &Value) -> Value {
    let stored = schema.conform(stored);
    let may_be_computed =
        |it: &Attribute| it.is_server_owned() || matches!(it.presence, Presence::UnmanagedWhenOmitted);
    // What the file marks there is still the document's secret.
    let written = without(schema, &stored, may_be_computed);
    let mut secrets = Secrets::with_public(&written);
    secrets.add_with_contents(&without(schema, &stored, Attribute::is_server_owned));
    secrets.mask(&mark(schema, &stored, &written, &Value::NULL)).marked_like(&stored)
}

/// Whether two values are equal and have the same marks.
pub(in crate::engine) fn identical(one: &Value, other: &Value) -> bool {
    fn marked_alike(one: &Value, other: &Value) -> bool {
        (!one.has_hidden() && !other.has_hidden())
            || (one.mark() == other.mark()
                && one.parts().zip(other.parts()).all(|(one, other)| marked_alike(one, other)))
    }
    one == other && marked_alike(one, other)
}

/// `written` is null wherever the value is the provider's own.
fn mark(schema: &BlockSchema, answer: &Value, written: &Value, earlier: &Value) -> Value {
    if ![answer, written, earlier].iter().any(|value| value.has_hidden()) {
        return answer.clone();
    }
    let answer = schema.conform(answer).only_masked();
    let hidden = hidden_like(written, &answer);
    let mut secrets = Secrets::with_public(&hidden);
    // Only what a document gave is taken apart. A provider's own documents are full of what is public.
    secrets.add_with_contents(&hidden);
    secrets.add_with_contents(&without(schema, earlier, Attribute::is_server_owned));
    secrets.add(&answer);
    secrets.add(earlier);

    let masked = secrets.mask(&unmask_public(&secrets, &still_hidden(&answer, earlier, &hidden)));
    schema
        .conform(&mark_echoes(schema, &masked, &hidden).marked_like(&hidden.only_masked()).marked_like(written))
        .at_most_sensitive()
}

/// `written`, hidden also where a backend hides it, as Kubernetes' does the data of a secret's manifest.
fn hidden_like(written: &Value, answer: &Value) -> Value {
    if written.is_null() || !answer.has_hidden() {
        return written.clone();
    }
    written.map_pairs(answer, hidden_like).marked(answer.mark())
}

/// Masks the places that `earlier` hid, unless the document has written the value that is there now.
/// After a rotation, nothing else may know the old secret any more.
fn still_hidden(value: &Value, earlier: &Value, written: &Value) -> Value {
    if !earlier.has_hidden() || value.is_null() || value.is_unknown() || value == written {
        return value.clone();
    }
    if value.parts().next().is_none() || (earlier.is_hidden() && written.is_null()) {
        return value.clone().marked(earlier.mark().min(Mark::Masked));
    }
    let part =
        |part: &Value, before: &Value, written| still_hidden(part, &before.clone().marked(earlier.mark()), written);
    match value.as_items() {
        Some(items) => {
            value.with_items(items.iter().enumerate().map(|(at, it)| part(it, earlier.item(at), written.item(at))))
        }
        None => value.with_entries(
            value.entries().iter().map(|(key, it)| (key.clone(), part(it, earlier.get(key), written.get(key)))),
        ),
    }
}

fn unmask_public(secrets: &Secrets, value: &Value) -> Value {
    match value.as_str() {
        _ if !value.has_hidden() => value.clone(),
        Some(text) if secrets.is_public(text) => value.revealed(),
        _ => value.map_parts(|part| unmask_public(secrets, part)),
    }
}

/// A provider's copy of a whole argument is hidden exactly where that is, however short the secret.
fn mark_echoes(schema: &BlockSchema, body: &Value, written: &Value) -> Value {
    let own = schema.attributes.iter().filter(|attribute| written.get(&attribute.name).is_null());
    let copies = own.filter(|attribute| attribute.ty == Type::Dynamic || !attribute.ty.is_primitive());
    copies.fold(body.clone(), |body, attribute| {
        let copy = body.get(&attribute.name);
        let originals = Vec::from_iter(written.parts().filter(|argument| *argument == copy));
        if originals.is_empty() || copy.is_null() || copy.has_unknown() {
            return body;
        }
        let marked = originals.iter().fold(copy.revealed(), |copy, original| copy.marked_like(original));
        body.with(&attribute.name, marked.only_masked())
    })
}

/// `body` with null for each attribute that `is_left_out`, at any depth.
fn without(schema: &BlockSchema, body: &Value, is_left_out: fn(&Attribute) -> bool) -> Value {
    if body.as_entries().is_none() {
        return body.clone();
    }
    let inside = |block: &NestedBlock, name: &str| {
        block.map_bodies(body.get(name), None, |one, _| without(&block.schema, one, is_left_out))
    };
    let rest = schema.build(
        |attribute| match &attribute.nested {
            _ if is_left_out(attribute) => Value::null(attribute.ty.clone()),
            Some(nested) if !nested.is_inferred => inside(nested, &attribute.name),
            _ => body.get(&attribute.name).clone(),
        },
        |block| inside(block, &block.name),
    );
    rest.marked(body.mark())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Object, ResourceSchema};

    const ARGUMENTS: [&str; 2] = ["name", "values"];

    fn schema() -> ResourceSchema {
        let block = BlockSchema::new([
            Attribute::new("name", Type::String, Presence::UnmanagedWhenOmitted),
            Attribute::optional("values", Type::String),
            Attribute::server_owned("id", Type::String),
            Attribute::server_owned("notes", Type::String),
        ]);
        ResourceSchema::new("release", block)
    }

    /// The name, the values, the id and the notes. A `!` starts a sensitive one, and a `?` is unknown.
    fn release(texts: [&str; 4]) -> Value {
        let value = |text: &str| match text.strip_prefix('!') {
            Some(secret) => Value::from(secret).sensitive(),
            None if text == "?" => Value::unknown(Type::String),
            None => text.into(),
        };
        Value::object(schema().block.attributes.iter().map(|it| it.name.clone()).zip(texts.map(value)))
    }

    fn marks(release: &Value) -> [Mark; 4] {
        ["name", "values", "id", "notes"].map(|name| release.get(name).mark())
    }

    fn proposed(written: &Value, live: &Value) -> Value {
        let schema = schema();
        let arguments =
            &ARGUMENTS.iter().fold(schema.block.empty_value(), |all, it| all.with(it, written.get(it).clone()));
        let live = Object::new("1".into(), live.clone(), 0);
        let (live, place_of) = (Some(&live), &|_: &_| None);
        let request = PlanRequest {
            was_applied: false,
            schema: &schema,
            live,
            tracked: live,
            arguments,
            written: arguments,
            place_of,
        };
        mark_proposal(&request, written)
    }

    use Mark::{Clear, Masked, Sensitive};

    #[test]
    fn a_repeat_is_masked_and_a_name_is_not() {
        let planned = release(["postgres-login", "!user: postgres", "?", "?"]);
        let answer = release(["postgres-login", "user: postgres", "a/postgres-login", r#"{"user":"postgres"}"#]);
        let stored = mark_answer(&schema().block, &answer, &planned);
        assert_eq!(marks(&stored), [Clear, Sensitive, Clear, Masked]);
        assert!(identical(&mark_answer(&schema().block, &answer, &stored), &stored));
        assert!(identical(&proposed(&stored, &stored), &stored));
    }

    #[test]
    fn the_old_secret_stays_masked_after_a_rotation() {
        let earlier = release(["a", "!key: old-one", "1", "none"]);
        let (planned, result) = (release(["a", "!key: new", "1", "?"]), release(["a", "key: new", "1", "was old-one"]));
        let stored = mark_result(&schema().block, &result, &planned, &earlier);
        assert_eq!(marks(&stored), [Clear, Sensitive, Clear, Masked]);
        assert_eq!(marks(&mark_answer(&schema().block, &result, &stored)), marks(&stored));
        assert_eq!(marks(&proposed(&stored, &stored)), marks(&stored));
    }

    /// Release 0.1.0 made every text sensitive that held a secret's, and missed those in another encoding.
    #[test]
    fn the_marks_of_an_object_from_the_first_release_are_put_right() {
        let stored = release(["!postgres-login", "!postgres", "!postgres-login", "!is postgres"]);
        let live = mark_answer(&schema().block, &stored.revealed(), &stored);
        let written = release(["postgres-login", "!postgres", "postgres-login", "is postgres"]);
        assert_eq!(marks(&proposed(&written, &live)), [Clear, Sensitive, Clear, Masked]);
        let carried_over = written.with("id", stored.get("id").clone());
        assert_eq!(marks(&proposed(&carried_over, &live)), [Clear, Sensitive, Clear, Masked]);

        let stored = release(["a", "!key: hunter2", "1", r#"{"key":"hunter2"}"#]);
        assert_eq!(
            marks(&mark_answer(&schema().block, &stored.revealed(), &stored)),
            [Clear, Sensitive, Clear, Masked]
        );
    }

    #[test]
    fn an_imported_object_hides_what_the_provider_may_have_computed() {
        let imported = mark_imported(&schema().block, &release(["hunter2-x", "!key: hunter2", "1", "is hunter2"]));
        assert_eq!(marks(&imported), [Masked, Sensitive, Clear, Masked]);
    }
}
