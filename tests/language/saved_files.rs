//! Files as editors save them give the same result as clean ones, or a message that names the cause.

use trueup::model::{Code, FilePath};

use super::run::Documents;

const CLEAN: [(&str, &str); 5] = [
    (
        "main.tf",
        "variable \"a\" {} # first\nlocals {\n  all = [\n    var.a, // second\n    var.b,\n    local.c,\n  ]\n}\n",
    ),
    ("b.tf.json", "{\n  \"variable\": {\"b\": {}},\n  \"output\": {\"v\": {\"value\": \"${local.all}\"}}\n}\n"),
    ("c.tf.yaml", "locals:\n c: |-\n   x\n   y\n"),
    ("terraform.tfvars", "a = {\n  k = \"v\"\n}\n"),
    ("b.auto.tfvars.json", "{\n  \"b\": 2\n}\n"),
];

#[test]
fn line_ends_byte_order_marks_and_tabs_change_nothing() {
    let variants: [fn(&str) -> String; 5] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| if text.starts_with("locals:") { text.to_owned() } else { text.replace("  ", "\t") },
    ];
    for variant in variants {
        let plan = Documents::of(CLEAN.map(|(path, text)| (path, variant(text)))).plan();
        assert!(plan.diagnostics.is_empty(), "{}", plan.diagnostics);
        assert_eq!(plan.outputs["v"].to_string(), r#"[{ k = "v" }, 2, "x\ny"]"#);
    }
}

#[test]
fn a_heredoc_keeps_its_carriage_returns_and_says_so() {
    let plan = Documents::main("output \"v\" {\r\n  value = <<-EOT\r\n    a\r\n  EOT\r\n}\r\n").plan();
    assert_eq!(plan.outputs["v"], "a\r\n".into());
    assert!(matches!(&plan.diagnostics[..], [only] if !only.is_error() && only.detail.contains("CRLF")));
}

#[test]
fn an_accident_is_named_with_its_place() {
    let utf16: Vec<u8> = "\u{feff}locals {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &[u8], &str, &str); 8] = [
        ("a.tf", &utf16, "a.tf:1:1", "UTF-16"),
        ("a.tf", b"locals {\n a = \"caf\xe9\"\n}", "a.tf:2:10", "Windows-1252"),
        ("a.tf", "locals {\n a = “x”\n}".as_bytes(), "a.tf:2:6", "curly quote"),
        ("a.tf", "locals {\n a\u{a0}= 1\n}".as_bytes(), "a.tf:2:3", "no-break space"),
        ("a.tf", b"locals {\r a = 1\r}", "a.tf:1:9", "carriage return"),
        ("a.tf", b"<<<<<<< HEAD\nlocals {}", "a.tf:1:1", "conflict marker"),
        ("a.tf.json", b"{\n\"locals\": {},\n}", "a.tf.json:3:1", "Invalid JSON"),
        ("a.tf.yaml", b"locals:\n\ta: 1", "a.tf.yaml:2:", "not tabs"),
    ];
    for (path, content, place, cause) in cases {
        let diagnostics = Documents::of([(path, content)]).plan().diagnostics;
        let message = diagnostics.to_string();
        assert!(
            diagnostics[0].code == Code::Syntax && message.starts_with(place) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_root_inside_the_upload_reaches_its_neighbours_and_nothing_beyond() {
    let main = r#"
        module "m" { source = "../../modules/m" }
        output "v" { value = [module.m.v, can(file("../../../secret")), can(file("/etc/hostname"))] }"#;
    let module = r#"output "v" { value = [path.module, file("${path.module}/text")] }"#;
    let mut documents =
        Documents::of([("envs/prod/main.tf", main), ("modules/m/main.tf", module), ("modules/m/text", "hi")]);
    documents.root = FilePath::new("envs/prod").expect("a valid path");
    assert_eq!(documents.plan().outputs["v"].to_string(), r#"[["../../modules/m", "hi"], false, false]"#);
}
