//! What the suite does to one case. After every apply, the server must show all of the case's
//! attributes as the document has them, so a write that loses another attribute is caught too.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use trueup::api::types::{Change, DriftStatus, Finding, Plan, Resource};
use trueup::engine::Action;
use trueup::model::{Presence, ReferenceKind, ResourceSchema, Type, Value};

use super::System;
use super::case::{Case, Omission, Setting};
use super::coverage::{Settable, optional_blocks, settable};
use super::document::{Arguments, body, concerns, put, resolved};
use crate::support::typed::TypedWorkspace;
use crate::support::unique;

const FIRST: usize = 0;
const SECOND: usize = 1;

/// What a document says of one attribute, and what the server is then to show.
#[derive(Clone)]
struct Choice<'a> {
    setting: &'a Setting,
    written: Option<&'a Json>,
    shown: &'a Json,
}

type Choices<'a> = Vec<Choice<'a>>;

pub struct Trial<'a, S> {
    system: &'a S,
    workspace: TypedWorkspace,
    case: &'a Case,
    schema: Arc<ResourceSchema>,
    name: String,
    /// The state, as of the last apply.
    resources: Vec<Resource>,
    /// What is being checked, for the report of a failure.
    pub stage: String,
}

impl<'a, S: System> Trial<'a, S> {
    pub fn new(system: &'a S, workspace: TypedWorkspace, case: &'a Case) -> Self {
        let (schema, name) = (super::schema(case.type_name), unique("case-"));
        Self { system, workspace, case, schema, name, resources: Vec::new(), stage: String::new() }
    }

    pub async fn run(&mut self) {
        self.create().await;
        for setting in &self.case.settings {
            if setting.varies() {
                self.edit_by_hand(setting).await;
                self.change(setting).await;
            }
            self.remove_attribute(setting).await;
            self.restore().await;
        }
        for block in optional_blocks(&self.schema.block) {
            self.remove_block(&block).await;
        }
        for address in [self.case.address().as_str()].iter().chain(&self.case.parents) {
            self.delete_by_hand(address).await;
        }
        self.import().await;
        self.destroy().await;
    }

    async fn create(&mut self) {
        self.stage = "create".into();
        let plan = self.converge(&self.first_values()).await;
        assert_eq!(self.change_in(&plan).action, Action::Create);
        let report = self.workspace.drift().await;
        assert_eq!(report.status, DriftStatus::Clean, "{report:#?}");
        let attributes = Value::from_json(&self.object().attributes).expect("attributes");
        let has_a_parent = (self.schema.references)(&attributes).iter().any(|it| it.kind == ReferenceKind::Parent);
        let names_one = |case: &Case| case.type_name == self.case.type_name && !case.parents.is_empty();
        assert!(!has_a_parent || super::all_cases().iter().any(names_one), "no case of the type names its parent");
    }

    async fn edit_by_hand(&mut self, setting: &'a Setting) {
        let declared = self.declared(setting);
        let can_be_edited = !(declared.replaces || setting.replaces || declared.attribute.write_only);
        if !(can_be_edited && setting.by_hand) {
            return;
        }
        let Some(pointer) = setting.pointer else { return };
        self.stage = format!("edit {} by hand", setting.path);
        let mut edited = self.live().await;
        for Choice { setting: other, shown, .. } in self.second_value_of(setting) {
            if moves(setting, other)
                && let Some(pointer) = other.pointer
            {
                put(&mut edited, pointer, resolved(shown, &self.scope()));
            }
        }
        self.system.edit(self.object(), pointer, edited).await;

        let report = self.workspace.drift().await;
        let [found] = &report.resources[..] else { panic!("one object was edited: {report:#?}") };
        assert_eq!((&found.address, found.status), (&self.case.address(), Finding::Modified));
        assert!(found.diff.iter().any(|it| concerns(&it.path, setting.path)), "it is not named: {found:#?}");
        let was_edited = |path| setting.companions.iter().chain([&setting.path]).any(|it| concerns(path, it));
        // The system may change a secret of its own along with the setting.
        let mut named = found.diff.iter().filter(|it| !(it.undeclared && it.sensitive));
        assert!(named.all(|it| was_edited(&it.path)), "more is named than was edited: {found:#?}");
        self.converge(&self.first_values()).await;
    }

