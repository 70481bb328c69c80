//! Ids as people write them in an `import` block, by forms such as `{realm_id}/client/{client_id}/{id}`.

use crate::backends::keycloak::keys::text;
use crate::model::Value;

/// Formats the id in the first form for which `attributes` has every part.
pub fn format(forms: &[&str], attributes: &Value) -> Option<String> {
    let filled = forms.iter().map(|form| {
        form.split('/').map(|part| attribute(part).map_or(part, |name| text(attributes, name))).collect::<Vec<_>>()
    });
    filled.into_iter().find(|parts| !parts.contains(&"")).map(|parts| parts.join("/"))
}

/// The attributes in `id`, if it has this form. Only a name, which comes last, may contain a slash.
pub fn parse(form: &str, id: &str) -> Option<Value> {
    let parts: Vec<&str> = form.split('/').collect();
    let given: Vec<&str> = id.splitn(parts.len(), '/').collect();
    let fits = |(part, given): (&&str, &&str)| match attribute(part) {
        Some("id" | "realm") => !given.is_empty() && !given.contains('/'),
        Some(_) => !given.is_empty(),
        None => part == given,
    };
    (given.len() == parts.len() && parts.iter().zip(&given).all(fits)).then(|| {
        Value::object(parts.iter().zip(given).filter_map(|(part, given)| Some((attribute(part)?, given.into()))))
    })
}

fn attribute(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMS: [&str; 2] = ["{realm_id}/client/{client_id}/{id}", "{realm_id}/client-scope/{client_scope_id}/{id}"];

    #[test]
    fn an_id_is_written_in_the_form_that_it_was_read_in() {
        for (form, id) in FORMS.into_iter().zip(["shop/client/1/2", "shop/client-scope/1/2"]) {
            assert_eq!(format(&FORMS, &parse(form, id).unwrap()).unwrap(), id);
        }
    }

    #[test]
    fn another_form_is_not_taken_for_this_one() {
        for id in ["shop/client-scope/1/2", "shop/client/1", "shop/client//2", "shop/client/1/name/x"] {
            assert_eq!(parse(FORMS[0], id), None, "{id}");
        }
        assert_eq!(text(&parse("{realm_id}/{name}", "shop/a/b").unwrap(), "name"), "a/b");
    }
}
