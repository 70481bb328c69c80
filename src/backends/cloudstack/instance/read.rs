//! An instance, from its listing, its root volume and its user data.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;

use super::{AFFINITY_GROUPS, Groups, KEY_PAIRS, SECURITY_GROUPS, user_data};
use crate::backends::cloudstack::client::{Client, Command, Id, Kind, Record, concurrently, decode};
use crate::backends::cloudstack::resource::{Sighting, text, texts};
use crate::backends::cloudstack::tags::{self, Tag};
use crate::backends::cloudstack::view::{OwedStart, View};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Type, Value};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    pub state: State,
    displayname: Option<String>,
    group: Option<String>,
    serviceofferingid: Option<Id>,
    serviceofferingname: Option<String>,
    templateid: Option<Id>,
    templatename: Option<String>,
    pub zoneid: Option<Id>,
    zonename: Option<String>,
    nic: Vec<Nic>,
    securitygroup: Vec<Membership>,
    affinitygroup: Vec<Membership>,
    /// Joined by commas. Before CloudStack 4.17 there is `keypair` instead.
    keypairs: Option<String>,
    keypair: Option<String>,
    tags: Vec<Tag>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum State {
    Stopped,
    /// Its deployment failed.
    Error,
    Destroyed,
    Expunging,
    #[default]
    #[serde(other)]
    Active,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Nic {
    pub networkid: Id,
    ipaddress: Option<String>,
    isdefault: bool,
}

#[derive(Deserialize)]
struct Membership {
    id: Id,
    name: String,
}

#[derive(Deserialize)]
struct Volume {
    virtualmachineid: Option<Id>,
    /// In bytes.
    size: Option<i64>,
}

impl Kind for Instance {
    const LIST: &'static str = "listVirtualMachines";
    const ITEM: &'static str = "virtualmachine";

    fn is_gone(&self) -> bool {
        matches!(self.state, State::Destroyed | State::Expunging)
    }
}

impl Instance {
    /// The one it was deployed with. A NIC that was added later may be listed before it.
    pub fn nic(&self, known: &Value) -> Option<&Nic> {
        let planned = self.nic.iter().find(|nic| text(known, "network_id") == Some(&nic.networkid.0));
        planned.or_else(|| self.nic.iter().find(|nic| nic.isdefault)).or(self.nic.first())
    }
}

pub type Found = Result<Option<Arc<Record<Instance>>>, BackendError>;

/// Adds what the listing lacks to each instance that was found.
pub async fn complete(client: &Client, found: Vec<(Found, &Value)>) -> Vec<Sighting> {
    let client = &client.patient();
    let records: Vec<_> = found.iter().filter_map(|(found, _)| found.as_ref().ok()?.as_deref()).collect();
    let sizes = &root_disk_sizes(client, &records).await;
    let reads = found.iter().map(|(found, known)| async move {
        let Some(record) = found.clone()? else { return Ok(None) };
        let size = sizes.as_ref().map_err(Clone::clone)?.get(&record.head.id.0).map(|bytes| Value::from(bytes >> 30));
        let view = view(&record, known).text("user_data", read_user_data(client, &record.head.id, known).await?);
        Ok(Some(match size {
            Some(gibibytes) => view.set("root_disk_size", gibibytes),
            None => view.kept("root_disk_size", Value::NULL),
        }))
    });
    concurrently(reads.collect()).await
}

async fn root_disk_sizes(client: &Client, records: &[&Record<Instance>]) -> Result<HashMap<String, i64>, BackendError> {
    let mut by_project: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Record { head, .. } in records {
        by_project.entry(&head.projectid).or_default().push(&head.id);
    }
    let mut sizes = HashMap::new();
    for (project, instances) in by_project {
        let command = Command::new("listVolumes").with("type", "ROOT").with("listall", true);
        let only = if let [only] = instances[..] { Some(only) } else { None };
        let command = command.maybe("projectid", project.as_ref()).maybe("virtualmachineid", only);
        let volumes = client.list::<Volume>(&command, "volume").await?;
        sizes.extend(volumes.into_iter().filter_map(|volume| Some((volume.virtualmachineid?.0, volume.size?))));
    }
    Ok(sizes)
}

async fn read_user_data(client: &Client, id: &Id, known: &Value) -> Result<Option<String>, BackendError> {
    if !is_managed(known, &["user_data"]) {
        return Ok(None);
    }
    let (command, known) =
        (Command::new("getVirtualMachineUserData").with("virtualmachineid", id), text(known, "user_data"));
    match client.call(&command).await {
        Ok(answer) => {
            let held: Option<String> = decode(&command, &answer["virtualmachineuserdata"]["userdata"])?;
            Ok(held.map(|held| user_data::shown(&held, known)))
        }
        // The keys have just listed the instance, so it is the role that lacks this one command.
        Err(error) if error.class == ErrorClass::Denied => Ok(known.map(Into::into)),
        Err(error) => Err(error),
    }
}

fn view(Record { head, fields }: &Record<Instance>, known: &Value) -> View {
    let mut view = View::of(head, known)
        .text("display_name", fields.displayname.as_ref().or(Some(&head.name)))
        .text("group", fields.group.as_ref())
        .named("service_offering", fields.serviceofferingid.as_ref(), &fields.serviceofferingname)
        .named("template", fields.templateid.as_ref(), &fields.templatename)
        .named("zone", fields.zoneid.as_ref(), &fields.zonename)
        .kept("expunge", false)
        .set("tags", tags::value(&fields.tags));
    view = match fields.nic(known) {
        Some(nic) => view.set("network_id", nic.networkid.0.as_str()).text("ip_address", nic.ipaddress.as_ref()),
        None => view.kept("network_id", Value::NULL).kept("ip_address", Value::NULL),
    };
    // One that failed was not started, nor left stopped, and the difference has it replaced.
    if fields.state != State::Error {
        view = view.kept("start_vm", true).just_imported(known.get("start_vm").is_null());
    }
    // An instance that is given no security group is put in the default one.
    let is_unasked = SECURITY_GROUPS.listed(known).is_none()
        && (!known.is_null() || fields.securitygroup.iter().all(|it| it.name == "default"));
    view = with_groups(view, SECURITY_GROUPS, &fields.securitygroup, known, is_unasked);
    if is_managed(known, &AFFINITY_GROUPS.spellings()) {
        view = with_groups(view, AFFINITY_GROUPS, &fields.affinitygroup, known, false);
    }
    if is_managed(known, &KEY_PAIRS) {
        view = with_key_pairs(view, fields.keypairs.as_ref().or(fields.keypair.as_ref()), known);
    }
    view
}

/// Of one of [`super::LEFT_ALONE_UNTIL_SET`]. An import shows everything, until a document has claimed its part.
fn is_managed(known: &Value, spellings: &[&str]) -> bool {
    known.is_null() || spellings.iter().any(|name| text(known, name).is_some() || !texts(known, name).is_empty())
}

/// While the instance is down, `start_vm` departs from the document, so that the next apply starts it.
pub fn with_owed_start(view: View, start: Option<OwedStart>, state: Option<State>) -> View {
    match (start, state) {
        (None, _) | (_, Some(State::Error)) => view,
        (Some(OwedStart { start_vm }), Some(State::Stopped)) => {
            view.set("start_vm", if start_vm { false.into() } else { Value::NULL }).just_imported(false).owing(start)
        }
        (Some(OwedStart { start_vm }), _) => view.set("start_vm", start_vm).just_imported(false),
    }
}

fn with_groups(view: View, groups: Groups, members: &[Membership], known: &Value, is_unasked: bool) -> View {
    let set = |text: fn(&Membership) -> &str| Value::set(Type::String, members.iter().map(|it| text(it).into()));
    let by_id = vec![(groups.ids, set(|it| &it.id.0)), (groups.names, Value::NULL)];
    let by_name = vec![(groups.ids, Value::NULL), (groups.names, set(|it| &it.name))];
    let view = view.either([by_id, by_name], !texts(known, groups.names).is_empty());
    if is_unasked { view.set(groups.ids, Value::NULL) } else { view }
}

fn with_key_pairs(view: View, joined: Option<&String>, known: &Value) -> View {
    let names: Vec<Value> =
        joined.iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty()).map(Value::from).collect();
    let list = Value::list(Type::String, names.clone());
    match &names[..] {
        [only] => {
            let single = vec![("keypair", only.clone()), ("keypairs", Value::NULL)];
            view.either(
                [single, vec![("keypair", Value::NULL), ("keypairs", list)]],
                !texts(known, "keypairs").is_empty(),
            )
        }
        _ => view.set("keypairs", list),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::backends::cloudstack::instance::Instances;
    use crate::backends::cloudstack::resource::ResourceType;

    fn viewed(listed: Json, known: Json) -> Json {
        let (head, fields) = (Deserialize::deserialize(&listed).unwrap(), Deserialize::deserialize(&listed).unwrap());
        let view = view(&Record { head, fields }, &Value::from_json(&known).unwrap());
        view.into_object(&Instances.schema()).attributes.to_json()
    }

    #[test]
    fn the_first_nic_need_not_be_the_instances_own() {
        let nics = json!([{"networkid": "added", "isdefault": false}, {"networkid": "own", "isdefault": true}]);
        assert_eq!(viewed(json!({"id": "a", "nic": nics}), Json::Null)["network_id"], "own");
    }

    #[test]
    fn an_old_server_has_numbers_for_ids_and_one_key_pair() {
        let listed = json!({"id": 12, "zoneid": 1, "zonename": "west", "nic": [{"networkid": 34}], "keypair": "ops"});
        let view = viewed(listed, json!({"zone": "1", "keypair": "earlier"}));
        assert_eq!([&view["id"], &view["zone"], &view["network_id"], &view["keypair"]], ["12", "1", "34", "ops"]);
    }

    #[test]
    fn what_the_server_leaves_out_is_no_reason_to_replace_an_instance() {
        let known = json!({"template": "debian", "network_id": "lan", "ip_address": "10.0.0.7"});
        let view = viewed(json!({"id": "a", "state": "Migrating", "nic": []}), known);
        assert_eq!([&view["template"], &view["network_id"], &view["ip_address"]], ["debian", "lan", "10.0.0.7"]);
    }
}
