//! Picks the rules that judge a plan, and reads their answers. `docs/policies.md` has these conventions for users.

use std::collections::{BTreeMap, BTreeSet};

use super::rego::{Evaluation, NamedRule, Program, RuleId, Shape, Value};
use super::ruling::{Level, Ruling, shortened};

/// A check is a rule with one of these names, alone or followed by `_` and more. conftest strips them in this order.
const KINDS: [(&str, Level); 3] = [("violation", Level::Deny), ("deny", Level::Deny), ("warn", Level::Warn)];
/// The rule that turns checks off. It gives lists of their short names.
const EXCEPTION: &str = "exception";
/// The only package that conftest reads unless it is told otherwise.
const MAIN: &str = "main";

pub(super) struct Checks<'a> {
    program: &'a Program,
    checks: Vec<Check<'a>>,
}

struct Check<'a> {
    rule: &'a NamedRule,
    level: Level,
    /// The rule is named like a check, but only serves other rules, as `deny_list := ["a"]` does.
    is_helper: bool,
}

impl<'a> Checks<'a> {
    pub fn of(program: &'a Program) -> Self {
        let named = Vec::from_iter(program.named_rules().iter().filter_map(|rule| Some((rule, level(&rule.name)?))));
        let used = program.used_by(named.iter().map(|(rule, _)| rule.id));
        let used_by_main =
            program.used_by(named.iter().filter(|(rule, _)| rule.package == MAIN).map(|(rule, _)| rule.id));
        let is_helper = |rule: &NamedRule| {
            let is_in = |rules: &BTreeSet<RuleId>| rules.contains(&rule.id);
            rule.name.contains('_')
                && match rule.shape {
                    Some(Shape::Single) | None => {
                        is_in(&used) || (!rule.has_conditions && program.is_constant(rule.id))
                    }
                    _ => is_in(&used_by_main) || (is_in(&used) && program.is_constant(rule.id)),
                }
        };
        let checks = named.into_iter().map(|(rule, level)| Check { rule, level, is_helper: is_helper(rule) });
        Self { program, checks: checks.filter(|check| check.rule.package == MAIN || !check.is_helper).collect() }
    }

    pub fn names_in(&self, module: &str) -> Vec<String> {
        self.checks.iter().filter(|check| check.rule.modules.contains(module)).map(Check::label).collect()
    }

    pub fn evaluate(&self, evaluation: &Evaluation) -> Result<BTreeSet<Ruling>, String> {
        let (mut exceptions, mut rulings) = (BTreeMap::new(), BTreeSet::new());
        for rule in self.program.named_rules().iter().filter(|rule| rule.name == EXCEPTION) {
            exceptions.insert(&rule.package, evaluation.value_of(rule.id)?.unwrap_or(Value::Null));
        }
        for check in &self.checks {
            let lists = exceptions.get(&check.rule.package).into_iter().flat_map(Value::members);
            if lists.flat_map(|(_, list)| list.members()).any(|(_, name)| name.as_str() == Some(check.short_name())) {
                continue;
            }
            for message in
                evaluation.value_of(check.rule.id)?.map_or(Ok(Vec::new()), |answer| check.messages(&answer))?
            {
                rulings.insert(Ruling { level: check.level, rule: Some(check.label()), message });
            }
        }
        Ok(rulings)
    }
}

fn level(name: &str) -> Option<Level> {
    let word = name.split_once('_').map_or(name, |(word, _)| word);
    KINDS.iter().find(|(kind, _)| *kind == word).map(|(_, level)| *level)
}

impl Check<'_> {
    fn label(&self) -> String {
        format!("{}.{}", self.rule.package, self.rule.name)
    }

    /// The name by which an `exception` rule refers to this check: `a` for `deny_a`.
    fn short_name(&self) -> &str {
        let name = if self.rule.name.contains('_') { &self.rule.name } else { "" };
        KINDS
            .iter()
            .fold(name, |name, (kind, _)| name.strip_prefix(kind).and_then(|it| it.strip_prefix('_')).unwrap_or(name))
    }

    /// conftest reads only strings and objects in a set or an array. Other answers count too, unless they are false,
    /// empty or a helper's: whoever writes `deny if ...` means to deny.
    fn messages(&self, answer: &Value) -> Result<Vec<String>, String> {
        let is_message = |item: &&Value| matches!(item, Value::String(_) | Value::Object(_));
        match answer {
            Value::Array(items) | Value::Set(items) => {
                items.iter().filter(|item| !self.is_helper || is_message(item)).map(message).collect()
            }
            _ if self.is_helper => Ok(Vec::new()),
            Value::Null | Value::Bool(false) => Ok(Vec::new()),
            Value::Bool(true) => Ok(vec!["The rule holds, and gives no message.".to_owned()]),
            // What `deny[message] if ...` means in Rego 1.
            Value::Object(entries) if answer.field("msg").is_none() => {
                entries.iter().filter(|(_, value)| *value != false.into()).map(|(key, _)| message(key)).collect()
            }
            other => Ok(vec![message(other)?]),
        }
    }
}

fn message(item: &Value) -> Result<String, String> {
    item.field("msg").unwrap_or(item).display().map(|text| shortened(&text))
}
