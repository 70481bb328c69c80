//! `cloudstack_instance`

mod groups;
mod read;
mod user_data;
mod write;

use std::collections::BTreeSet;

use async_trait::async_trait;

use groups::{AFFINITY_GROUPS, Groups, KEY_PAIRS, LEFT_ALONE_UNTIL_SET, SECURITY_GROUPS, key_pairs};
use read::{Instance, Listing};

use super::attributes::{text, texts, unmanaged_when_omitted};
use super::change::Change;
use super::client::{Client, Command, Locator};
use super::draft::Draft;
use super::keys::{self, INSTANCE, KEY_PAIR, NETWORK};
use super::lookup;
use super::object::{PrivateData, from_state_file};
use super::tags;
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute, invalid, without_arguments};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{
    Attribute, BlockSchema, Code, Diagnostic, Object, Reference, ReferenceKind, ResourceSchema, Type, UniqueKey, Value,
};

const UNSUPPORTED: [(&str, &str); 5] = [
    ("disk_offering override_disk_offering", "trueup gives an instance only its template's root disk."),
    ("host_id cluster_id pod_id", "trueup leaves placement to the cloud and to affinity groups."),
    ("uefi boot_mode details properties nicnetworklist", "trueup deploys with the template's own settings."),
    ("userdata_id userdata_details", "Give the data itself, in user_data."),
    ("delete_protection", "Use prevent_destroy."),
];

pub struct Instances;

fn block() -> BlockSchema {
    let chosen = |name| unmanaged_when_omitted(name, Type::String);
    let named = |name| Attribute::required(name, Type::String).described("By name or UUID.");
    let set = |name| Attribute::optional(name, Type::set(Type::String));
    let block = BlockSchema::new([
        id_attribute(),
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
    UNSUPPORTED.into_iter().fold(block, |block, (names, advice)| without_arguments(block, names, advice))
}

fn own_keys(instance: &Value) -> Vec<UniqueKey> {
    let host_name = UniqueKey::of("Host name", [instance.get("network_id"), instance.get("name")]);
    host_name.into_iter().chain(INSTANCE.keys(instance, "id")).collect()
}

/// Affinity groups block too: the server would delete one that is in use, but the instance would then not be in its
/// replacement.
fn references(instance: &Value) -> Vec<Reference> {
    let mut found = keys::references(instance, "network_id", ReferenceKind::Blocking, |id| Some(NETWORK.with_id(id)));
    for groups in [SECURITY_GROUPS, AFFINITY_GROUPS] {
        for attribute in groups.spellings() {
            found.extend(keys::references(instance, attribute, ReferenceKind::Blocking, |it| {
                groups.key(instance, attribute, it)
            }));
        }
    }
    for attribute in KEY_PAIRS {
        found.extend(keys::references(instance, attribute, ReferenceKind::Loose, |name| {
            KEY_PAIR.in_project_of(instance, name)
        }));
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
impl ResourceType<Client> for Instances {
    /// The type stays `keyless`, because a host name or an address may also be taken outside the instance's own
    /// network.
    fn schema(&self) -> ResourceSchema {
        ResourceSchema {
            keys: own_keys,
            references,
            detach,
            set_after_create: &["tags"],
            data_loss: Some("its root disk"),
            ..ResourceSchema::new("cloudstack_instance", block())
        }
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let records = client.by_id::<Instance>(&lookup::locators(objects)).await;
        let found = records.into_iter().zip(objects).map(|(record, object)| Listing {
            record,
            known: &object.attributes,
            pending_start: PrivateData::of(object).pending_start,
        });
        read::read_details(client, schema, found.collect()).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        let same_named = lookup::same_named::<Instance>(client, planned).await;
        let found = same_named.into_iter().zip(planned).map(|(same_named, &planned)| {
            let is_in_network =
                |it: &Instance| it.nic(planned).map(|nic| &*nic.networkid.0) == text(planned, "network_id");
            let record = same_named.map(|all| all.into_iter().find(|it| is_in_network(&it.fields)));
            Listing { record, known: planned, pending_start: None }
        });
        read::read_details(client, schema, found.collect()).await
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        lookup::read_one(self, client, schema, id.trim(), &Value::NULL).await
    }

    fn select_managed(&self, schema: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        let arguments = schema.block.without_blanks(arguments);
        let omitted = LEFT_ALONE_UNTIL_SET.iter().filter(|names| names.iter().all(|it| arguments.get(it).is_null()));
        // Without `start_vm`, the second read knows that this is an import.
        let unmanaged = omitted.copied().flatten().chain(&["start_vm"]);
        Some(unmanaged.fold(imported.clone(), |narrowed, name| narrowed.with(name, Value::NULL)))
    }

    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        INSTANCE.list::<Instance>(client, scopes, |_| false).await
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut draft = Draft::new(client, request).await?;
        check_lists(&draft.attributes)?;
        let (offering, template) = (draft.new_text("service_offering"), draft.new_text("template"));
        if let Some(zone) = text(&draft.attributes, "zone")
            && (offering.is_some() || template.is_some())
        {
            let zone = client.zone(zone).await?.id;
            if let Some(offering) = offering {
                client.service_offering(offering, &zone).await?;
            }
            if let Some(template) = template
                && !draft.attributes.get("project").is_unknown()
            {
                client.template(template, &zone, text(&draft.attributes, "project")).await?;
            }
        }
        let Some(live) = draft.live else {
            if draft.is_omitted("display_name") {
                draft.set("display_name", draft.attributes.get("name").clone());
            }
            return Ok(draft.into_proposal());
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
        if draft.has_pending_start {
            let detail = "It was stopped for a change, and could not be started again.";
            draft.warnings.push(Diagnostic::warning(Code::NotConverged, "The instance is stopped", detail));
        } else {
            draft.replace_if_changed_since_create(&["start_vm"]);
        }
        Ok(draft.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_create(client, write);
        let sent = write::deploy(&mut writer, write.planned).await;
        writer.finish(self, sent).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_update(client, live, write);
        let sent = write::update(&mut writer, &Change::new(live, write)).await;
        writer.finish(self, sent).await
    }

    async fn delete(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        live: &Object,
        jobs: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let mut writer = Writer::for_delete(client, schema, live, jobs);
        let expunge = live.attributes.get("expunge").as_bool().filter(|&expunge| expunge);
        let command =
            Command::new("destroyVirtualMachine").with("id", Locator::parse(&live.id).id).maybe("expunge", expunge);
        let sent = writer.run(command).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        let progress = Progress::await_jobs(client, job).await?;
        if let Some(stopped) = &progress.stopped {
            write::start_again(client, &Locator::parse(stopped)).await?;
        }
        progress.read_created(self, client, schema, sent).await
    }
}
