//! `/metrics`. This process counts its own requests. All else is read from Postgres, and so covers every worker.

use std::fmt;
use std::time::Duration;

use axum::http::{Method, StatusCode};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::domain::{JobCount, Keyword, LatestCheck, Metrics};

const SECONDS: [f64; 9] = [0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0];
const KINDS: [&str; 3] = ["plan", "apply", "drift_check"];

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub(super) struct RequestMetrics {
    answers: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
}

impl RequestMetrics {
    pub fn new() -> Self {
        Self { answers: Family::default(), durations: Family::new_with_constructor(|| Histogram::new(SECONDS)) }
    }

    /// No label holds text that a client chose, which could be a secret and could grow without bound.
    pub fn count(&self, method: &Method, route: Option<&str>, status: StatusCode, elapsed: Duration) {
        let is_usual = [Method::GET, Method::POST, Method::PUT, Method::DELETE].contains(method);
        let method = if is_usual { method.as_str() } else { "other" };
        let mut labels = labels([("method", method), ("route", route.unwrap_or("other"))]);
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push(("status", status.as_str().into()));
        self.answers.get_or_create(&labels).inc();
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}

pub(super) fn render(requests: &RequestMetrics, metrics: Metrics) -> Result<String, fmt::Error> {
    let mut registry = Registry::with_prefix("trueup");
    registry.register("http_requests", "Answers of this process", requests.answers.clone());
    registry.register("http_request_duration_seconds", "Time to an answer, waits included", requests.durations.clone());
    let abandoned: Gauge = Gauge::default();
    abandoned.set(metrics.abandoned_intents);
    registry.register("unsettled_writes", "Writes that ended applies left with an unknown outcome", abandoned);
    let mut gauges = |name: &str, help: &str| {
        let family = Family::<Labels, Gauge>::default();
        registry.register(name, help, family.clone());
        move |labels: Labels, value: i64| _ = family.get_or_create(&labels).set(value)
    };
    let unfinished = gauges("jobs", "Jobs that are queued or running");
    let oldest = gauges("oldest_job_seconds", "Time since the oldest of those was asked for");
    let ended = gauges("jobs_ended_last_hour", "Jobs that ended within the last hour");
    let drift = gauges("drift", "1 for the status of each workspace's latest check");
    let checked = gauges("drift_checked_timestamp_seconds", "When that check ended");

    for (kind, status) in KINDS.into_iter().flat_map(|kind| [(kind, "queued"), (kind, "running")]) {
        let found = metrics.jobs.iter().find(|jobs| jobs.kind == kind && jobs.status == status);
        unfinished(labels([("kind", kind), ("status", status)]), found.map_or(0, |jobs| jobs.count));
        oldest(labels([("kind", kind), ("status", status)]), found.and_then(|jobs| jobs.oldest_seconds).unwrap_or(0));
    }
    for JobCount { kind, status, count, .. } in metrics.jobs.iter().filter(|jobs| jobs.oldest_seconds.is_none()) {
        ended(labels([("kind", kind), ("status", status)]), *count);
    }
    for LatestCheck { workspace, status, finished_at } in &metrics.drift {
        drift(labels([("workspace", workspace.as_str()), ("status", status.as_str())]), 1);
        checked(labels([("workspace", workspace.as_str())]), *finished_at);
    }
    let mut text = String::new();
    encode(&mut text, &registry).map(|()| text)
}
