//! Parses a module's package, imports and rules.

use super::ast::{Branch, Expression, Form, Head, Import, Module, Rule, Term};
use super::scanner::{NEWER_KEYWORDS, Parsed, Parser, Version};
use crate::model::Str;

impl Parser<'_> {
    pub fn module(mut self) -> Parsed<Module> {
        let metadata = self.metadata();
        if !self.skip_keyword("package") {
            return Err(self.unexpected("`package`"));
        }
        let (package, mut imports, mut rules) = (self.path()?, Vec::new(), Vec::new());
        while !self.rest().is_empty() {
            if self.skip_keyword("import") {
                imports.extend(self.import()?);
            } else {
                rules.extend(self.nested(Self::rules)?);
            }
            self.skip(";");
        }
        Ok(Module { package, metadata, imports, rules, is_strict: self.needs_version_one })
    }

    fn path(&mut self) -> Parsed<Vec<Str>> {
        let line = self.line();
        let term = self.nested(|parser| parser.word().and_then(|first| parser.suffixes(Term::Name(first))))?;
        term.as_path().ok_or_else(|| line.error("a path such as `a.b` is required"))
    }

    /// `None` for an import that only changes the syntax, such as `rego.v1`.
    fn import(&mut self) -> Parsed<Option<Import>> {
        let (line, path) = (self.line(), self.path()?);
        match Vec::from_iter(path.iter().map(Str::as_str))[..] {
            ["data" | "input", ..] => {
                let name = if self.skip_keyword("as") { self.name()? } else { path[path.len() - 1].clone() };
                return Ok(Some(Import { line, name, path }));
            }
            ["rego", "v1"] => (self.version, self.needs_version_one) = (Version::One, true),
            ["future", "keywords"] => self.imported_keywords.extend(NEWER_KEYWORDS),
            ["future", "keywords", "every"] => self.imported_keywords.extend(["every", "in"]),
            ["future", "keywords", word] if NEWER_KEYWORDS.contains(&word) => {
                self.imported_keywords.extend(NEWER_KEYWORDS.into_iter().filter(|known| *known == word));
            }
            _ => return Err(line.error(format!("{} cannot be imported", path.join(".")))),
        }
        Ok(None)
    }

    /// Parses a head and its bodies. Each body becomes a rule of its own.
    fn rules(&mut self) -> Parsed<Vec<Rule>> {
        let (metadata, line, is_default) = (self.metadata(), self.line(), self.skip_keyword("default"));
        let (name, mut keys, mut head) = self.head()?;
        let mut value = if matches!(head, Head::Single) && self.skip_keyword("contains") {
            head = Head::Multiple;
            Some(self.term()?)
        } else {
            self.value()?
        };
        let has_if = self.token() == "if" && self.at_keyword();
        let body = if is_default { None } else { self.conditions()? };
        if value.is_none() {
            let is_old = self.version == Version::Zero;
            // Before Rego 1, `name[key]` adds to a set.
            if is_old && !has_if && !is_default && keys.len() == 1 && matches!(head, Head::Single) {
                (head, value) = (Head::Multiple, keys.pop());
            } else if body.is_none() && (is_default || (matches!(head, Head::Single) && (!is_old || keys.is_empty()))) {
                return Err(line.error(format!("the rule {name} needs a value or a body")));
            }
        }
        let has_body = body.is_some();
        let first = Branch { line, value: value.unwrap_or(Term::Scalar(true.into())), body: body.unwrap_or_default() };
        let mut rules = vec![Rule { line, metadata, name, keys, head, is_default, branches: vec![first] }];
        if has_body {
            let alternatives = self.alternatives(&rules[0])?;
            rules[0].branches.extend(alternatives);
        }
        while has_body && rules[0].branches.len() == 1 && self.token() == "{" {
            self.descend()?;
            let (line, rule) = (self.line(), &rules[0]);
            let branch = Branch { line, value: rule.branches[0].value.clone(), body: self.block()? };
            let (name, keys, head) = (rule.name.clone(), rule.keys.clone(), rule.head.clone());
            rules.push(Rule { line, metadata: Vec::new(), name, keys, head, is_default, branches: vec![branch] });
        }
        Ok(rules)
    }

    fn head(&mut self) -> Parsed<(Str, Vec<Term>, Head)> {
        let (line, name) = (self.line(), self.name().map_err(|_| self.unexpected("a rule"))?);
        // Otherwise the older syntax would read `a := 1 if { b }` as a constant, and a rule named `if`.
        if name == "if" && !self.gap().is_empty() {
            return Err(line.error("a module in the older syntax needs `import future.keywords.if`"));
        }
        match self.suffixes(Term::Name(name.clone()))? {
            Term::Name(_) => Ok((name, Vec::new(), Head::Single)),
            Term::Reference(first, keys) if matches!(*first, Term::Name(_)) => Ok((name, keys, Head::Single)),
            Term::Call(path, parameters) => {
                let keys = path[1..].iter().map(|key| Term::Scalar(key.as_str().into())).collect();
                Ok((name, keys, if parameters.is_empty() { Head::Single } else { Head::Function(parameters) }))
            }
            _ => Err(line.error("this cannot be the name of a rule")),
        }
    }

    fn value(&mut self) -> Parsed<Option<Term>> {
        (self.skip(":=") || self.skip("=")).then(|| self.term()).transpose()
    }

    /// What follows `if`, or a block without it.
    fn conditions(&mut self) -> Parsed<Option<Vec<Expression>>> {
        if !self.skip_keyword("if") {
            if self.token() == "{" && self.version == Version::One {
                return Err(self.line().error("`if` is required before the body of a rule"));
            }
            return (self.token() == "{").then(|| self.block()).transpose();
        }
        let (position, may_be_block) = (self.position, self.token() == "{");
        // A brace may also start an expression, as in `if {"a", "b"} & kinds`.
        match self.expression() {
            Ok(Expression { form: Form::Term(Term::Set(_)), .. }) | Err(_) if may_be_block => {
                self.position = position;
                self.block().map(Some)
            }
            only => only.map(|only| Some(vec![only])),
        }
    }

    fn alternatives(&mut self, rule: &Rule) -> Parsed<Vec<Branch>> {
        let mut branches = Vec::new();
        while let (line, true) = (self.line(), self.skip_keyword("else")) {
            if matches!(rule.head, Head::Multiple) || !rule.keys.iter().all(|key| matches!(key, Term::Scalar(_))) {
                return Err(line.error("`else` cannot follow a rule that gives several values"));
            }
            let value = self.value()?.unwrap_or(Term::Scalar(true.into()));
            branches.push(Branch { line, value, body: self.conditions()?.unwrap_or_default() });
        }
        Ok(branches)
    }
}
