//! Version constraints, such as `>= 1.5, != 1.6.2` and `~> 1.9`.

use crate::lang::errors::invalid;
use crate::model::{Diagnostic, Str};

/// The version of Terraform whose language trueup reads.
pub const TERRAFORM_VERSION: &str = "1.15.5";
/// The version of OpenTofu whose language trueup reads. `required_version` must allow one of the two.
pub const OPENTOFU_VERSION: &str = "1.11.5";

/// What a constraint is about. Terraform reads `~> 1` in two ways.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    /// For a provider, `~> 1` stays within major version 1.
    Provider,
    /// For a module or Terraform itself, `~> 1` allows any later version.
    Other,
}

/// Whether `constraint` allows the release `version` of Terraform or of a module.
pub fn allows(constraint: &str, version: &str) -> Result<bool, Diagnostic> {
    all_allow(Subject::Other, constraint, version)
}

fn all_allow(subject: Subject, constraint: &str, version: &str) -> Result<bool, Diagnostic> {
    let all =
        constraint.split(',').try_fold(true, |all, term| Some(term_allows(subject, term.trim(), version)? && all));
    all.ok_or_else(|| invalid("Invalid version constraint", "It is written like \">= 1.5, < 2.0\" or \"~> 1.9\"."))
}

/// The newest of a provider's `versions` that all of `constraints` allow. A prerelease is taken only by its exact name.
pub fn newest_allowed<'a>(versions: impl IntoIterator<Item = &'a str>, constraints: &[Str]) -> Option<&'a str> {
    newest(Subject::Provider, versions, constraints)
}

/// Like [`newest_allowed`], but for the versions of a module.
pub fn newest_allowed_module<'a>(versions: impl IntoIterator<Item = &'a str>, constraints: &[Str]) -> Option<&'a str> {
    newest(Subject::Other, versions, constraints)
}

fn newest<'a>(subject: Subject, versions: impl IntoIterator<Item = &'a str>, constraints: &[Str]) -> Option<&'a str> {
    let rank = |version: &'a str| {
        let plain = version.trim_start_matches('v').split('+').next()?;
        let names_it = |term: &str| term.trim_start_matches(['=', ' ', 'v']).trim() == plain;
        let release = plain.split('-').next()?;
        let is_allowed = |constraint: &Str| names_it(constraint) || all_allow(subject, constraint, release) == Ok(true);
        let is_named = || constraints.iter().any(|constraint| names_it(constraint));
        (constraints.iter().all(is_allowed) && (release == plain || is_named())).then(|| numbers(release))?
    };
    let ranked = versions.into_iter().filter_map(|version| Some((rank(version)?, version)));
    ranked.max().map(|(_, version)| version)
}

fn term_allows(subject: Subject, term: &str, version: &str) -> Option<bool> {
    let (operator, bound) = term.split_at(term.find(|c: char| !"<>=!~".contains(c))?);
    let bound = bound.trim().trim_start_matches('v').split('+').next()?;
    let (bound, is_prerelease) = bound.split_once('-').map_or((bound, false), |(release, _)| (release, true));
    let (mut bound, mut version) = (numbers(bound)?, numbers(version)?);
    let fixed = (bound.len() - 1).max(usize::from(subject == Subject::Provider));
    let length = bound.len().max(version.len());
    bound.resize(length, 0);
    version.resize(length, 0);
    // A prerelease comes before its release.
    let order = version.cmp(&bound).then(is_prerelease.cmp(&false));
    Some(match operator {
        "" | "=" => order.is_eq(),
        "!=" => order.is_ne(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        "~>" => order.is_ge() && version[..fixed] == bound[..fixed],
        _ => return None,
    })
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tilde_before_a_major_version_holds_a_provider_to_it_and_a_module_not() {
        let versions = ["0.9.0", "1.0.0", "1.4.2", "2.0.0"];
        for (constraint, provider, module) in
            [("~> 1", "1.4.2", "2.0.0"), ("~> 0", "0.9.0", "2.0.0"), ("~> 1.0", "1.4.2", "1.4.2")]
        {
            assert_eq!(newest_allowed(versions, &[constraint.into()]), Some(provider));
            assert_eq!(newest_allowed_module(versions, &[constraint.into()]), Some(module));
        }
        assert_eq!(allows("~> 0", TERRAFORM_VERSION), Ok(true));
    }
}
