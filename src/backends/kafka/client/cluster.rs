//! Finds a cluster's brokers, and sends each request to the right one.
//!
//! Every broker answers reads from its own copy of the metadata, and the copies lag. So all reads go
//! to the broker with the lowest id: what one session has seen there, the next will see too.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kafka_protocol::messages::{BrokerId, MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::StrBytes;
use tokio::sync::Semaphore;

use super::access::{Access, Address};
use super::connection::{Connection, nothing_written};
use super::error::check;
use super::request::Request;
use super::sasl;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;

const REQUESTS_AT_ONCE: usize = 4;

#[derive(Clone, Debug)]
pub struct Broker {
    pub id: BrokerId,
    pub rack: Option<StrBytes>,
}

pub struct Client {
    access: Access,
    cluster_id: Str,
    /// The known brokers. The list is empty when the cluster has to be asked again.
    nodes: Mutex<Vec<Node>>,
    idle: Mutex<Vec<Connection>>,
    in_flight: Semaphore,
    /// A queue for each type of item that has been submitted for a batch.
    pub(super) queues: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

#[derive(Clone)]
struct Node {
    id: BrokerId,
    address: Address,
    /// Under KRaft this is any broker, which passes writes on.
    is_controller: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Reader,
    Controller,
}

impl Client {
    pub async fn connect(access: Access) -> Result<Self, BackendError> {
        let (connection, cluster) = bootstrap(&access).await?;
        Ok(Self {
            cluster_id: cluster_id(&cluster)?,
            nodes: Mutex::new(nodes(&cluster)),
            idle: Mutex::new(vec![connection]),
            in_flight: Semaphore::new(REQUESTS_AT_ONCE),
            queues: Mutex::default(),
            access,
        })
    }

    /// The cluster's id is the same through every listener and broker, and no other cluster has it.
    pub fn endpoint(&self) -> Str {
        format!("kafka:{}", self.cluster_id).into()
    }

    pub fn timeout(&self) -> Duration {
        self.access.timeout
    }

    /// How long the broker may work on a write, so that its answer comes before trueup gives up.
    pub fn timeout_ms(&self) -> i32 {
        i32::try_from(self.access.timeout.as_millis() * 3 / 4).unwrap_or(i32::MAX)
    }

    pub async fn read<R: Request>(&self, request: R) -> Result<R::Response, BackendError> {
        self.call(Target::Reader, |_| request).await
    }

    pub async fn to_controller<R: Request>(&self, build: impl FnOnce(i16) -> R) -> Result<R::Response, BackendError> {
        self.call(Target::Controller, build).await
    }

    /// The brokers that are up now.
    pub async fn brokers(&self) -> Result<Vec<Broker>, BackendError> {
        let brokers = self.read(about_no_topic()).await?.brokers.into_iter();
        Ok(brokers.map(|broker| Broker { id: broker.node_id, rack: broker.rack }).collect())
    }

    /// A connection is out of the pool while it is in use, so one that fails or is dropped halfway
    /// through a request is never used again.
    async fn call<R: Request>(&self, to: Target, build: impl FnOnce(i16) -> R) -> Result<R::Response, BackendError> {
        let _permit = self.in_flight.acquire().await;
        let mut connection = self.connection(to).await?;
        let answer = connection.call(build).await.inspect_err(|_| self.forget_brokers())?;
        lock(&self.idle).push(connection);
        Ok(answer)
    }

    async fn connection(&self, to: Target) -> Result<Connection, BackendError> {
        let mut nodes = self.known_nodes().await?;
        nodes.sort_by_key(|node| (to == Target::Controller && !node.is_controller, node.id));
        let mut failure = BackendError::new(ErrorClass::Transient, "the cluster has no broker on this listener");
        for Node { id, address, .. } in nodes {
            if let Some(connection) = self.take_idle(&address) {
                return Ok(connection);
            }
            match open(&address, &self.access).await {
                Ok(connection) => return Ok(connection),
                Err(error) => {
                    lock(&self.nodes).retain(|node| node.id != id);
                    let message = format!("broker {} advertises {address}, but {error}", id.0);
                    failure = BackendError { message, ..error };
                }
            }
        }
        Err(failure)
    }

    fn take_idle(&self, address: &Address) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        idle.retain(Connection::is_fresh);
        let at = idle.iter().position(|connection| connection.address == *address)?;
        Some(idle.swap_remove(at))
    }

    async fn known_nodes(&self) -> Result<Vec<Node>, BackendError> {
        let known = lock(&self.nodes).clone();
        if !known.is_empty() {
            return Ok(known);
        }
        let (_, cluster) = bootstrap(&self.access).await?;
        if cluster_id(&cluster)? != self.cluster_id {
            return Err(BackendError::rejected("bootstrap_servers now lead to another cluster"));
        }
        let found = nodes(&cluster);
        lock(&self.nodes).clone_from(&found);
        Ok(found)
    }

    pub(super) fn forget_brokers(&self) {
        lock(&self.nodes).clear();
    }
}

/// Connects to one broker, and logs in.
async fn open(address: &Address, access: &Access) -> Result<Connection, BackendError> {
    let mut connection = Connection::open(address, access).await?;
    if let Some(login) = &access.login {
        sasl::log_in(&mut connection, login).await.map_err(nothing_written)?;
    }
    Ok(connection)
}

/// Asks the first bootstrap server that answers about the cluster.
async fn bootstrap(access: &Access) -> Result<(Connection, MetadataResponse), BackendError> {
    let mut failures = Vec::new();
    for address in &access.bootstrap {
        let ask = async {
            let mut connection = open(address, access).await?;
            let cluster = connection.call(|_| about_no_topic()).await.map_err(nothing_written)?;
            check(cluster.error_code, None)?;
            Ok::<_, BackendError>((connection, cluster))
        };
        match ask.await {
            Ok(found) => return Ok(found),
            Err(error) if error.class == ErrorClass::Transient => failures.push(error.message),
            Err(error) => return Err(error),
        }
    }
    // A broker that wants TLS or SASL where it gets none, or the reverse, just hangs up.
    let advice = "If the broker is up, check that tls_enabled, client_cert and sasl_username suit its listener";
    Err(BackendError::new(ErrorClass::Transient, format!("{}. {advice}", failures.join("; "))))
}

fn about_no_topic() -> MetadataRequest {
    MetadataRequest::default().with_topics(Some(Vec::new())).with_allow_auto_topic_creation(false)
}

fn cluster_id(cluster: &MetadataResponse) -> Result<Str, BackendError> {
    let id = cluster.cluster_id.as_deref().map(Str::from);
    id.ok_or_else(|| BackendError::new(ErrorClass::Transient, "the broker does not know its cluster's id yet"))
}

fn nodes(cluster: &MetadataResponse) -> Vec<Node> {
    let nodes = cluster.brokers.iter().filter_map(|broker| {
        let address = Address { host: broker.host.to_string(), port: broker.port.try_into().ok()? };
        Some(Node { id: broker.node_id, address, is_controller: broker.node_id == cluster.controller_id })
    });
    nodes.collect()
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
