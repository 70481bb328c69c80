//! A Compute Classic site with one identity domain, written from the API's reference and without any of
//! trueup's code. Where that is silent, a dangling reference is a 400 and deleting what is in use a 409.

use std::collections::BTreeMap;

use axum::http::request::Parts;
use ipnet::Ipv4Net;
use serde_json::{Value as Json, json};

use crate::support::simulator::{Model, Reply, Simulator};

pub const ANN: &str = "/Compute-acme/ann@example.test";
pub const BOB: &str = "/Compute-acme/bob@example.test";
/// A user who may read, but not write.
pub const AUDITOR: &str = "/Compute-acme/audit@example.test";
pub const PASSWORD: &str = "password-for-tests";
pub const NETWORKS: &str = "/network/v1/ipnetwork";
pub const EXCHANGES: &str = "/network/v1/ipnetworkexchange";
const MEDIA_TYPE: &str = "application/oracle-compute-v3+json";

/// Each root, with its fields (`!` marks the required) and those of them that a PUT changes.
const TYPES: [(&str, &str, &str); 7] = [
    (EXCHANGES, "description tags", ""),
    (NETWORKS, "ipAddressPrefix! ipNetworkExchange publicNaptEnabledFlag description tags", "all"),
    ("/seclist", "policy outbound_cidr_policy description", "all"),
    ("/seciplist", "secipentries! description", "all"),
    ("/secapplication", "protocol! dport icmptype icmpcode description", ""),
    ("/secrule", "src_list! dst_list! application! action! disabled description", "disabled description"),
    ("/sshkey", "key! enabled", "all"),
];

pub type Opc = Simulator<Site>;

pub struct Site {
    /// By path: the root, then the full name.
    pub objects: BTreeMap<String, Json>,
    /// Each cookie's user, and how many more calls it lasts. Calls stand in for time here.
    cookies: BTreeMap<String, (String, usize)>,
    pub calls_per_cookie: usize,
    /// The lifetime that cookies are said to have.
    pub max_age: u32,
}

type Outcome = Result<Reply, Reply>;

fn refusal(status: u16, message: impl AsRef<str>) -> Reply {
    Reply::json(status, &json!({"message": message.as_ref()}))
}

fn ensure(holds: bool, status: u16, message: impl AsRef<str>) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(refusal(status, message)) }
}

impl Opc {
    pub async fn new() -> Self {
        let predefined = [
            ("/secapplication", "/oracle/public/ssh"),
            ("/secapplication", "/oracle/public/https"),
            ("/seciplist", "/oracle/public/public-internet"),
            ("/seciplist", "/oracle/public/paas-infra"),
            ("/seclist", "/Compute-acme/default/default"),
        ];
        let objects = predefined.map(|(root, name)| (format!("{root}{name}"), json!({"name": name}))).into();
        Self::start(Site { objects, cookies: BTreeMap::new(), calls_per_cookie: usize::MAX, max_age: 1800 }).await
    }

    pub fn settings(&self, user: &str) -> Json {
        json!({"endpoint": self.url, "identity_domain": "acme", "user": user.rsplit('/').next(), "password": PASSWORD})
    }

    /// Creates an object, as someone would in the console.
    #[track_caller]
    pub fn by_hand(&self, root: &str, body: Json) {
        let created = self.model().post(root, body);
        assert!(created.is_ok(), "{}", created.unwrap_or_else(|refusal| refusal).body);
    }

    /// The object, or null where there is none.
    pub fn object(&self, root: &str, owner: &str, name: &str) -> Json {
        self.model().objects.get(&format!("{root}{owner}/{name}")).cloned().unwrap_or_default()
    }

    /// The requests that change an object, since the calls were last taken.
    pub fn take_writes(&self) -> Vec<String> {
        self.take_calls().into_iter().filter(|call| !call.starts_with("GET") && call != "POST /authenticate/").collect()
    }
}

impl Model for Site {
    fn name_of(request: &Parts, _: &str) -> String {
        format!("{} {}", request.method, request.uri.path())
    }

    fn answer(&mut self, request: &Parts, body: &str) -> Reply {
        self.serve(request, body).unwrap_or_else(|refusal| refusal)
    }
}

