//! Reads an instance from its listing, its root volume and its user data.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;

use super::groups::{AFFINITY_GROUPS, Groups, KEY_PAIRS, SECURITY_GROUPS};
use super::user_data;
use crate::backends::cloudstack::attributes::{text, texts};
use crate::backends::cloudstack::client::{Client, Command, Id, Kind, Record, concurrently, decode};
use crate::backends::cloudstack::object::{ObjectBuilder, PendingStart};
use crate::backends::cloudstack::tags::{self, Tag};
use crate::backends::toolkit::Found;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{ResourceSchema, Type, Value};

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
    /// The names of its key pairs, joined by commas. Before CloudStack 4.17 there is `keypair` instead.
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
    /// The size in bytes.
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
    /// The NIC that the instance was deployed with. One that was added later may be listed before it.
    pub fn nic(&self, known: &Value) -> Option<&Nic> {
        let planned = self.nic.iter().find(|nic| text(known, "network_id") == Some(&nic.networkid.0));
        planned.or_else(|| self.nic.iter().find(|nic| nic.isdefault)).or(self.nic.first())
    }
}

/// What the list of instances has shown for one that is wanted.
pub struct Listing<'a> {
    pub record: Result<Option<Arc<Record<Instance>>>, BackendError>,
    /// The instance as it was planned or stored, or null for an import.
    pub known: &'a Value,
    pub pending_start: Option<PendingStart>,
}

/// Adds what the list lacks to each instance that was found.
pub async fn read_details(client: &Client, schema: &ResourceSchema, listings: Vec<Listing<'_>>) -> Vec<Found> {
    let client = &client.with_throttle_wait();
    let records: Vec<_> = listings.iter().filter_map(|it| it.record.as_ref().ok()?.as_deref()).collect();
    let sizes = &root_disk_sizes(client, &records).await;
    let reads = listings.iter().map(|Listing { record, known, pending_start }| async move {
        let Some(record) = record.clone()? else { return Ok(None) };
        let id = &record.identity.id;
        let bytes = sizes.as_ref().map_err(Clone::clone)?.get(&id.0);
        let object = decode_record(&record, known).text("user_data", read_user_data(client, id, known).await?);
        let object = match bytes {
            Some(bytes) => object.set("root_disk_size", bytes >> 30),
            None => object.keep_known("root_disk_size", Value::NULL),
        };
        Ok(Some(with_pending_start(object, *pending_start, record.fields.state).build(schema)))
    });
    concurrently(reads.collect()).await
}

async fn root_disk_sizes(client: &Client, records: &[&Record<Instance>]) -> Result<HashMap<String, i64>, BackendError> {
    let mut by_project: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Record { identity, .. } in records {
        by_project.entry(&identity.projectid).or_default().push(&identity.id);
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
        // The API keys have just listed the instance, so they are valid, and the role only lacks this command.
        Err(error) if error.class == ErrorClass::Denied => Ok(known.map(Into::into)),
        Err(error) => Err(error),
    }
}

fn decode_record(Record { identity, fields }: &Record<Instance>, known: &Value) -> ObjectBuilder {
    let mut object = ObjectBuilder::of(identity, known)
        .text("display_name", fields.displayname.as_ref().or(Some(&identity.name)))
        .text("group", fields.group.as_ref())
        .name_or_id("service_offering", fields.serviceofferingid.as_ref(), &fields.serviceofferingname)
        .name_or_id("template", fields.templateid.as_ref(), &fields.templatename)
        .name_or_id("zone", fields.zoneid.as_ref(), &fields.zonename)
        .keep_known("expunge", false)
        .set("tags", tags::value(&fields.tags));
    object = match fields.nic(known) {
        Some(nic) => object.set("network_id", nic.networkid.0.as_str()).text("ip_address", nic.ipaddress.as_ref()),
        None => object.keep_known("network_id", Value::NULL).keep_known("ip_address", Value::NULL),
    };
    // A failed deployment gets no `start_vm`. That differs from any document, so the plan replaces the instance.
    if fields.state != State::Error {
        object = object.keep_known("start_vm", true).just_imported(known.get("start_vm").is_null());
    }
    // An instance that is given no security group is put in the default one.
    let is_unasked = SECURITY_GROUPS.listed(known).is_none()
        && (!known.is_null() || fields.securitygroup.iter().all(|it| it.name == "default"));
    object = with_groups(object, SECURITY_GROUPS, &fields.securitygroup, known, is_unasked);
    if is_managed(known, &AFFINITY_GROUPS.spellings()) {
        object = with_groups(object, AFFINITY_GROUPS, &fields.affinitygroup, known, false);
    }
    if is_managed(known, &KEY_PAIRS) {
        object = with_key_pairs(object, fields.keypairs.as_ref().or(fields.keypair.as_ref()), known);
    }
    object
}

