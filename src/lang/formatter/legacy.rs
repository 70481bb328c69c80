//! Replaces what Terraform 0.11 needed: `"${x}"` as a whole argument, quoted types, and labels without quotes.

use super::tokens::{Kind, Token};

const QUOTE: &str = "\"";

pub fn modernise<'a>(mut rest: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut written, mut blocks) = (Vec::with_capacity(rest.len()), Vec::new());
    while let [first, after @ ..] = rest {
        written.push(*first);
        rest = after;
        if first.is("}") {
            blocks.pop();
        }
        if first.kind != Kind::Name {
            continue;
        }
        let head_length = rest.iter().position(|token| token.is("=") || token.is("{")).unwrap_or(rest.len());
        let (head, [sign, after @ ..]) = rest.split_at(head_length) else { continue };
        rest = after;
        if sign.is("{") {
            write_labels(head, &mut written);
            written.push(*sign);
            blocks.push(first.text);
            continue;
        }
        written.extend(head.iter().chain([sign]));
        let (comments, value);
        (comments, rest) = rest.split_at(rest.iter().take_while(|token| token.is_comment()).count());
        (value, rest) = rest.split_at(value_length(rest));
        written.extend(comments);
        if blocks == ["variable"] && first.is("type") {
            write_type(value, &mut written);
        } else {
            write_value(value, &mut written);
        }
    }
    written
}

/// As in Terraform, a comment between two labels is dropped.
fn write_labels<'a>(head: &[Token<'a>], written: &mut Vec<Token<'a>>) {
    let start = head.iter().take_while(|token| token.is_comment()).count();
    let end = head.iter().rposition(|token| !token.is_comment()).map_or(start, |last| last + 1);
    written.extend(&head[..start]);
    for token in head[start..end].iter().filter(|token| !token.is_comment()) {
        match token.kind {
            Kind::Name => written.extend([
                Token { kind: Kind::TemplateStart, text: QUOTE },
                Token { kind: Kind::Text, ..*token },
                Token { kind: Kind::TemplateEnd, text: QUOTE },
            ]),
            _ => written.push(*token),
        }
    }
    written.extend(&head[end..]);
}

/// The length of the expression that an argument's line goes on with, without the comments after it.
fn value_length(tokens: &[Token]) -> usize {
    let ends_it = |(token, depth): &(&Token, isize)| *depth < 0 || *depth == 0 && token.ends_line();
    let line = &tokens[..with_depths(tokens).take_while(|step| !ends_it(step)).count()];
    line.iter().rposition(|token| !token.is_comment()).map_or(0, |last| last + 1)
}

/// Each token, with how many brackets are open after it.
fn with_depths<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (&'t Token<'a>, isize)> {
    tokens.iter().scan(0, |depth, token| {
        *depth += token.nesting();
        Some((token, *depth))
    })
}

fn write_type<'a>(value: &[Token<'a>], written: &mut Vec<Token<'a>>) {
    let name = |text| Token { kind: Kind::Name, text };
    let collection = |of, element| {
        [name(of), Token { kind: Kind::Open, text: "(" }, name(element), Token { kind: Kind::Close, text: ")" }]
    };
    match *value {
        [Token { kind: Kind::Name, text: text @ ("list" | "map" | "set") }] => written.extend(collection(text, "any")),
        [Token { text: QUOTE, .. }, Token { text: "string", .. }, _] => written.push(name("string")),
        [Token { text: QUOTE, .. }, Token { text: text @ ("list" | "map"), .. }, _] => {
            written.extend(collection(text, "string"));
        }
        _ => written.extend(value),
    }
}

fn write_value<'a>(value: &[Token<'a>], written: &mut Vec<Token<'a>>) {
    let Some(inner) = std::iter::successors(interpolated(value), |inner| interpolated(inner)).last() else {
        return written.extend(value);
    };
    let is_parenthesised = matches!(inner, [first, .., last] if first.is("(") && last.is(")"));
    // Inside `${ }` a line may break anywhere. Without brackets, that would end the argument.
    let needs_parentheses = with_depths(inner)
        .any(|(token, depth)| token.ends_line() && depth == 0 || token.kind == Kind::LineBreak && !is_parenthesised);
    if needs_parentheses {
        written.push(Token { kind: Kind::Open, text: "(" });
        written.extend(inner);
        written.push(Token { kind: Kind::Close, text: ")" });
    } else {
        written.extend(inner);
    }
}

/// The expression of a string that is one `${ }` and nothing else. One with a heredoc is left, as the end of a heredoc
/// needs its line break.
fn interpolated<'t, 'a>(value: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let [Token { text: QUOTE, .. }, start, inner @ .., end, Token { text: QUOTE, .. }] = value else { return None };
    let is_heredoc = |token: &Token| token.kind == Kind::TemplateStart && token.text != QUOTE;
    let is_one_interpolation = start.kind == Kind::SequenceStart
        && start.text.starts_with('$')
        && end.kind == Kind::SequenceEnd
        && with_depths(inner).all(|(token, depth)| depth >= 0 && !is_heredoc(token));
    let is_content = |token: &Token| token.kind != Kind::LineBreak;
    is_one_interpolation.then_some(&inner[inner.iter().position(is_content)?..=inner.iter().rposition(is_content)?])
}