impl Site {
    fn serve(&mut self, request: &Parts, body: &str) -> Outcome {
        let header =
            |name| Vec::from_iter(request.headers.get_all(name).iter().filter_map(|it| it.to_str().ok())).join(",");
        ensure(["", "*/*", MEDIA_TYPE].contains(&&*header("accept")), 406, "Not Acceptable")?;
        ensure(body.is_empty() || header("content-type") == MEDIA_TYPE, 415, "Unsupported Media Type")?;
        let (method, path) = (request.method.as_str(), request.uri.path());
        let body: Json = serde_json::from_str(body).unwrap_or_default();
        if (method, path) == ("POST", "/authenticate/") {
            let user =
                [ANN, BOB, AUDITOR].into_iter().find(|user| body["user"] == *user && body["password"] == PASSWORD);
            return Ok(self.issue_cookie(user.ok_or(refusal(401, "Incorrect username or password"))?));
        }
        let login = self.cookies.get_mut(&header("cookie")).filter(|(_, calls_left)| *calls_left > 0);
        let (user, calls_left) = login.ok_or(refusal(401, "Authorization token is invalid"))?;
        *calls_left -= 1;
        let user = user.clone();
        if (method, path) == ("GET", "/refresh/") {
            return Ok(self.issue_cookie(&user));
        }
        ensure(method == "GET" || user != AUDITOR, 401, format!("User {user} is not permitted to perform this"))?;
        let typed = TYPES
            .iter()
            .find_map(|(root, ..)| Some((*root, path.strip_prefix(root).filter(|it| it.starts_with('/'))?)));
        let (root, name) = typed.ok_or(Reply::text(404, "<h1>Not Found</h1>"))?;
        match (method, name.ends_with('/')) {
            ("POST", _) if name == "/" => self.post(root, body),
            ("GET", true) => Ok(self.container(path)),
            ("GET", false) => Ok(Reply::json(200, self.get(root, name)?)),
            ("PUT", false) => self.put(root, name, body),
            ("DELETE", false) => self.delete(root, name),
            _ => Err(refusal(405, "Method Not Allowed")),
        }
    }

    fn issue_cookie(&mut self, user: &str) -> Reply {
        let cookie = format!("nimbula={{\"sig\": \"{}==\"}}", uuid::Uuid::new_v4());
        let mut reply = Reply::text(204, "");
        for set in ["balancer=7; Path=/".into(), format!("{cookie}; Path=/; Max-Age={}", self.max_age)] {
            reply.headers.append("set-cookie", set.parse().expect("a header"));
        }
        self.cookies.insert(cookie, (user.into(), self.calls_per_cookie));
        reply
    }

    /// Without what is in the containers inside it.
    fn container(&self, path: &str) -> Reply {
        let inside =
            self.objects.iter().filter(|(at, _)| at.strip_prefix(path).is_some_and(|rest| !rest.contains('/')));
        Reply::json(200, &json!({"result": Vec::from_iter(inside.map(|(_, object)| object))}))
    }

    fn get(&self, root: &str, name: &str) -> Result<&Json, Reply> {
        self.objects.get(&format!("{root}{name}")).ok_or(refusal(404, format!("no object named {name} found")))
    }

    fn post(&mut self, root: &str, body: Json) -> Outcome {
        let mut object = self.checked(root, body)?;
        if let Ok(existing) = self.get(root, object["name"].as_str().unwrap_or_default()) {
            ensure(root == "/seciplist", 409, format!("Conflict: {} already exists", object["name"]))?;
            let entries = [existing, &object].into_iter().filter_map(|it| it["secipentries"].as_array()).flatten();
            object["secipentries"] = entries.cloned().collect();
        }
        if let Some(key) = object["key"].as_str() {
            object["key"] = json!(Vec::from_iter(key.split(' ').take(2)).join(" "));
        }
        Ok(self.store(root, object, 201))
    }

    fn put(&mut self, root: &str, name: &str, body: Json) -> Outcome {
        let changes = TYPES.iter().find(|(it, ..)| *it == root).map_or("", |(.., changes)| changes);
        ensure(!changes.is_empty(), 405, "Method Not Allowed")?;
        let mut object = self.get(root, name)?.clone();
        ensure(body["name"] == name, 400, "The name in the body is not that of the object")?;
        match self.checked(root, body)? {
            sent if changes == "all" => object = sent,
            sent => changes.split(' ').for_each(|field| object[field] = sent[field].clone()),
        }
        Ok(self.store(root, object, 200))
    }

    fn delete(&mut self, root: &str, name: &str) -> Outcome {
        self.get(root, name)?;
        ensure(
            !name.starts_with("/oracle/") && !name.contains("/default/"),
            403,
            "Predefined objects cannot be deleted",
        )?;
        let path = format!("{root}{name}");
        let user = self.objects.values().find(|other| referred_to(other).contains(&path));
        ensure(user.is_none(), 409, format!("{name} is in use by {}", user.map_or(&Json::Null, |it| &it["name"])))?;
        self.objects.remove(&path);
        Ok(Reply::text(204, ""))
    }

    fn store(&mut self, root: &str, mut object: Json, status: u16) -> Reply {
        let path = format!("{root}{}", object["name"].as_str().unwrap_or_default());
        object["uri"] = json!(format!("https://compute.example.test{path}"));
        self.objects.insert(path, object.clone());
        Reply::json(status, &object)
    }

