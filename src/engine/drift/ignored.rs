//! The changes that a workspace's reports leave out.

use regex::RegexSet;

use crate::model::{Path, Slot};

/// Patterns of `ADDRESS.PATH`, in which `*` stands for any text. One that matches a value also matches its parts.
#[derive(Default)]
pub struct IgnoredSettings(RegexSet);

impl IgnoredSettings {
    pub fn new(patterns: &[String]) -> Result<Self, regex::Error> {
        let expression = |pattern: &String| {
            format!(r"(?s)^{}($|[.\[])", Vec::from_iter(pattern.split('*').map(regex::escape)).join(".*"))
        };
        RegexSet::new(patterns.iter().map(expression)).map(Self)
    }

    pub(in crate::engine) fn covers(&self, slot: &Slot, path: &Path) -> bool {
        !self.0.is_empty() && self.0.is_match(&format!("{}.{path}", slot.address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_a_setting_and_its_parts_but_no_longer_name() {
        let slot = Slot::current("module.m.aws_ecs_service.web[0]".parse().unwrap());
        let covers = |pattern: &str, path: &str| {
            IgnoredSettings::new(&[pattern.to_owned()]).unwrap().covers(&slot, &path.parse().unwrap())
        };
        assert!(covers("*.tags", r#"tags["a"]"#) && covers(r#"*.tags["a"]"#, r#"tags["a"]"#));
        assert!(covers("module.m.aws_ecs_service.web", "desired_count"));
        assert!(!covers("*.tags", "tags_all") && !covers("aws_ecs_service.web*", "tags"));
    }
}
