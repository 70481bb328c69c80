//! `trueup fmt`.

use std::fs::read_to_string;
use std::process::Command;

use crate::support::project::{Project, Run};

const UNTIDY: &str = r#"variable ports{
type="list"
  default=[ 80,-1 ,
443]
}
variable "tags" { type = map }


resource terraform_data /* dropped */ "a"{
	input="${var.ports}" # one
    triggers_replace = merge({
  größe=1 // two
  b=!true?a.b [0]:- 2 // three
}, {for k,v in var.tags:k=>v...})
  text= <<-E
     kept ${ a+b }  %{if c~} $${ x }%{endif}
  E
  c="${
    1 +
    2
  }"
  d = "${ {a=1} }x${provider::a::b( [ ]... )}"
  e = [for x in[1]:x.*.id]
  lifecycle{ }
/* A
   comment */
}   
"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (tools)"]
async fn files_are_written_as_opentofu_writes_them() {
    let project = Project::without_server();
    for text in [UNTIDY.to_owned(), UNTIDY.replace('\n', "\r\n"), format!("\u{feff}{}", UNTIDY.trim_end())] {
        let mut tofu = Command::new(format!("{}/bin/tofu", std::env::var("TRUEUP_TEST_TOOLS").unwrap()));
        tofu.arg("fmt").current_dir(&project.write("main.tf", &text).folder);
        Run::of(tofu, "").await.exited(0);
        let expected = read_to_string(project.folder.join("main.tf")).unwrap();
        assert_ne!(expected, text);
        assert_eq!(project.run_with_input("fmt -", &text).await.exited(0).stdout, expected);
    }
}

#[tokio::test]
async fn the_flags_choose_the_files_and_whether_they_change() {
    let project = Project::without_server();
    let all = ["a.tfvars", "main.tf", "tests/a.tftest.hcl", ".terraform/a.tf", "notes.hcl"];
    all.iter().for_each(|name| _ = project.write(name, "a=1\n"));
    let tidy = || all.map(|name| read_to_string(project.folder.join(name)).unwrap() == "a = 1\n");

    assert_eq!(project.run("fmt -check").await.exited(3).stdout, "a.tfvars\nmain.tf\n");
    project.run("fmt -write=false -list=false -diff main.tf").await.exited(0).saying(&["-a=1\n+a = 1\n"]);
    project.run("fmt notes.hcl").await.exited(1).saying(&["notes.hcl is no .tf"]);
    assert_eq!(tidy(), [false; 5]);

    project.write("broken.tf", "a = {\n").run("fmt").await.exited(1).saying(&["broken.tf:1:5", "Never closed"]);
    assert_eq!(tidy(), [true, true, false, false, false]);
    project.write("broken.tf", "");
    assert_eq!(project.ok("fmt -recursive").await, "tests/a.tftest.hcl\n");
    assert_eq!(tidy(), [true, true, true, false, false]);
    assert_eq!(project.ok("fmt -check -recursive").await, "");
}
