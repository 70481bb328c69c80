//! Waits for the commands that CloudStack carries out in the background.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::answer::{ErrorBody, Id, decode};
use super::command::Command;
use super::http::{Client, SHORTEST_PAUSE};
use crate::engine::{BackendError, ErrorClass};

const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How many polls in a row may go unanswered, as they do while a management server restarts.
const MAX_LOST_POLLS: u32 = 10;

#[derive(Debug, PartialEq)]
pub enum JobOutcome {
    Succeeded,
    /// It holds the server's reason.
    Failed(String),
    /// The server keeps finished jobs only for a while.
    Forgotten,
}

#[derive(Deserialize)]
struct Job {
    jobstatus: u8,
    #[serde(default)]
    jobresult: Json,
}

impl Job {
    fn outcome(self) -> Option<JobOutcome> {
        let says_no = self.jobresult["success"] == false || self.jobresult["success"] == "false";
        match self.jobstatus {
            0 => None,
            1 if !says_no => Some(JobOutcome::Succeeded),
            _ => Some(JobOutcome::Failed(
                ErrorBody::deserialize(&self.jobresult)
                    .map_or_else(|_| "no reason is given".into(), |it| it.to_string()),
            )),
        }
    }
}

impl Client {
    /// Polls a job until it ends. After an error, the job's outcome is unknown.
    pub async fn await_job(&self, job: &Id) -> Result<JobOutcome, BackendError> {
        let (client, command) = (self.with_throttle_wait(), Command::new("queryAsyncJobResult").with("jobid", job));
        let (timeout, started) = (self.shared.access.job_timeout, Instant::now());
        let unknown = |what: String| BackendError::new(ErrorClass::OutcomeUnknown, format!("job {job} {what}"));
        let (mut pause, mut lost_polls) = (SHORTEST_PAUSE, 0);
        loop {
            match client.call(&command).await.and_then(|body| decode(&command, &body)).map(Job::outcome) {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => lost_polls = 0,
                Err(error) if error.class == ErrorClass::Absent => return Ok(JobOutcome::Forgotten),
                Err(error) if error.class == ErrorClass::Transient && lost_polls < MAX_LOST_POLLS => lost_polls += 1,
                Err(error) => return Err(unknown(format!("cannot be followed: {error}"))),
            }
            if started.elapsed() > timeout {
                let seconds = timeout.as_secs();
                return Err(unknown(format!("is still running after the provider's timeout of {seconds} s")));
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_job_is_judged_by_its_own_status_and_its_result() {
        let failed = |reason: &str| Some(JobOutcome::Failed(reason.into()));
        for (status, result, outcome) in [
            (0, Json::Null, None),
            (1, json!({"virtualmachine": {"jobstatus": 0}}), Some(JobOutcome::Succeeded)),
            (1, json!({"success": "true"}), Some(JobOutcome::Succeeded)),
            (1, json!({"success": false}), failed("no reason is given")),
            (2, json!({"errorcode": 530, "errortext": "No room"}), failed("No room (error 530)")),
        ] {
            assert_eq!(Job::deserialize(json!({"jobstatus": status, "jobresult": result})).unwrap().outcome(), outcome);
        }
    }
}
