//! The Python client `cs` drives the simulator, so that it and trueup cannot just share a mistake.

use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::simulator::{API_KEY, CloudStack, SECRET_KEY};
use crate::support::provided;

struct Cs {
    program: String,
    cloud: CloudStack,
}

impl Cs {
    /// The answer, once any job has ended, or else all that the client said.
    async fn try_run(&self, secret: &str, expiration: &str, arguments: &[&str]) -> Result<Json, String> {
        let mut command = Command::new(&self.program);
        command.env_clear().args(arguments).arg("--quiet").envs([
            ("CLOUDSTACK_ENDPOINT", &*self.cloud.api_url()),
            ("CLOUDSTACK_KEY", API_KEY),
            ("CLOUDSTACK_SECRET", secret),
            ("CLOUDSTACK_EXPIRATION", expiration),
            ("CLOUDSTACK_POLL_INTERVAL", "0.05"),
        ]);
        let output = command.output().await.expect("cs runs");
        let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned();
        serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success()).ok_or(said)
    }

    async fn run(&self, arguments: &[&str]) -> Json {
        self.try_run(SECRET_KEY, "600", arguments).await.unwrap_or_else(|said| panic!("{arguments:?}: {said}"))
    }

    async fn refused(&self, arguments: &[&str]) -> String {
        self.try_run(SECRET_KEY, "600", arguments).await.expect_err("a refusal")
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (cs)"]
async fn cs_manages_a_group_and_meets_the_servers_refusals() {
    let program = provided("TRUEUP_TEST_CS");
    let cs = Cs { program, cloud: CloudStack::new().await };
    let create = ["--post", "createSecurityGroup", "name=Web *A/b"];
    let id = cs.run(&create).await["securitygroup"]["id"].as_str().unwrap().to_owned();
    let (by_id, of_group) = (format!("id={id}"), format!("securitygroupid={id}"));
    let peer = ["usersecuritygrouplist[0].account=ops", "usersecuritygrouplist[0].group=Web *A/b"];
    let made = cs.run(&["--post", "authorizeSecurityGroupIngress", &of_group, "protocol=ALL", peer[0], peer[1]]).await;
    let rule = &made["securitygroup"]["ingressrule"][0];
    assert_eq!([&rule["protocol"], &rule["securitygroupname"]], ["all", "Web *A/b"], "{made}");
    assert_eq!(cs.run(&["listSecurityGroups", &by_id]).await["securitygroup"][0]["ingressrule"], json!([rule]));

    let delete = ["--post", "deleteSecurityGroup", &by_id];
    assert!(cs.refused(&create).await.contains("already exists"));
    assert!(cs.refused(&delete).await.contains("security rules that allow this group"));
    assert!(cs.refused(&["listSecurityGroups", "page=1", "pagesize=501"]).await.contains("Page size can't exceed"));
    for (secret, expiration) in [("another secret", "600"), (SECRET_KEY, "0"), (SECRET_KEY, "-1")] {
        assert!(cs.try_run(secret, expiration, &["listZones"]).await.unwrap_err().contains("unable to verify"));
    }

    cs.run(&["--post", "revokeSecurityGroupIngress", &format!("id={}", rule["ruleid"].as_str().unwrap())]).await;
    assert_eq!(cs.run(&delete).await["success"], "true");
    assert!(cs.refused(&["listSecurityGroups", &by_id]).await.contains("entity does not exist"));
}
