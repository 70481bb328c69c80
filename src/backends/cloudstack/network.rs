//! `cloudstack_network`

use std::collections::BTreeSet;

use async_trait::async_trait;
use ipnet::Ipv4Net;
use serde::Deserialize;

use super::attributes::{self, required, text, unmanaged_when_omitted};
use super::change::Change;
use super::client::{Client, Command, Id, Kind, Locator, Record};
use super::draft::Draft;
use super::keys::NETWORK;
use super::lookup;
use super::object::{ObjectBuilder, from_state_file};
use super::tags::{self, Tag};
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute, invalid, without_arguments};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Type, UniqueKey, Value};

const NO_ACL: &str = "none";

pub struct Networks;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Network {
    displaytext: Option<String>,
    networkofferingid: Option<Id>,
    networkofferingname: Option<String>,
    zoneid: Option<Id>,
    zonename: Option<String>,
    cidr: Option<String>,
    gateway: Option<String>,
    networkdomain: Option<String>,
    vpcid: Option<String>,
    aclid: Option<String>,
    /// `Domain` for a network that the cloud shares among accounts.
    acltype: String,
    tags: Vec<Tag>,
}

impl Kind for Network {
    const LIST: &'static str = "listNetworks";
    const ITEM: &'static str = "network";
}

fn decode_record(Record { identity, fields }: &Record<Network>, known: &Value) -> ObjectBuilder {
    ObjectBuilder::of(identity, known)
        .text("display_text", fields.displaytext.as_ref())
        .name_or_id("network_offering", fields.networkofferingid.as_ref(), &fields.networkofferingname)
        .name_or_id("zone", fields.zoneid.as_ref(), &fields.zonename)
        .text("cidr", fields.cidr.as_ref())
        .text("gateway", fields.gateway.as_ref())
        .text("network_domain", fields.networkdomain.as_ref())
        .text("vpc_id", fields.vpcid.as_ref())
        .set("acl_id", fields.aclid.as_deref().unwrap_or(NO_ACL))
        .set("tags", tags::value(&fields.tags))
}

fn block() -> BlockSchema {
    let chosen = |name| unmanaged_when_omitted(name, Type::String);
    let without_host_bits = |cidr: &Value, _: &Value| {
        let parsed = cidr.as_str().and_then(|text| text.parse::<Ipv4Net>().ok());
        parsed.map_or_else(|| cidr.clone(), |net| net.trunc().to_string().into())
    };
    let block = BlockSchema::new([
        id_attribute(),
        Attribute::required("name", Type::String),
        attributes::defaults_to_name("display_text"),
        Attribute::required("network_offering", Type::String).described("By name or UUID."),
        Attribute::required("zone", Type::String).replaces().described("By name or UUID."),
        chosen("project").replaces().described("By name or UUID."),
        chosen("cidr").replaces().normalised(without_host_bits),
        chosen("gateway").replaces(),
        chosen("startip").write_only(),
        chosen("endip").write_only(),
        Attribute::optional("vlan", Type::Number).write_only(),
        chosen("network_domain"),
        Attribute::optional("vpc_id", Type::String).replaces(),
        Attribute::defaulted("acl_id", Type::String, |_| NO_ACL.into()),
        tags::attribute(),
    ]);
    [
        ("ip6cidr ip6gateway startipv6 endipv6", "trueup does not give networks IPv6 ranges."),
        ("source_nat_ip source_nat_ip_address source_nat_ip_id", "trueup does not manage public addresses."),
        ("bypass_vlan_overlap_check", "trueup leaves the server's check of VLANs on."),
    ]
    .into_iter()
    .fold(block, |block, (names, advice)| without_arguments(block, names, advice))
    .computing("ip6gateway source_nat_ip_address source_nat_ip_id")
}

fn cidr(attributes: &Value) -> Result<Option<Ipv4Net>, BackendError> {
    let parsed = text(attributes, "cidr").map(str::parse).transpose();
    parsed.map_err(|_| invalid("cidr", "must be an IPv4 range, such as \"10.1.0.0/24\""))
}

