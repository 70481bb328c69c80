use serde_json::json;

use crate::support::documents::data;
use crate::support::eventually;
use crate::support::service::{Service, each};

/// Makes every workspace that has a schedule due, and waits for the checks.
async fn next_slot(service: &Service) {
    service.database.run("UPDATE drift_schedules SET due_at = now() WHERE due_at IS NOT NULL").await;
    for rows in ["drift_schedules WHERE due_at <= now()", "drift_checks WHERE finished_at IS NULL"] {
        eventually("the slot's checks", async || (service.database.count(rows).await == 0).then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_slot_gives_one_check_however_many_workers_look() {
    let service = Service::start().await;
    let _workers = [service.add_worker().await, service.add_worker().await];
    for name in (0..12).map(|number| format!("w{number}")).chain(["off".to_owned()]) {
        service.workspace(&name).apply(data("a", "x")).await;
    }
    service.workspace("off").put("", json!({"drift_interval": "never"})).await.ok();
    assert_eq!(service.workspace("empty").put("", json!({})).await["drift_interval"], "1h");
    // A first slot falls anywhere in the first hour.
    service.database.run("UPDATE drift_schedules SET due_at = due_at + '1 hour'; DELETE FROM drift_checks").await;

    next_slot(&service).await;
    assert_eq!(each(&service.get("/drift/checks").await["items"], &["cause", "status"]), ["schedule clean"; 12]);
    assert_eq!(service.get("/drift").await["items"].as_array().unwrap().len(), 12);
    let next = "(SELECT DISTINCT due_at FROM drift_schedules WHERE due_at - now() BETWEEN '50 min' AND '66 min') slots";
    assert_eq!(service.database.count(next).await, 13);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn of_checks_that_find_the_same_the_first_and_the_latest_are_kept() {
    let service = Service::start().await;
    service.workspace("w").apply(data("a", "x")).await;
    let history = async || each(&service.get("/drift/checks?workspace=w").await["items"], &["id"]);
    next_slot(&service).await;
    let first = history().await.pop().unwrap();
    for _ in 0..3 {
        next_slot(&service).await;
    }
    let latest = each(&service.get("/drift").await["items"], &["id"]).remove(0);
    assert_eq!(history().await, [latest, first]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_interval_out_of_bounds_is_refused() {
    let service = Service::start().await;
    for wrong in ["5", "0s", "9s", "31d", "often"] {
        service.workspace("w").put("", json!({"drift_interval": wrong})).await.refused(400, "invalid_body");
    }
}
