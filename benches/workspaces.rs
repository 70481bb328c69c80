//! Many small workspaces in one cluster, each checked for drift once a minute, while a user plans and reads.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::sleep;

use crate::fleet::Fleet;
use crate::measure::{Times, Usage, logged_bytes, peak_memory, report, stored_bytes, time};
use crate::support::cluster::Cluster;
use crate::support::service::Service;

const WORKSPACES: usize = 1000;
/// A namespace and nine objects in it.
const EACH: Fleet = Fleet { teams: 1, apps: 3 };
const INTERVAL: Duration = Duration::from_secs(60);
const WATCHED_FOR: Duration = Duration::from_secs(180);

pub async fn run() {
    println!("{WORKSPACES} workspaces of 10 Kubernetes resources, each checked once a minute");
    let (cluster, service) = (Cluster::connect(), Service::start().await);
    let names = Vec::from_iter((0..WORKSPACES).map(|number| format!("team{number}")));
    let create = async |name: &String| drop(service.workspace(name).apply(EACH.order(&cluster, name)).await);
    create(&names[0]).await;
    report("processor time of a check, as the only workspace", cost_of_a_check(&service, &names[0]).await);
    stream::iter(&names[1..]).for_each_concurrent(4, create).await;
    report("processor time of a check, among all", cost_of_a_check(&service, &names[0]).await);
    let (user, order) = (service.workspace(&names[0]), EACH.order(&cluster, &names[0]));
    report("a plan, with no checks", Times::of_idle_plans(&user, order.clone()).await);
    report("stored for each workspace", format!("{} bytes", stored_bytes(&service).await / WORKSPACES as i64));

    for name in &names {
        service.workspace(name).put("", json!({"drift_interval": format!("{}s", INTERVAL.as_secs())})).await.ok();
        // This stays within the token's rate limit.
        sleep(Duration::from_millis(5)).await;
    }
    sleep(INTERVAL).await;
    // Most checks replace the previous one in the database, so they are counted as they end.
    service.database.run(include_str!("count_checks.sql")).await;
    let (usage, logged) = (Usage::now(), logged_bytes(&service).await);
    let (plans, one, all) = tokio::join!(
        meanwhile(1000, async || user.plan(order.clone()).await),
        meanwhile(50, async || service
            .get(&format!("/drift?workspace={}", names[rand::random_range(..WORKSPACES)]))
            .await
            .ok()),
        meanwhile(250, async || service.get("/drift").await.ok()),
    );

    let seconds = sqlx::query_scalar("SELECT seconds FROM ended_checks");
    let seconds: Vec<f64> = seconds.fetch_all(&mut service.database.connect().await).await.expect("the checks");
    report("processor time of all that, for each check", usage.since_for_each(seconds.len()));
    let logged = (logged_bytes(&service).await - logged) / seconds.len() as i64;
    report("write-ahead log of all that, for each check", format!("{logged} bytes"));
    let due = WORKSPACES as u64 * WATCHED_FOR.as_secs() / INTERVAL.as_secs();
    assert_eq!(service.database.count("ended_checks WHERE status <> 'clean'").await, 0);
    report(
        "checks that ended",
        format!("{} in {} s, where about {due} were due", seconds.len(), WATCHED_FOR.as_secs()),
    );
    report(
        "a check, from queued to ended",
        Times::from(Vec::from_iter(seconds.into_iter().map(Duration::from_secs_f64))),
    );
    report("checks unfinished at the end", service.database.count("drift_checks WHERE finished_at IS NULL").await);
    report("a plan, meanwhile", plans);
    report("GET /drift?workspace=NAME", one);
    report("GET /drift", all);
    report("trueup: peak memory", peak_memory(&service));
}

async fn cost_of_a_check(service: &Service, name: &str) -> String {
    const CHECKS: usize = 200;
    let usage = Usage::now();
    for _ in 0..CHECKS {
        service.workspace(name).drift().await.with_status("clean");
    }
    usage.since_for_each(CHECKS)
}

/// Times `work` again and again, with a pause of so many milliseconds.
async fn meanwhile<T>(pause: u64, work: impl AsyncFn() -> T) -> Times {
    let (started, mut times) = (Instant::now(), Vec::new());
    while started.elapsed() < WATCHED_FOR {
        times.push(time(work()).await);
        sleep(Duration::from_millis(pause)).await;
    }
    times.into()
}