/// Decides the addresses that a new network is given where the document leaves them out.
fn choose_addresses(draft: &mut Draft<'_>, needs_a_range: bool) -> Result<(), BackendError> {
    let Some(range) = cidr(&draft.attributes)? else {
        let stray = ["gateway", "startip", "endip"].into_iter().find(|it| text(&draft.attributes, it).is_some());
        return match stray {
            Some(attribute) if draft.is_omitted("cidr") => Err(invalid(attribute, "needs a cidr")),
            _ => Ok(()),
        };
    };
    let mut hosts = range.hosts();
    let gateway = hosts.next();
    let (start, end) = if needs_a_range { (hosts.next(), hosts.next_back()) } else { (None, None) };
    for (attribute, host) in [("gateway", gateway), ("startip", start), ("endip", end)] {
        if draft.is_omitted(attribute) {
            draft.set(attribute, host.map_or(Value::null(Type::String), |host| host.to_string().into()));
        }
    }
    Ok(())
}

#[async_trait]
impl ResourceType<Client> for Networks {
    /// The type stays `keyless`, because names need not be unique, and a replacement may need the same VLAN or range.
    fn schema(&self) -> ResourceSchema {
        ResourceSchema {
            keys: |network| NETWORK.keys(network, "id"),
            set_after_create: &["tags"],
            ..ResourceSchema::new("cloudstack_network", block())
        }
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        lookup::read_by_id(client, schema, objects, decode_record).await
    }

    async fn find(&self, _: &Client, _: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        vec![Ok(None); planned.len()]
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        lookup::read_one(self, client, schema, id.trim(), &Value::NULL).await
    }

    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        NETWORK.list::<Network>(client, scopes, |network| network.fields.acltype == "Domain").await
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut draft = Draft::new(client, request).await?;
        if let Some(zone) = draft.new_text("zone") {
            client.zone(zone).await?;
        }
        if let Some(offering) = draft.new_text("network_offering") {
            let offering = client.network_offering(offering).await?;
            if draft.live.is_none() {
                choose_addresses(&mut draft, offering.specifyipranges)?;
            }
        }
        if text(&draft.attributes, "acl_id").is_some_and(|acl| acl != NO_ACL) && draft.is_omitted("vpc_id") {
            return Err(invalid("acl_id", "needs a vpc_id"));
        }
        draft.replace_if_changed_since_create(&["startip", "endip", "vlan"]);
        if draft.new_text("acl_id") == Some(NO_ACL) && draft.live.is_some() {
            draft.replace_for("acl_id");
        }
        Ok(draft.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_create(client, write);
        let sent = send_create(&mut writer, write.planned).await;
        writer.finish(self, sent).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_update(client, live, write);
        let sent = send_update(&mut writer, &Change::new(live, write)).await;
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
        let sent = writer.run(Command::new("deleteNetwork").with("id", Locator::parse(&live.id).id)).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}

async fn send_create(writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
    let command = Command::new("createNetwork")
        .with("name", required(planned, "name")?)
        .with("networkofferingid", writer.client.network_offering(required(planned, "network_offering")?).await?.id)
        .with("zoneid", writer.client.zone(required(planned, "zone")?).await?.id)
        .maybe("displaytext", text(planned, "display_text"))
        .maybe("gateway", text(planned, "gateway"))
        .maybe("netmask", cidr(planned)?.map(|range| range.netmask()))
        .maybe("startip", text(planned, "startip"))
        .maybe("endip", text(planned, "endip"))
        .maybe("vlan", planned.get("vlan").as_number())
        .maybe("networkdomain", text(planned, "network_domain"))
        .maybe("vpcid", text(planned, "vpc_id"))
        .maybe("aclid", text(planned, "acl_id").filter(|acl| *acl != NO_ACL));
    writer.create_object(command, Network::ITEM).await?;
    tags::write(writer, "Network", &Value::NULL, planned).await
}

async fn send_update(writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
    let unchanged = Command::new("updateNetwork").with("id", &change.locator.id);
    let mut command = (unchanged.clone())
        .maybe("name", change.new_text("name"))
        .maybe("displaytext", change.new_text("display_text"))
        .maybe("networkdomain", change.new_text("network_domain"));
    if let Some(offering) = change.new_text("network_offering") {
        command = command.with("networkofferingid", writer.client.network_offering(offering).await?.id);
    }
    if command != unchanged {
        writer.run(command).await?;
    }
    if let Some(acl) = change.new_text("acl_id") {
        let command = Command::new("replaceNetworkACLList").with("aclid", acl).with("networkid", &change.locator.id);
        writer.run(command).await?;
    }
    tags::write(writer, "Network", change.live, change.planned).await
}
