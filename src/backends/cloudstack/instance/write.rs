//! Deploys and changes an instance. Most changes need it stopped, and a start is then pending until it runs again.

use super::groups::{AFFINITY_GROUPS, SECURITY_GROUPS, key_pairs};
use super::read::{Instance, State};
use super::user_data;
use crate::backends::cloudstack::attributes::{required, text};
use crate::backends::cloudstack::change::Change;
use crate::backends::cloudstack::client::{Client, Command, JobOutcome, Kind, Locator, decode};
use crate::backends::cloudstack::object::PendingStart;
use crate::backends::cloudstack::tags;
use crate::backends::cloudstack::writer::Writer;
use crate::backends::toolkit::is_retryable;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Value;

const TAGGED_AS: &str = "UserVm";

pub async fn deploy(writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
    let client = &writer.client;
    let zone = client.zone(required(planned, "zone")?).await?.id;
    let command = Command::new("deployVirtualMachine")
        .with("serviceofferingid", client.service_offering(required(planned, "service_offering")?, &zone).await?.id)
        .with("templateid", client.template(required(planned, "template")?, &zone, text(planned, "project")).await?.id)
        .with("zoneid", zone)
        .maybe("name", text(planned, "name"))
        .maybe("displayname", text(planned, "display_name"))
        .maybe("group", text(planned, "group"))
        .maybe("networkids", text(planned, "network_id"))
        .maybe("ipaddress", text(planned, "ip_address"))
        .maybe("userdata", text(planned, "user_data").map(user_data::encoded))
        .maybe("rootdisksize", planned.get("root_disk_size").as_number())
        .maybe("startvm", planned.get("start_vm").as_bool());
    let lists = [SECURITY_GROUPS.listed(planned), AFFINITY_GROUPS.listed(planned), key_pairs(planned)];
    let command = lists.into_iter().flatten().fold(command, |command, (name, list)| command.with(name, list));
    writer.create_object(command, Instance::ITEM).await?;
    tags::write(writer, TAGGED_AS, &Value::NULL, planned).await
}

pub async fn update(writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
    let instance = writer.client.get::<Instance>(&change.locator).await?;
    let instance = instance.ok_or_else(|| BackendError::new(ErrorClass::Absent, "the instance has been destroyed"))?;
    if instance.fields.state == State::Error {
        writer.mark_effect();
        return Err(BackendError::rejected("its deployment failed, and it is in the state Error"));
    }
    let about = |name| Command::new(name).with("id", &change.locator.id);
    let labels = about("updateVirtualMachine")
        .maybe("displayname", change.new_text("display_name"))
        .maybe("group", change.new_text("group"));
    let offline_commands = offline_commands(writer, change, &instance.fields).await?;

    if labels != about("updateVirtualMachine") {
        writer.run(labels).await?;
    }
    let is_stopped = instance.fields.state == State::Stopped;
    let must_stop = !offline_commands.is_empty() && !is_stopped;
    let must_start = must_stop || (is_stopped && writer.pending_start.is_some());
    let start_vm = change.planned.get("start_vm").as_bool().unwrap_or(true);
    writer.pending_start = must_start.then_some(PendingStart { start_vm });
    if must_start {
        writer.progress.stopped = Some(change.locator.to_string());
        writer.record().await;
    }
    if must_stop {
        writer.run(about("stopVirtualMachine")).await?;
    }
    let outcome = run_in_turn(writer, offline_commands).await;
    // After a temporary error, recovery starts the instance, once the jobs in the journal have ended.
    if must_start && !outcome.as_ref().is_err_and(is_retryable) {
        if let Err(error) = writer.run(about("startVirtualMachine")).await {
            let refusal = outcome.err().map(|refusal| format!("{refusal}; ")).unwrap_or_default();
            return Err(BackendError { message: format!("{refusal}the instance is still stopped: {error}"), ..error });
        }
        (writer.progress.stopped, writer.pending_start) = (None, None);
        writer.record().await;
    }
    outcome?;
    tags::write(writer, TAGGED_AS, change.live, change.planned).await
}

async fn run_in_turn(writer: &mut Writer<'_>, commands: Vec<Command>) -> Result<(), BackendError> {
    for command in commands {
        writer.run(command).await?;
    }
    Ok(())
}

/// The commands of an update that the server accepts only while the instance is stopped.
async fn offline_commands(
    writer: &Writer<'_>,
    change: &Change<'_>,
    instance: &Instance,
) -> Result<Vec<Command>, BackendError> {
    let about = |name| Command::new(name).with("id", &change.locator.id);
    let update = about("updateVirtualMachine")
        .maybe("name", change.new_text("name"))
        .maybe("userdata", change.new_text("user_data").map(user_data::encoded));
    let mut commands = Vec::from_iter((update != about("updateVirtualMachine")).then_some(update));
    if let Some(offering) = change.new_text("service_offering") {
        let no_zone =
            || BackendError::rejected(format!("{}: the instance in the answer has no zoneid", Instance::LIST));
        let offering = writer.client.service_offering(offering, instance.zoneid.as_ref().ok_or_else(no_zone)?).await?;
        commands.push(about("changeServiceForVirtualMachine").with("serviceofferingid", offering.id));
    }
    if change.alters(AFFINITY_GROUPS.ids) || change.alters(AFFINITY_GROUPS.names) {
        let (name, list) = AFFINITY_GROUPS.listed(change.planned).unwrap_or(("affinitygroupids".into(), String::new()));
        commands.push(about("updateVMAffinityGroup").with(name, list));
    }
    if let Some((name, list)) = key_pairs(change.planned)
        && (change.alters("keypair") || change.alters("keypairs"))
    {
        commands.push(writer.in_project(about("resetSSHKeyForVirtualMachine").with(name, list)).await?);
    }
    Ok(commands)
}

/// Starts an instance that an interrupted change has left stopped.
pub async fn start_again(client: &Client, locator: &Locator) -> Result<(), BackendError> {
    if client.get::<Instance>(locator).await?.is_none_or(|instance| instance.fields.state != State::Stopped) {
        return Ok(());
    }
    let command = Command::new("startVirtualMachine").with("id", &locator.id);
    match client.await_job(&decode(&command, &client.call(&command).await?["jobid"])?).await? {
        JobOutcome::Failed(reason) => {
            Err(BackendError::rejected(format!("the instance cannot be started again: {reason}")))
        }
        JobOutcome::Succeeded | JobOutcome::Forgotten => Ok(()),
    }
}