    async fn change(&mut self, setting: &'a Setting) {
        self.stage = format!("change {}", setting.path);
        let mut moved = self.case.settings.iter().filter(|other| moves(setting, other));
        let replaces = moved.any(|it| it.replaces || self.declared(it).replaces);
        let before = self.object().clone();
        let plan = self.converge(&self.second_value_of(setting)).await;
        let change = self.change_in(&plan);
        assert_eq!(change.action, if replaces { Action::Replace } else { Action::Update }, "{change:#?}");
        assert!(change.diff.iter().any(|it| concerns(&it.path, setting.path)), "it is not named: {change:#?}");
        if before.id != self.object().id && replaces {
            assert_eq!(self.system.read(&before).await, None, "the old object was left behind");
        }
    }

    /// Starts from the second value, so that one that lingers is told from the default.
    async fn remove_attribute(&mut self, setting: &'a Setting) {
        let presence = self.declared(setting).attribute.presence;
        self.stage = format!("remove {}", setting.path);
        let shown = match (&setting.omission, presence) {
            (_, Presence::Required) => return,
            (Omission::Shows(default), _) => default,
            (Omission::BySchema, Presence::UnmanagedWhenOmitted) => &setting.shown[SECOND],
            _ => &Json::Null,
        };
        let mut choices = self.second_value_of(setting);
        for choice in choices.iter_mut().filter(|choice| choice.setting.path == setting.path) {
            *choice = Choice { setting, written: None, shown };
        }
        if matches!(setting.omission, Omission::Refused) {
            self.workspace.refusal(&self.document(&choices)).await;
            self.assert_shows(&self.second_value_of(setting)).await;
        } else {
            self.converge(&choices).await;
        }
    }

    async fn remove_block(&mut self, block: &str) {
        let is_inside = |path: &str| path.starts_with(&format!("{block}."));
        let mut choices = self.first_values();
        let inside: Vec<_> = choices.iter_mut().filter(|choice| is_inside(choice.setting.path)).collect();
        // A block with one attribute has gone with it, and one with a given attribute is another case's.
        if inside.len() < 2 || self.case.given.iter().any(|(path, _)| is_inside(path)) {
            return;
        }
        self.stage = format!("remove the {block} block");
        inside.into_iter().for_each(|choice| (choice.written, choice.shown) = (None, &Json::Null));
        self.converge(&choices).await;
        self.restore().await;
    }

    async fn delete_by_hand(&mut self, address: &str) {
        self.stage = format!("delete {address} by hand");
        self.system.delete(self.resource(address)).await;
        let report = self.workspace.drift().await;
        for gone in [address, &self.case.address()] {
            let is_missing = report.resources.iter().any(|it| it.address == gone && it.status == Finding::Missing);
            assert!(is_missing, "{gone} is not reported missing: {report:#?}");
        }
        let plan = self.converge(&self.first_values()).await;
        assert_eq!(self.change_in(&plan).action, Action::Create);
    }

    /// Only what the server cannot tell may differ from the document.
    async fn import(&mut self) {
        self.stage = "import".into();
        let (address, id) = (self.case.address(), resolved(&self.case.import_id.into(), &self.scope()));
        let forget = format!("removed {{\n  from = {address}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n");
        self.workspace.apply(&(self.surroundings() + &forget)).await;

        let choices = self.first_values();
        let document = self.document(&choices) + &format!("import {{\n  to = {address}\n  id = {id}\n}}\n");
        let plan = self.apply(&document, &choices).await;
        let change = self.change_in(&plan);
        assert!(matches!(change.action, Action::Import | Action::Update) && change.import_id.is_some(), "{change:#?}");
        let is_unreadable = |it: &&Setting| it.pointer.is_none() || self.declared(it).attribute.write_only;
        for difference in &change.diff {
            let mut unreadable = self.case.settings.iter().filter(is_unreadable);
            assert!(unreadable.any(|it| concerns(&difference.path, it.path)), "it was not imported: {difference:#?}");
        }
        self.workspace.assert_settled(&document).await;
    }

    /// The object goes first and alone, or its parent would hide a delete that does nothing.
    async fn destroy(&mut self) {
        self.stage = "destroy".into();
        let plan = self.workspace.apply(&self.surroundings()).await;
        assert_eq!(self.change_in(&plan).action, Action::Delete);
        assert_eq!(self.system.read(self.object()).await, None);
        self.workspace.assert_settled(&self.surroundings()).await;
        self.workspace.destroy().await;
        for parent in &self.case.parents {
            assert_eq!(self.system.read(self.resource(parent)).await, None);
        }
        assert!(self.workspace.state().await.resources.is_empty());
    }

