//! Describing, creating and deleting ACLs.

use std::collections::HashSet;

use async_trait::async_trait;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::delete_acls_response::DeleteAclsFilterResult;
use kafka_protocol::messages::{CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest};

use super::fields::Acl;
use crate::backends::kafka::client::{Batched, Client, Outcomes, check};
use crate::engine::BackendError;

/// In a filter, this code matches every other.
const ANY: i8 = 1;

/// All of the cluster's ACLs in one request, or just `only` if that is there.
pub async fn describe(client: &Client, only: Option<&Acl>) -> Result<HashSet<Acl>, BackendError> {
    let request = DescribeAclsRequest::default()
        .with_principal_filter(only.map(|acl| acl.principal.clone()))
        .with_host_filter(only.map(|acl| acl.host.clone()))
        .with_operation(only.map_or(ANY, |acl| acl.operation))
        .with_permission_type(only.map_or(ANY, |acl| acl.permission))
        .with_resource_type_filter(only.map_or(ANY, |acl| acl.resource_type))
        .with_resource_name_filter(only.map(|acl| acl.resource_name.clone()))
        .with_pattern_type_filter(only.map_or(ANY, |acl| acl.pattern));
    let answer = client.read(request).await?;
    check(answer.error_code, answer.error_message.as_ref())?;
    let acls = answer.resources.iter().flat_map(|resource| {
        resource.acls.iter().map(|entry| Acl {
            principal: entry.principal.clone(),
            host: entry.host.clone(),
            operation: entry.operation,
            permission: entry.permission_type,
            resource_type: resource.resource_type,
            resource_name: resource.resource_name.clone(),
            pattern: resource.pattern_type,
        })
    });
    Ok(acls.collect())
}

pub struct Create(pub Acl);

#[async_trait]
impl Batched for Create {
    type Answer = ();

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let creation = |Self(acl)| {
            AclCreation::default()
                .with_principal(acl.principal)
                .with_host(acl.host)
                .with_operation(acl.operation)
                .with_permission_type(acl.permission)
                .with_resource_type(acl.resource_type)
                .with_resource_name(acl.resource_name)
                .with_resource_pattern_type(acl.pattern)
        };
        let request = CreateAclsRequest::default().with_creations(items.into_iter().map(creation).collect());
        let results = client.to_controller(|_| request).await?.results;
        Ok(results.iter().map(|result| check(result.error_code, result.error_message.as_ref())).collect())
    }
}

pub struct Delete(pub Acl);

#[async_trait]
impl Batched for Delete {
    type Answer = ();

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let request = DeleteAclsRequest::default().with_filters(items.iter().map(Self::filter).collect());
        let results = client.to_controller(|_| request).await?.filter_results;
        Ok(items.iter().zip(results).map(|(item, result)| item.outcome(result)).collect())
    }
}

impl Delete {
    /// No field is null, `Any` or `Match`, so it matches one ACL at most. `*` and `All` match only themselves.
    fn filter(&self) -> DeleteAclsFilter {
        let acl = self.0.clone();
        DeleteAclsFilter::default()
            .with_principal_filter(Some(acl.principal))
            .with_host_filter(Some(acl.host))
            .with_operation(acl.operation)
            .with_permission_type(acl.permission)
            .with_resource_type_filter(acl.resource_type)
            .with_resource_name_filter(Some(acl.resource_name))
            .with_pattern_type_filter(acl.pattern)
    }

    /// Authorizers are plugins, so one that matched more than it should is not passed over in silence.
    fn outcome(&self, result: DeleteAclsFilterResult) -> Result<(), BackendError> {
        check(result.error_code, result.error_message.as_ref())?;
        let mut others = Vec::new();
        for matched in result.matching_acls {
            check(matched.error_code, matched.error_message.as_ref())?;
            let deleted = Acl {
                principal: matched.principal,
                host: matched.host,
                operation: matched.operation,
                permission: matched.permission_type,
                resource_type: matched.resource_type,
                resource_name: matched.resource_name,
                pattern: matched.pattern_type,
            };
            others.extend((deleted != self.0).then(|| deleted.fields().join("|")));
        }
        if others.is_empty() {
            return Ok(());
        }
        Err(BackendError::rejected(format!("the cluster's authorizer also deleted {}", others.join(", "))))
    }
}
