//! The cookie that stands for a login, and when it is due for renewal.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};
use tokio::time::Instant;

const NAME: &str = "nimbula=";
const USUAL_LIFETIME: u32 = 1800;

#[derive(Clone, PartialEq)]
pub struct Cookie {
    pub header: HeaderValue,
    renew_at: Instant,
}

impl Cookie {
    pub fn set_by(headers: &HeaderMap) -> Option<Self> {
        let mut cookies = headers.get_all(SET_COOKIE).iter().filter_map(|header| header.to_str().ok());
        let mut parts = cookies.find(|cookie| cookie.starts_with(NAME))?.split(';').map(str::trim);
        let mut header = HeaderValue::from_str(parts.next()?).ok()?;
        header.set_sensitive(true);
        let max_age = parts.find_map(|part| part.to_ascii_lowercase().strip_prefix("max-age=")?.parse().ok());
        let lifetime = Duration::from_secs(max_age.unwrap_or(USUAL_LIFETIME).into());
        Some(Self { header, renew_at: Instant::now() + lifetime * 5 / 6 })
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.renew_at
    }
}