/// Whether one of the settings that are left alone until set is managed. An import shows all of them, until the
/// document has said which it sets.
fn is_managed(known: &Value, spellings: &[&str]) -> bool {
    known.is_null() || spellings.iter().any(|name| text(known, name).is_some() || !texts(known, name).is_empty())
}

/// While the instance is stopped, shows a `start_vm` that differs from the document's, so that the next apply starts
/// it.
fn with_pending_start(object: ObjectBuilder, start: Option<PendingStart>, state: State) -> ObjectBuilder {
    match (start, state) {
        (None, _) | (_, State::Error) => object,
        (Some(PendingStart { start_vm }), State::Stopped) => object
            .set("start_vm", if start_vm { false.into() } else { Value::NULL })
            .just_imported(false)
            .with_pending_start(start),
        (Some(PendingStart { start_vm }), _) => object.set("start_vm", start_vm).just_imported(false),
    }
}

fn with_groups(
    object: ObjectBuilder,
    groups: Groups,
    members: &[Membership],
    known: &Value,
    is_unasked: bool,
) -> ObjectBuilder {
    let set = |text: fn(&Membership) -> &str| Value::set(Type::String, members.iter().map(|it| text(it).into()));
    let by_id = vec![(groups.ids, set(|it| &it.id.0)), (groups.names, Value::NULL)];
    let by_name = vec![(groups.ids, Value::NULL), (groups.names, set(|it| &it.name))];
    let object = object.with_spellings([by_id, by_name], !texts(known, groups.names).is_empty());
    if is_unasked { object.set(groups.ids, Value::NULL) } else { object }
}

fn with_key_pairs(object: ObjectBuilder, joined: Option<&String>, known: &Value) -> ObjectBuilder {
    let names: Vec<Value> =
        joined.iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty()).map(Value::from).collect();
    let list = Value::list(Type::String, names.clone());
    match &names[..] {
        [only] => {
            let single = vec![("keypair", only.clone()), ("keypairs", Value::NULL)];
            object.with_spellings(
                [single, vec![("keypair", Value::NULL), ("keypairs", list)]],
                !texts(known, "keypairs").is_empty(),
            )
        }
        _ => object.set("keypairs", list),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::backends::cloudstack::instance::Instances;
    use crate::backends::toolkit::ResourceType;

    fn decoded(listed: Json, known: Json) -> Json {
        let (identity, fields) =
            (Deserialize::deserialize(&listed).unwrap(), Deserialize::deserialize(&listed).unwrap());
        let object = decode_record(&Record { identity, fields }, &Value::from_json(&known).unwrap());
        object.build(&Instances.schema()).attributes.to_json()
    }

    #[test]
    fn the_first_nic_need_not_be_the_instances_own() {
        let nics = json!([{"networkid": "added", "isdefault": false}, {"networkid": "own", "isdefault": true}]);
        assert_eq!(decoded(json!({"id": "a", "nic": nics}), Json::Null)["network_id"], "own");
    }

    #[test]
    fn an_old_server_has_numbers_for_ids_and_one_key_pair() {
        let listed = json!({"id": 12, "zoneid": 1, "zonename": "west", "nic": [{"networkid": 34}], "keypair": "ops"});
        let object = decoded(listed, json!({"zone": "1", "keypair": "earlier"}));
        assert_eq!(
            [&object["id"], &object["zone"], &object["network_id"], &object["keypair"]],
            ["12", "1", "34", "ops"]
        );
    }

    #[test]
    fn what_the_server_leaves_out_is_no_reason_to_replace_an_instance() {
        let known = json!({"template": "debian", "network_id": "lan", "ip_address": "10.0.0.7"});
        let object = decoded(json!({"id": "a", "state": "Migrating", "nic": []}), known);
        assert_eq!([&object["template"], &object["network_id"], &object["ip_address"]], ["debian", "lan", "10.0.0.7"]);
    }
}
