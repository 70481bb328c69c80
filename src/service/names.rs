use super::error::{Error, Result};
use crate::domain::ErrorCode;

/// Checks the name of a policy, a notification receiver or a trust.
pub fn check_name(code: ErrorCode, name: &str) -> Result<()> {
    const LONGEST_NAME: usize = 100;
    let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    if name.len() <= LONGEST_NAME && name.chars().all(is_plain) && name.contains(char::is_alphanumeric) {
        return Ok(());
    }
    Err(Error::invalid(
        code,
        format!("A name has up to {LONGEST_NAME} letters and digits, with \"-\", \"_\" or \".\"."),
    ))
}
