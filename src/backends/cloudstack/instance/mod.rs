//! `cloudstack_instance`

mod read;
mod user_data;
mod write;

use std::collections::BTreeSet;

use async_trait::async_trait;

use read::Instance;
pub use write::start_again;

use super::client::{Client, Command, Locator};
use super::keys::{self, AFFINITY_GROUP, INSTANCE, KEY_PAIR, NETWORK, Noun, SECURITY_GROUP};
use super::resource::{
    self, Change, Draft, ResourceType, Sighting, Wanted, invalid, text, texts, unmanaged_when_omitted,
};
use super::tags;
use super::writer::Writer;
use crate::engine::{BackendError, Listed};
use crate::model::{Attribute, BlockSchema, Code, Diagnostic, Hold, Reference, ResourceSchema, Type, UniqueKey, Value};

const UNSUPPORTED: [(&str, &str); 5] = [
    ("disk_offering override_disk_offering", "trueup gives an instance only its template's root disk."),
    ("host_id cluster_id pod_id", "trueup leaves placement to the cloud and to affinity groups."),
    ("uefi boot_mode details properties nicnetworklist", "trueup deploys with the template's own settings."),
    ("userdata_id userdata_details", "Give the data itself, in user_data."),
    ("delete_protection", "Use prevent_destroy."),
];

pub struct Instances;

/// The two attributes that can list an instance's groups of one kind.
#[derive(Clone, Copy)]
struct Groups {
    noun: Noun,
    ids: &'static str,
    names: &'static str,
}

const SECURITY_GROUPS: Groups =
    Groups { noun: SECURITY_GROUP, ids: "security_group_ids", names: "security_group_names" };
const AFFINITY_GROUPS: Groups =
    Groups { noun: AFFINITY_GROUP, ids: "affinity_group_ids", names: "affinity_group_names" };

const KEY_PAIRS: [&str; 2] = ["keypair", "keypairs"];

/// What is managed only once a document sets it, as with the provider, each in all of its spellings.
/// To take any of it away would stop or replace the instance.
const LEFT_ALONE_UNTIL_SET: [&[&str]; 4] =
    [&SECURITY_GROUPS.spellings(), &AFFINITY_GROUPS.spellings(), &KEY_PAIRS, &["user_data"]];

impl Groups {
    const fn spellings(self) -> [&'static str; 2] {
        [self.ids, self.names]
    }

    /// The parameter that lists the groups, and its value.
    fn listed(self, attributes: &Value) -> Option<(String, String)> {
        [self.ids, self.names].into_iter().find_map(|attribute| joined(attributes, attribute))
    }

    fn key(self, attributes: &Value, attribute: &str, group: &str) -> Option<UniqueKey> {
        if attribute == self.ids { Some(self.noun.with_id(group)) } else { self.noun.beside(attributes, group) }
    }
}

fn joined(attributes: &Value, attribute: &str) -> Option<(String, String)> {
    let items = texts(attributes, attribute);
    (!items.is_empty()).then(|| (attribute.replace('_', ""), items.join(",")))
}

fn key_pairs(attributes: &Value) -> Option<(String, String)> {
    text(attributes, "keypair").map(|name| ("keypair".into(), name.into())).or_else(|| joined(attributes, "keypairs"))
}

