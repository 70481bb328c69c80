use proptest::prelude::*;
use proptest::sample::select;

use super::format_file;
use crate::lang::read_variable_file;
use crate::model::FilePath;
use crate::model::testing::seeded;

fn path() -> FilePath {
    FilePath::new("a.tfvars").unwrap()
}

fn formatted(text: &str) -> String {
    format_file(&path(), text.as_bytes()).unwrap_or_else(|problem| panic!("{problem} in:\n{text}"))
}

/// OpenTofu 1.11 writes something else for each of these: a broken file, or one that it would change again.
#[test]
fn an_unwrapped_interpolation_stays_one_whole_expression() {
    for (given, expected) in [
        ("a = \"${(1)\n+ (2)}\"\n", "a = ((1)\n+ (2))\n"),
        ("a = \"${1 + # one\n2}\"\n", "a = (1 + # one\n2)\n"),
        ("a = \"${\"${b}\"}\"\n", "a = b\n"),
        ("a { b = \"${<<E\nx\nE\n}\" }\n", "a { b = \"${<<E\nx\nE\n}\" }\n"),
    ] {
        assert_eq!(formatted(given), expected);
    }
}

/// Numeric expressions, with `·` where any space may stand.
fn any_number() -> impl Strategy<Value = String> {
    select(&["1", "20", "3.5", "1e2"][..]).prop_map(str::to_owned).prop_recursive(4, 24, 2, |inner| {
        let forms = [
            "(·A ·-·B·)",
            "(·-·A·*·B·)",
            "(·A·>=·B·&&·!·false·?·A·:·-·B·)",
            "[·A·,·B·,·]·[·1·]",
            "([·A·]·.·0·)",
            "{ a= (A),\n\"b\":(B) }.b",
            "{\nlong_name= (A) # one\n\tb =(B) // two\n}[\"b\"]",
            "[·for x in·[·A·]·:·x·+·B ·if ·true·][0]",
            "{·for k·,·v in·{a=(A)}·:·k·=>·v·...·}.a[0]",
            "\"${·A·}\"",
            "\"${~·A·~}\"",
            "(\"%{·if ·A·<·B·}1%{·else·}2%{·endif·}\"·+·0)",
        ];
        (select(forms.to_vec()), inner.clone(), inner).prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

fn any_file() -> impl Strategy<Value = String> {
    let values = [
        "(A)",
        "\"${·A·}\"",
        "\"${·(A)·+·(A)·}\"",
        "\" é = $${ ${A} \\\" # %%{ \"",
        "<<-END\n   x  = ${·A·}\n\t # {\n  END",
        "[<<END\n  END  = 1\nEND\n,A]",
    ];
    let spaces = ["", " ", "  \t", "\n", "\r\n", " /* = { */ ", " # } \"\n"];
    let line = (select(values.to_vec()), any_number(), select(&["", " ", "\t"][..]));
    (prop::collection::vec(line, 1..4), prop::collection::vec(select(spaces.to_vec()), 1..40)).prop_map(
        |(lines, spaces)| {
            let line = |(at, (value, number, gap)): (usize, &(&str, String, &str))| {
                format!("{gap}{}{gap}={gap}{}\n", "n".repeat(at + 1), value.replace('A', number))
            };
            let text: String = lines.iter().enumerate().map(line).collect();
            text.split('·').zip(spaces.iter().cycle()).flat_map(|(piece, space)| [space, piece]).collect()
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn formatting_keeps_the_meaning_and_is_idempotent(text in any_file()) {
        let values = |text: &str| read_variable_file(&path(), text.as_bytes()).unwrap_or_else(|it| panic!("{it:?}\n{text}"));
        let once = formatted(&text);
        prop_assert_eq!(values(&once), values(&text));
        prop_assert_eq!(formatted(&once), once);
    }
}
