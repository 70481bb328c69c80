//! Measures time, memory, processor use and storage.

use std::fmt;
use std::time::{Duration, Instant};

use sqlx::AssertSqlSafe;

use crate::support::service::{Order, Service, Workspace};

const RUNS: usize = 5;

/// The times of several runs, from the shortest.
pub struct Times(Vec<Duration>);

impl Times {
    pub async fn once(work: impl Future) -> Self {
        Self(vec![time(work).await])
    }

    pub async fn of<T>(mut work: impl AsyncFnMut() -> T) -> Self {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            times.push(time(work()).await);
        }
        times.into()
    }

    /// Times plans that must find nothing to do, from the request to the answer.
    pub async fn of_idle_plans(workspace: &Workspace, body: impl Into<Order> + Clone) -> Self {
        Self::of(async || assert_eq!(workspace.plan(body.clone()).await["has_changes"], false)).await
    }

    pub fn percentile(&self, rank: usize) -> f64 {
        self.0[(self.0.len() * rank).div_ceil(100).max(1) - 1].as_secs_f64()
    }

    /// The ratio of the medians.
    pub fn over(&self, other: &Self) -> String {
        format!("{:.1} times", self.percentile(50) / other.percentile(50))
    }
}

impl From<Vec<Duration>> for Times {
    fn from(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([least, median, p99, most], runs) = ([0, 50, 99, 100].map(|rank| self.percentile(rank)), self.0.len());
        match runs {
            1 => write!(f, "{median:.3} s"),
            2..100 => write!(f, "{median:.3} s (median of {runs}, from {least:.3} to {most:.3})"),
            _ => write!(f, "{median:.4} s (median of {runs}; p99 {p99:.4}, longest {most:.4})"),
        }
    }
}

pub async fn time(work: impl Future) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

pub fn report(what: &str, figure: impl fmt::Display) {
    println!("  {what:<48} {figure}");
}

/// The most memory that the server has had at once.
pub fn peak_memory(service: &Service) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.process.id())).expect("Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a peak");
    format!("{} MB", line.trim_end_matches("kB").trim().parse::<u64>().expect("a number") / 1024)
}

/// The processor time that each part has used so far. It goes by their programs' names, so no others should run.
pub struct Usage([Duration; PARTS.len()]);

const PARTS: [(&str, &[&str]); 3] =
    [("trueup", &["trueup"]), ("Postgres", &["postgres"]), ("the cluster", &["kube-apiserver", "etcd"])];

impl Usage {
    pub fn now() -> Self {
        let processes = std::fs::read_dir("/proc").expect("Linux").flatten();
        let statuses = Vec::from_iter(processes.flat_map(|it| std::fs::read_to_string(it.path().join("stat"))));
        Self(PARTS.map(|(_, programs)| {
            let own = statuses.iter().filter(|it| programs.iter().any(|name| it.contains(&format!(" ({name}) "))));
            // Hundredths of a second in user and in system mode: its own, and those of its children that have ended.
            let ticks = own.flat_map(|status| status.split(' ').skip(13).take(4));
            ticks.map(|count| Duration::from_millis(count.parse::<u64>().expect("a number") * 10)).sum()
        }))
    }

    /// The processor time used since this reading, for each piece of work.
    pub fn since_for_each(&self, pieces: usize) -> String {
        let used = Self::now().0.into_iter().zip(self.0).map(|(now, then)| (now - then).div_f64(pieces as f64));
        Vec::from_iter(used.zip(PARTS).map(|(used, (part, _))| format!("{part} {used:.1?}"))).join(", ")
    }
}

/// The bytes that Postgres has ever written to its log.
pub async fn logged_bytes(service: &Service) -> i64 {
    let position = sqlx::query_scalar("SELECT (pg_current_wal_lsn() - '0/0')::bigint");
    position.fetch_one(&mut service.database.connect().await).await.expect("a position")
}

/// The bytes in all of trueup's rows. Unlike the size of its files, that does not depend on when Postgres vacuums.
pub async fn stored_bytes(service: &Service) -> i64 {
    let mut connection = service.database.connect().await;
    let columns = sqlx::query_scalar(
        "SELECT format('SELECT coalesce(sum(pg_column_size(%I)), 0) FROM %I', column_name, table_name)
         FROM information_schema.columns WHERE table_schema = 'public'",
    );
    let sums: Vec<String> = columns.fetch_all(&mut connection).await.expect("the columns");
    let total = sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({})", sums.join(") + ("))));
    total.fetch_one(&mut connection).await.expect("a sum")
}
