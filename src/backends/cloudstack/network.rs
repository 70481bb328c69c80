//! `cloudstack_network`

use std::collections::BTreeSet;

use async_trait::async_trait;
use ipnet::Ipv4Net;
use serde::Deserialize;

use super::client::{Client, Command, Id, Kind, Locator, Record};
use super::keys::NETWORK;
use super::resource::{
    self, Change, Draft, ResourceType, Sighting, Wanted, invalid, required, text, unmanaged_when_omitted,
};
use super::tags::{self, Tag};
use super::view::View;
use super::writer::Writer;
use crate::engine::{BackendError, Listed};
use crate::model::{Attribute, BlockSchema, ResourceSchema, Type, UniqueKey, Value};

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

fn view(Record { head, fields }: &Record<Network>, known: &Value) -> View {
    View::of(head, known)
        .text("display_text", fields.displaytext.as_ref())
        .named("network_offering", fields.networkofferingid.as_ref(), &fields.networkofferingname)
        .named("zone", fields.zoneid.as_ref(), &fields.zonename)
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
        resource::id(),
        Attribute::required("name", Type::String),
        resource::defaults_to_name("display_text"),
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
    .fold(block, |block, (names, reason)| names.split(' ').fold(block, |block, name| block.without(name, reason)))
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
        return stray.filter(|_| draft.is_omitted("cidr")).map_or(Ok(()), |it| Err(invalid(it, "needs a cidr")));
    };
    let mut hosts = range.hosts();
    let (first, second, last) = (hosts.next(), hosts.next(), hosts.next_back());
    for (attribute, host) in
        [("gateway", first), ("startip", second.filter(|_| needs_a_range)), ("endip", last.filter(|_| needs_a_range))]
    {
        if draft.is_omitted(attribute) {
            draft.set(attribute, host.map_or(Value::null(Type::String), |host| host.to_string().into()));
        }
    }
    Ok(())
}

#[async_trait]
impl ResourceType for Networks {
    fn name(&self) -> &'static str {
        "cloudstack_network"
    }

    /// Names need not be unique, and a successor may need the same VLAN or range: it stays `keyless`.
    fn schema(&self) -> ResourceSchema {
        ResourceSchema {
            keys: |network| NETWORK.keys(network, "id"),
            set_after_create: &["tags"],
            ..ResourceSchema::new(self.name(), block())
        }
    }

    async fn read(&self, client: &Client, wanted: &[Wanted<'_>]) -> Vec<Sighting> {
        resource::read_by_id(client, wanted, view).await
    }

    async fn find(&self, _: &Client, planned: &[&Value]) -> Vec<Sighting> {
        planned.iter().map(|_| Ok(None)).collect()
    }

    async fn list(&self, client: &Client, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        NETWORK.list::<Network>(client, scopes, |network| network.fields.acltype == "Domain").await
    }

    async fn plan(&self, client: &Client, draft: &mut Draft<'_>) -> Result<(), BackendError> {
        if let Some(zone) = draft.new_text("zone") {
            client.zone(zone).await?;
        }
        if let Some(offering) = draft.new_text("network_offering") {
            let offering = client.network_offering(offering).await?;
            if draft.live.is_none() {
                choose_addresses(draft, offering.specifyipranges)?;
            }
        }
        if text(&draft.attributes, "acl_id").is_some_and(|acl| acl != NO_ACL) && draft.is_omitted("vpc_id") {
            return Err(invalid("acl_id", "needs a vpc_id"));
        }
        draft.replace_for_unseen(&["startip", "endip", "vlan"]);
        if draft.new_text("acl_id") == Some(NO_ACL) && draft.live.is_some() {
            draft.replace_for("acl_id");
        }
        Ok(())
    }

    async fn create(&self, writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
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
        writer.make(command, Network::ITEM).await?;
        tags::write(writer, "Network", &Value::NULL, planned).await
    }

    async fn update(&self, writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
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
            let command =
                Command::new("replaceNetworkACLList").with("aclid", acl).with("networkid", &change.locator.id);
            writer.run(command).await?;
        }
        tags::write(writer, "Network", change.live, change.planned).await
    }

    async fn delete(&self, writer: &mut Writer<'_>, locator: &Locator, _: &Value) -> Result<(), BackendError> {
        writer.run(Command::new("deleteNetwork").with("id", &locator.id)).await.map(drop)
    }
}