    /// The object that a valid body stands for.
    fn checked(&self, root: &str, body: Json) -> Result<Json, Reply> {
        let fields = TYPES.iter().find(|(it, ..)| *it == root).map_or("", |(_, fields, _)| fields).split(' ');
        for (field, value) in body.as_object().into_iter().flatten().filter(|(field, _)| *field != "name") {
            let is_known = fields.clone().any(|known| known.trim_end_matches('!') == field);
            ensure(is_known && is_valid(field, value), 400, format!("Invalid value of {field}"))?;
        }
        for field in fields.filter_map(|field| field.strip_suffix('!')) {
            ensure(!body[field].is_null(), 400, format!("{field} is required"))?;
        }
        let short = [ANN, BOB].iter().find_map(|owner| body["name"].as_str()?.strip_prefix(owner)?.strip_prefix('/'));
        let is_plain = |short: &str| {
            !short.is_empty() && short.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_./".contains(&it))
        };
        ensure(short.is_some_and(is_plain), 400, "The name must be a three-part name")?;
        for path in referred_to(&body) {
            ensure(self.objects.contains_key(&path), 400, format!("{path} does not exist"))?;
        }
        let needs_ports = body["protocol"] == "tcp" || body["protocol"] == "udp";
        ensure(!needs_ports || !body["dport"].is_null(), 400, "dport is required")?;
        self.check_direction(&body)?;
        Ok(normalised(root, body))
    }

    fn check_direction(&self, rule: &Json) -> Result<(), Reply> {
        let [source, destination] = ["src_list", "dst_list"].map(|field| rule[field].as_str().unwrap_or_default());
        let is_allowed = !source.contains(":/oracle/") || source.ends_with("/public-internet");
        ensure(is_allowed && !destination.contains(":/oracle/"), 400, "That predefined list cannot be used there")?;
        let source = source.strip_prefix("seclist:").and_then(|name| self.get("/seclist", name).ok());
        let denies = source.is_some_and(|list| list["outbound_cidr_policy"] == "DENY");
        ensure(denies || !destination.starts_with("seciplist:"), 400, "The source's outbound policy must be deny")
    }
}

fn is_valid(field: &str, value: &Json) -> bool {
    let text = value.as_str().unwrap_or_default();
    match field {
        "ipAddressPrefix" => {
            text.parse().is_ok_and(|net: Ipv4Net| net.addr() == net.network() && net.prefix_len() >= 16)
        }
        "policy" | "outbound_cidr_policy" => ["deny", "permit", "reject"].contains(&&*text.to_lowercase()),
        "action" => text.eq_ignore_ascii_case("permit"),
        "key" => text.starts_with("ssh-") && text.contains(' ') && !text.contains('\n'),
        "secipentries" | "tags" => {
            value.as_array().is_some_and(|all| all.len() <= 100 && all.iter().all(Json::is_string))
        }
        "publicNaptEnabledFlag" | "disabled" | "enabled" => value.is_boolean(),
        _ => !text.is_empty(),
    }
}

/// The paths of the objects that it names.
fn referred_to(object: &Json) -> Vec<String> {
    let named = [("ipNetworkExchange", EXCHANGES), ("application", "/secapplication")];
    let named = named.into_iter().filter_map(|(field, root)| Some(format!("{root}{}", object[field].as_str()?)));
    let lists = ["src_list", "dst_list"].into_iter().filter_map(|field| object[field].as_str());
    named.chain(lists.map(|list| format!("/{}", list.replacen(':', "", 1)))).collect()
}

/// With defaults, words in upper case, lists in the server's own order, and its several ways to say nothing.
fn normalised(root: &str, mut object: Json) -> Json {
    let defaults = match root {
        NETWORKS => json!({"publicNaptEnabledFlag": false, "ipNetworkExchange": null, "description": null, "tags": []}),
        "/seclist" => json!({"policy": "deny", "outbound_cidr_policy": "permit", "account": "/Compute-acme/default"}),
        "/secapplication" => json!({"dport": "", "icmptype": "", "icmpcode": "", "description": "", "value1": -1}),
        "/secrule" => json!({"disabled": false, "description": ""}),
        "/sshkey" => json!({"enabled": true}),
        _ => json!({}),
    };
    let fields = object.as_object_mut().expect("an object");
    for (field, default) in defaults.as_object().into_iter().flatten() {
        fields.entry(field).or_insert(default.clone());
    }
    for (field, value) in fields {
        match value {
            Json::String(word) if field.ends_with("policy") || field == "action" => *word = word.to_uppercase(),
            Json::Array(items) => items.sort_by_key(Json::to_string),
            _ => {}
        }
    }
    object
}