    async fn restore(&mut self) {
        self.stage += ", and undo that";
        let choices = self.first_values();
        self.apply(&self.document(&choices), &choices).await;
    }

    /// Applies, and checks that nothing is left to do.
    async fn converge(&mut self, choices: &Choices<'a>) -> Plan {
        let document = self.document(choices);
        let plan = self.apply(&document, choices).await;
        self.workspace.assert_settled(&document).await;
        plan
    }

    async fn apply(&mut self, document: &str, choices: &Choices<'a>) -> Plan {
        let plan = self.workspace.apply(document).await;
        self.resources = self.workspace.state().await.resources;
        self.assert_shows(choices).await;
        plan
    }

    async fn assert_shows(&self, choices: &Choices<'a>) {
        let (live, scope) = (self.live().await, self.scope());
        for Choice { setting, shown, .. } in choices {
            let Some(pointer) = setting.pointer else { continue };
            let ty = self.declared(setting).attribute.ty;
            let (found, wanted) = (live.pointer(pointer).cloned().unwrap_or_default(), resolved(shown, &scope));
            assert_eq!(comparable(found, &ty), comparable(wanted, &ty), "{} in {live:#}", setting.path);
        }
    }

    fn first_values(&self) -> Choices<'a> {
        self.case.settings.iter().map(|setting| choose(setting, FIRST)).collect()
    }

    fn second_value_of(&self, setting: &Setting) -> Choices<'a> {
        self.case.settings.iter().map(|it| choose(it, if moves(setting, it) { SECOND } else { FIRST })).collect()
    }

    fn surroundings(&self) -> String {
        format!("{}locals {{\n  name = {:?}\n}}\n{}", self.system.provider(), self.name, self.case.surroundings)
    }

    fn document(&self, choices: &Choices<'a>) -> String {
        let chosen = choices.iter().filter_map(|choice| Some((choice.setting.path, choice.written?)));
        let arguments: Arguments = self.case.given.iter().map(|(path, value)| (*path, value)).chain(chosen).collect();
        format!("{}resource {:?} \"it\" {{\n{}}}\n", self.surroundings(), self.case.type_name, body(&arguments, "  "))
    }

    /// What a case's values can refer to.
    fn scope(&self) -> Json {
        let mut scope = json!({"local": {"name": self.name}});
        for resource in &self.resources {
            let mut attributes = resource.attributes.clone();
            if attributes["id"].is_null() {
                attributes["id"] = resource.id.clone().into();
            }
            put(&mut scope, &format!("/{}", resource.address.replace('.', "/")), attributes);
        }
        scope["self"] = scope[self.case.type_name]["it"].clone();
        // An import may take more than the attribute that others refer to.
        scope["self"]["id"] = self.object().id.clone().into();
        scope
    }

    fn declared(&self, setting: &Setting) -> Settable {
        let found = settable(&self.schema.block).into_iter().find(|it| it.path == setting.path);
        found.unwrap_or_else(|| panic!("{} has no settable attribute {}", self.case.type_name, setting.path))
    }

    fn resource(&self, address: &str) -> &Resource {
        self.resources.iter().find(|it| it.address == address).unwrap_or_else(|| panic!("the state lacks {address}"))
    }

    fn object(&self) -> &Resource {
        self.resource(&self.case.address())
    }

    async fn live(&self) -> Json {
        self.system.read(self.object()).await.expect("the server has the object")
    }

    fn change_in<'p>(&self, plan: &'p Plan) -> &'p Change {
        let found = plan.changes.iter().find(|change| change.address == self.case.address());
        found.unwrap_or_else(|| panic!("the plan leaves the object alone: {:#?}", plan.changes))
    }
}

fn choose(setting: &Setting, which: usize) -> Choice<'_> {
    Choice { setting, written: Some(&setting.written[which]), shown: &setting.shown[which] }
}

/// Whether `other` takes its second value when `setting` does.
fn moves(setting: &Setting, other: &Setting) -> bool {
    setting.path == other.path || setting.companions.contains(&other.path)
}

/// Servers differ in how they say "nothing", and keep a set in any order.
fn comparable(value: Json, ty: &Type) -> Json {
    match value {
        _ if [json!(""), json!([]), json!({})].contains(&value) => Json::Null,
        Json::Array(mut items) if matches!(ty, Type::Set(_)) => {
            items.sort_by_key(Json::to_string);
            items.into()
        }
        _ => value,
    }
}
