//! The tables, their scopes and their pages.

use serde_json::{Value as Json, json};

use super::protocol::Request;
use super::{ACCOUNT, Cloud, Outcome, Refusal, new_id, refuse};

const OWNED: [&str; 6] = ["securitygroup", "sshkeypair", "affinitygroup", "network", "virtualmachine", "volume"];

pub fn vanished(command: &str, parameter: &str, id: &str) -> Refusal {
    let text = format!(
        "Unable to execute API command {} due to invalid value. Invalid parameter {parameter} value={id} due to \
         incorrect long value format, or entity does not exist or due to incorrect parameter annotation for the field \
         in api cmd class.",
        command.to_lowercase()
    );
    Refusal { code: 431, text }
}

pub fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Copies those of these parameters that were sent.
pub fn copy(record: &mut Json, request: &Request, fields: &str) {
    for (field, value) in
        fields.split(' ').filter_map(|field| Some((field, request.get(field.trim_start_matches('_'))?)))
    {
        record[field] = if value.is_empty() { Json::Null } else { json!(value) };
    }
}

impl Cloud {
    pub fn table(&self, table: &str) -> &[Json] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    pub fn table_mut(&mut self, table: &'static str) -> &mut Vec<Json> {
        self.tables.entry(table).or_default()
    }

    pub fn record(&self, table: &str, id: &str) -> Option<&Json> {
        self.table(table).iter().find(|record| record["id"] == id)
    }

    #[track_caller]
    pub fn record_mut(&mut self, table: &'static str, id: &str) -> &mut Json {
        self.table_mut(table).iter_mut().find(|record| record["id"] == id).expect("a record with that id")
    }

    /// The first record of that name that is not expunged, in any project.
    #[track_caller]
    pub fn named(&self, table: &str, name: &str) -> Json {
        let found = self.table(table).iter().find(|record| record["name"] == name && record["_expunged"] != true);
        found.unwrap_or_else(|| panic!("no {table} is named {name}")).clone()
    }

    #[track_caller]
    pub fn id_of(&self, table: &str, name: &str) -> String {
        self.named(table, name)["id"].as_str().expect("an id").to_owned()
    }

    pub(super) fn knows(&self, table: &str, id: &str) -> bool {
        match table {
            "rule" => self.table("securitygroup").iter().any(|group| {
                items(&group["ingressrule"]).iter().chain(items(&group["egressrule"])).any(|rule| rule["ruleid"] == id)
            }),
            table => self.record(table, id).is_some(),
        }
    }

    /// The record of that name in the same project as `neighbour`, or in no project if that has none.
    pub(super) fn beside(&self, neighbour: &Json, table: &str, name: &str) -> Option<&Json> {
        self.table(table).iter().find(|it| it["name"] == name && it["projectid"] == neighbour["projectid"])
    }

    /// A record with an id and an owner, which is in no table yet.
    pub(super) fn new_record(&self, request: &Request) -> Json {
        match request.get("projectid").and_then(|id| self.record("project", id)) {
            Some(project) => json!({"id": new_id(), "project": project["name"], "projectid": project["id"]}),
            None => json!({"id": new_id(), "account": ACCOUNT}),
        }
    }

    /// Copies the id and the name of an entry of a catalogue, if the request names one.
    pub(super) fn link(&self, record: &mut Json, request: &Request, table: &str) {
        if let Some(entry) = request.get(&format!("{table}id")).and_then(|id| self.record(table, id)) {
            record[format!("{table}id")] = entry["id"].clone();
            record[format!("{table}name")] = entry["name"].clone();
        }
    }

    /// Adds or replaces a record, and gives the body of an answer that shows it.
    pub(super) fn store(&mut self, table: &'static str, record: Json) -> Json {
        let shown = json!({table: self.shown(&record)});
        match self.table_mut(table).iter_mut().find(|old| old["id"] == record["id"]) {
            Some(old) => *old = record,
            None => self.table_mut(table).push(record),
        }
        shown
    }

    pub(super) fn erase(&mut self, table: &'static str, id: &Json) -> Json {
        self.table_mut(table).retain(|record| record["id"] != *id);
        json!({"success": true})
    }

    pub(super) fn shown_alone(&self, table: &str, id: &str) -> Json {
        json!({table: self.record(table, id).map(|record| self.shown(record))})
    }

    fn shown(&self, record: &Json) -> Json {
        let fields = record.as_object().into_iter().flatten();
        let visible = fields.filter(|(name, value)| !name.starts_with('_') && !value.is_null());
        let mut shown: Json = visible.map(|(name, value)| (name.clone(), value.clone())).collect();
        if let Some(tags) = record["tags"].as_object() {
            shown["tags"] = tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        }
        for table in ["securitygroup", "affinitygroup"] {
            if let Some(ids) = record[format!("_{table}ids")].as_array() {
                let groups = ids.iter().filter_map(|id| self.record(table, id.as_str()?));
                shown[table] = groups.map(|group| json!({"id": group["id"], "name": group["name"]})).collect();
            }
        }
        shown
    }

    pub(super) fn list(&self, table: &str, request: &Request) -> Outcome {
        let limit = self.page_limit;
        let (page, size) = match (request.number("page")?, request.number("pagesize")?) {
            (None, None) => (1, limit),
            (Some(page @ 1..), Some(size @ 1..)) => (page as usize, size as usize),
            _ => return refuse(431, "\"page\" and \"pagesize\" go together"),
        };
        if size > limit {
            return refuse(431, format!("Page size can't exceed max allowed page size value: {limit}"));
        }
        let matching = Vec::from_iter(self.table(table).iter().filter(|record| matches(table, record, request)));
        let shown = Vec::from_iter(matching.iter().skip((page - 1) * size).take(size).map(|it| self.shown(it)));
        Ok(match (matching.len(), shown.len()) {
            (0, _) => json!({}),
            (count, 0) => json!({"count": count}),
            (count, _) => json!({"count": count, table: shown}),
        })
    }
}

fn matches(table: &str, record: &Json, request: &Request) -> bool {
    let in_scope = match request.get("projectid") {
        _ if !OWNED.contains(&table) => true,
        None => {
            record["account"] == ACCOUNT || (record["projectid"].is_null() && request.get("listall") == Some("true"))
        }
        Some("-1") => !record["projectid"].is_null(),
        Some(project) => record["projectid"] == project,
    };
    let equal = |field: &str| request.get(field).is_none_or(|wanted| record[field] == wanted);
    let name = request.get("name").or(request.get("securitygroupname"));
    let like_the_name = name.is_none_or(|part| record["name"].as_str().is_some_and(|name| name.contains(part)));
    in_scope
        && like_the_name
        && record["_expunged"] != true
        && ["id", "virtualmachineid", "type"].into_iter().all(equal)
}