fn block() -> BlockSchema {
    let chosen = |name| unmanaged_when_omitted(name, Type::String);
    let named = |name| Attribute::required(name, Type::String).described("By name or UUID.");
    let set = |name| Attribute::optional(name, Type::set(Type::String));
    let block = BlockSchema::new([
        resource::id(),
        chosen("name").described("The host name."),
        chosen("display_name"),
        chosen("group"),
        named("service_offering"),
        named("template").replaces(),
        named("zone").replaces(),
        chosen("project").replaces().described("By name or UUID."),
        chosen("network_id").replaces(),
        chosen("ip_address").replaces(),
        set(SECURITY_GROUPS.ids).replaces(),
        set(SECURITY_GROUPS.names).replaces(),
        set(AFFINITY_GROUPS.ids),
        set(AFFINITY_GROUPS.names),
        Attribute::optional("keypair", Type::String),
        Attribute::optional("keypairs", Type::list(Type::String))
            .normalised(|names, _| Value::set(Type::String, names.items().iter().cloned())),
        Attribute::optional("user_data", Type::String)
            .sensitive()
            .normalised(|data, _| data.as_str().map_or_else(|| data.clone(), |text| user_data::digest(text).into())),
        unmanaged_when_omitted("root_disk_size", Type::Number).replaces().described("In GiB."),
        Attribute::defaulted("start_vm", Type::Bool, |_| true.into()).described("Whether it is started when deployed."),
        Attribute::defaulted("expunge", Type::Bool, |_| false.into())
            .described("Whether its delete is beyond recovery."),
        tags::attribute(),
    ]);
    let unsupported = UNSUPPORTED.iter().flat_map(|(names, reason)| names.split(' ').map(move |name| (name, *reason)));
    unsupported.fold(block, |block, (name, reason)| block.without(name, reason))
}

fn own_keys(instance: &Value) -> Vec<UniqueKey> {
    let host_name = UniqueKey::of("Host name", [instance.get("network_id"), instance.get("name")]);
    host_name.into_iter().chain(INSTANCE.keys(instance, "id")).collect()
}

/// The server does delete an affinity group that is in use, but the instance would be left out of its successor.
fn references(instance: &Value) -> Vec<Reference> {
    let mut found = keys::references(instance, "network_id", Hold::Blocking, |id| Some(NETWORK.with_id(id)));
    for groups in [SECURITY_GROUPS, AFFINITY_GROUPS] {
        for attribute in groups.spellings() {
            found.extend(keys::references(instance, attribute, Hold::Blocking, |it| {
                groups.key(instance, attribute, it)
            }));
        }
    }
    for attribute in KEY_PAIRS {
        found.extend(keys::references(instance, attribute, Hold::Loose, |name| KEY_PAIR.beside(instance, name)));
    }
    found
}

fn detach(instance: &Value, target: &UniqueKey) -> Option<Value> {
    [AFFINITY_GROUPS.ids, AFFINITY_GROUPS.names].into_iter().find_map(|attribute| {
        let groups = instance.get(attribute);
        let key = |group: &Value| AFFINITY_GROUPS.key(instance, attribute, group.as_str()?);
        let rest =
            groups.with_items(groups.items().iter().filter(|group| key(group).as_ref() != Some(target)).cloned());
        (rest != *groups).then(|| instance.with(attribute, rest))
    })
}

fn check_lists(instance: &Value) -> Result<(), BackendError> {
    let pairs = [SECURITY_GROUPS, AFFINITY_GROUPS].map(Groups::spellings).into_iter().chain([KEY_PAIRS]);
    for [one, other] in pairs {
        let given = |attribute| Vec::from_iter(text(instance, attribute).into_iter().chain(texts(instance, attribute)));
        if !given(one).is_empty() && !given(other).is_empty() {
            return Err(invalid(other, format!("cannot be set together with {one}")));
        }
        if given(other).iter().any(|name| name.contains(',')) {
            return Err(invalid(other, "holds a name with a comma, which CloudStack would take for two names"));
        }
    }
    Ok(())
}

