use super::*;
use crate::lang::Variables;
use crate::model::Type;

fn difference(path: &str, before: Option<&str>, after: Option<&str>) -> Difference {
    let value = |text: Option<&str>| text.map_or(Value::NULL, Value::from);
    Difference {
        path: path.parse().unwrap(),
        before: value(before),
        after: value(after),
        forces_replacement: false,
        undeclared: false,
    }
}

/// The body of `t.a` after one edit, where `s` is a set and `secret` is sensitive.
fn edit(body: &str, difference: &Difference) -> Result<String> {
    let (head, tail) = ("\u{feff}# é\nresource \"t\" \"a\" {\n", "\n}");
    let files = Files::from([(FilePath::new("main.tf").unwrap(), format!("{head}{body}{tail}").into_bytes().into())]);
    let documents = Documents { files: Arc::new(files), root: FilePath::ROOT, variables: Variables::default() };
    let mut editor = Editor::new(&documents, Value::to_string);
    let set = Value::set(Type::String, ["a".into(), "b".into()]);
    let applied = Value::object([("s", set), ("secret", Value::from("hunter2").sensitive())]);
    editor.accept(&"t.a".parse().unwrap(), &applied, difference)?;
    let (_, (_, new)) = editor.into_changes().pop_first().unwrap();
    Ok(new.strip_prefix(head).unwrap().strip_suffix(tail).unwrap().to_owned())
}

#[test]
fn only_the_literal_changes() {
    let (a, b, c) = (Some("a"), Some("b"), Some("c"));
    for (body, (path, before, after), expected) in [
        ("  x   = \"a\" # why", ("x", a, b), "  x   = \"b\" # why"),
        ("  x = -1 /* c */", ("x", a, b), "  x = \"b\" /* c */"),
        ("  x = <<-E\n    a\n  E\n  y = 1", ("x", a, b), "  x = \"b\"\n  y = 1"),
        ("  x = \"a\" # why\n  y = 1", ("x", a, None), "  y = 1"),
        ("  m = { \"é\" = \"a\", k = \"a\" }", ("m[\"k\"]", a, b), "  m = { \"é\" = \"a\", k = \"b\" }"),
        ("  m = { j = 1, k = \"a\" }", ("m[\"k\"]", a, None), "  m = { j = 1 }"),
        ("  m = { k = \"a\", j = 1 }", ("m[\"k\"]", a, None), "  m = { j = 1 }"),
        ("  m = { j = 1 }", ("m[\"a.b\"]", None, b), "  m = { j = 1, \"a.b\" = \"b\" }"),
        ("  m = { j = var.j }", ("m[\"k\"]", None, b), "  m = { k = \"b\", j = var.j }"),
        ("  m = {}", ("m[\"k\"]", None, b), "  m = { k = \"b\" }"),
        ("\tm = {\r\n\t\tj = 1 # c\r\n\t}", ("m[\"k\"]", None, b), "\tm = {\r\n\t\tj = 1 # c\r\n\t\tk = \"b\"\r\n\t}"),
        ("  l = [\"a\", \"c\"]", ("l[1]", None, b), "  l = [\"a\", \"b\", \"c\"]"),
        ("  l = [\n    \"a\",\n  ]", ("l[1]", None, b), "  l = [\n    \"a\",\n    \"b\",\n  ]"),
        ("  l = [\n    \"a\",\n    \"b\",\n  ]", ("l[0]", a, None), "  l = [\n    \"b\",\n  ]"),
        ("  s = [\"b\", \"a\"]", ("s", a, None), "  s = [\"b\"]"),
        ("  s = [\"b\", \"a\"]", ("s", None, c), "  s = [\"b\", \"a\", \"c\"]"),
        ("  b {}\n  b {\n    x = \"a\"\n  }", ("b[1].x", a, b), "  b {}\n  b {\n    x = \"b\"\n  }"),
        ("  x = <<-E\n    a\n  E", ("x", a, Some("b\n\n  ${c}\n")), "  x = <<-E\n    b\n\n      $${c}\n  E"),
        ("  x = <<-E\n    a\n  E\n  y = 1", ("x", a, Some(" b\n")), "  x = <<E\n b\n  E\n  y = 1"),
        ("  x = <<E\na\nE", ("x", a, Some("E\n")), "  x = \"E\\n\""),
        ("  b { y = 1 }", ("b[0].x", a, b), "  b {\n    y = 1\n    x = \"b\"\n  }"),
        ("  b {}", ("b[0].x", a, b), "  b {\n    x = \"b\"\n  }"),
        ("  m = {}", ("m.j.k", None, b), "  m = { j = { k = \"b\" } }"),
        ("  y = 1", ("x", a, b), "  x = \"b\"\n  y = 1"),
    ] {
        assert_eq!(edit(body, &difference(path, before, after)).as_deref(), Ok(expected), "{body}");
    }
}

#[test]
fn what_a_person_must_write_is_refused_with_its_reason() {
    for (body, path, reason) in [
        ("x = var.x", "x", "expression at main.tf:3:5"),
        ("x = \"${var.x}-a\"", "x", "expression at main.tf:3:5"),
        ("m = merge({ k = \"a\" })", "m[\"k\"]", "expression at main.tf:3:5"),
        ("m = { k = \"a\", j = sensitive(\"hunter2\") }", "m[\"k\"]", "sensitive"),
        ("dynamic \"b\" {}", "b[0].x", "`dynamic`"),
        ("b {}", "b[1].x", "block"),
    ] {
        let refusal = edit(body, &difference(path, Some("a"), Some("b"))).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{body}: {refusal}");
    }
}