#[async_trait]
impl ResourceType for Instances {
    fn name(&self) -> &'static str {
        "cloudstack_instance"
    }

    /// A host name may be taken beyond its own network, and so may an address: it stays `keyless`.
    fn schema(&self) -> ResourceSchema {
        ResourceSchema {
            keys: own_keys,
            references,
            detach,
            set_after_create: &["tags"],
            data_loss: Some("its root disk"),
            ..ResourceSchema::new(self.name(), block())
        }
    }

    async fn read(&self, client: &Client, wanted: &[Wanted<'_>]) -> Vec<Sighting> {
        let found = client.by_id::<Instance>(&Vec::from_iter(wanted.iter().map(|it| &it.locator))).await;
        let states = Vec::from_iter(found.iter().map(|it| Some(it.as_ref().ok()?.as_ref()?.fields.state)));
        let sightings = read::complete(client, found.into_iter().zip(wanted.iter().map(|it| it.known)).collect()).await;
        let owed = wanted.iter().map(|it| it.owed_start).zip(states);
        let sightings = sightings.into_iter().zip(owed);
        sightings.map(|(it, (start, state))| Ok(it?.map(|view| read::with_owed_start(view, start, state)))).collect()
    }

    async fn find(&self, client: &Client, planned: &[&Value]) -> Vec<Sighting> {
        let namesakes = resource::namesakes::<Instance>(client, planned).await;
        let found = namesakes.into_iter().zip(planned).map(|(namesakes, &planned)| {
            let is_beside = |it: &Instance| it.nic(planned).map(|nic| &*nic.networkid.0) == text(planned, "network_id");
            (namesakes.map(|all| all.into_iter().find(|it| is_beside(&it.fields))), planned)
        });
        read::complete(client, found.collect()).await
    }

    fn claim(&self, imported: &Value, arguments: &Value) -> Option<Value> {
        let omitted = LEFT_ALONE_UNTIL_SET.iter().filter(|names| names.iter().all(|it| arguments.get(it).is_null()));
        // Without `start_vm`, the second read knows that this is an import.
        let unclaimed = omitted.copied().flatten().chain(&["start_vm"]);
        Some(unclaimed.fold(imported.clone(), |claimed, name| claimed.with(name, Value::NULL)))
    }

    async fn list(&self, client: &Client, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        INSTANCE.list::<Instance>(client, scopes, |_| false).await
    }

    async fn plan(&self, client: &Client, draft: &mut Draft<'_>) -> Result<(), BackendError> {
        check_lists(&draft.attributes)?;
        let (offering, template) = (draft.new_text("service_offering"), draft.new_text("template"));
        if let Some(zone) = text(&draft.attributes, "zone").filter(|_| offering.or(template).is_some()) {
            let zone = client.zone(zone).await?.id;
            if let Some(offering) = offering {
                client.service_offering(offering, &zone).await?;
            }
            if let Some(template) = template.filter(|_| !draft.attributes.get("project").is_unknown()) {
                client.template(template, &zone, text(&draft.attributes, "project")).await?;
            }
        }
        let Some(live) = draft.live else {
            if draft.is_omitted("display_name") {
                draft.set("display_name", draft.attributes.get("name").clone());
            }
            return Ok(());
        };
        if text(&draft.attributes, "user_data").map(user_data::encoded)
            == text(live, "user_data").map(user_data::encoded)
            && !draft.attributes.get("user_data").is_unknown()
        {
            draft.set("user_data", live.get("user_data").clone());
        }
        // The server can swap an instance's keys, but not take the last one away.
        let may_have_keys = KEY_PAIRS.iter().any(|it| draft.attributes.get(it).has_unknown());
        if key_pairs(live).is_some() && key_pairs(&draft.attributes).is_none() && !may_have_keys {
            draft.replace_for(if text(live, "keypair").is_some() { "keypair" } else { "keypairs" });
        }
        if draft.owes_start {
            let detail = "It was stopped for a change, and could not be started again.";
            draft.warnings.push(Diagnostic::warning(Code::NotConverged, "The instance is stopped", detail));
        } else {
            draft.replace_for_unseen(&["start_vm"]);
        }
        Ok(())
    }

    async fn create(&self, writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
        write::deploy(writer, planned).await
    }

    async fn update(&self, writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
        write::update(writer, change).await
    }

    async fn delete(&self, writer: &mut Writer<'_>, locator: &Locator, live: &Value) -> Result<(), BackendError> {
        let expunge = live.get("expunge").as_bool().filter(|&expunge| expunge);
        writer
            .run(Command::new("destroyVirtualMachine").with("id", &locator.id).maybe("expunge", expunge))
            .await
            .map(drop)
    }
}
