use std::sync::Arc;

use async_trait::async_trait;
use futures::executor::block_on;
use serde_json::{Value as Json, json};

use super::{export_tfstate, import_tfstate};
use crate::engine::{Backend, BackendError, Backends, ConnectContext, Plugins, Session};
use crate::model::{Attribute, BlockSchema, Code, Diagnostics, ProviderSchema, ResourceSchema, Type, Value};

/// Has a schema and no system: importing a state makes no call.
struct Shelf(ProviderSchema);

#[async_trait]
impl Backend for Shelf {
    fn schema(&self) -> &ProviderSchema {
        &self.0
    }

    async fn connect(&self, _: &Value, _: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        Err(BackendError::rejected("there is nothing to connect to"))
    }
}

fn backends() -> Arc<Backends> {
    let block = BlockSchema::new([
        Attribute::server_owned("id", Type::String),
        Attribute::optional("labels", Type::map(Type::String)),
        Attribute::optional("password", Type::String).sensitive(),
    ]);
    let resources = [("shelf_box".into(), Arc::new(ResourceSchema::new("shelf_box", block)))].into();
    let schema = ProviderSchema {
        settings: BlockSchema::default(),
        resources,
        data_sources: [].into(),
        ephemeral_resources: [].into(),
        lacks: |_, _| false,
    };
    Arc::new(Backends::from([("shelf".into(), Arc::new(Shelf(schema)) as Arc<dyn Backend>)]))
}

fn file() -> Json {
    let labels = json!([{"type": "get_attr", "value": "labels"}, {"type": "index", "value": {"value": "pin", "type": "string"}}]);
    let instance = json!({
        "index_key": "k", "schema_version": 0,
        "attributes": {"id": "1", "labels": {"pin": "4711", "team": "ops"}, "password": "hunter2"},
        "sensitive_attributes": [labels, [{"type": "get_attr", "value": "password"}]],
        "private": "e30=", "dependencies": ["shelf_box.other"], "create_before_destroy": true,
    });
    let mut deposed = instance.clone();
    (deposed["deposed"], deposed["status"]) = (json!("00c0ffee"), json!("tainted"));
    json!({
        "version": 4, "terraform_version": "1.11.0", "serial": 7, "lineage": "abc",
        "outputs": {"pin": {"value": ["4711"], "type": ["set", "string"], "sensitive": true}},
        "resources": [{
            "module": "module.m[0]", "mode": "managed", "type": "shelf_box", "name": "a",
            "provider": "provider[\"example.com/ops/shelf\"].eu", "instances": [instance, deposed],
        }],
    })
}

fn with(place: &str, value: Json) -> Json {
    let mut file = file();
    *file.pointer_mut(place).unwrap() = value;
    file
}

fn import(file: &Json) -> Result<super::ImportedState, Diagnostics> {
    block_on(import_tfstate(file.to_string().as_bytes(), &backends(), &Plugins::default()))?.whole()
}

#[test]
fn what_is_taken_over_is_handed_back_unchanged() {
    let taken = import(&file()).unwrap();
    assert_eq!(block_on(export_tfstate(&taken.state, &taken.lineage, &backends(), &Plugins::default())), file());
}

#[test]
fn secrets_are_marked_by_the_file_and_by_the_schema() {
    let mut file = file();
    file["resources"][0]["instances"][0]["sensitive_attributes"].as_array_mut().unwrap().pop();
    let state = import(&file).unwrap().state;
    let attributes = &state.current(&r#"module.m[0].shelf_box.a["k"]"#.parse().unwrap()).unwrap().object.attributes;
    assert_eq!(
        attributes.to_string(),
        r#"{ id = "1", labels = { pin = (sensitive), team = "ops" }, password = (sensitive) }"#
    );
    assert!(state.outputs["pin"].is_hidden());
}

#[test]
fn every_type_without_a_backend_is_listed_at_once_and_data_sources_are_not() {
    let resource = |mode, name| json!({"mode": mode, "type": name, "name": "a", "provider": "provider.cloud", "instances": [{"attributes": {}}]});
    let resources =
        json!([resource("managed", "cloud_disk"), resource("data", "cloud_zone"), resource("managed", "cloud_vm")]);
    let problems = import(&with("/resources", resources)).err().unwrap();
    let summaries: Vec<_> = problems.iter().map(|problem| (problem.code, problem.summary.as_str())).collect();
    let expected = [r#"trueup cannot manage the type "cloud_disk""#, r#"trueup cannot manage the type "cloud_vm""#];
    assert_eq!(summaries, expected.map(|summary| (Code::Unsupported, summary)));
}

#[test]
fn an_attribute_that_the_native_type_lacks_is_kept_through_an_update() {
    let attributes = json!({"id": "1", "colour": "red", "tags": [], "note": "", "labels": null, "password": null});
    let mut file = with("/resources/0/instances/0/attributes", attributes);
    let instance = &mut file["resources"][0]["instances"][0];
    instance["sensitive_attributes"] =
        json!(["password", "colour"].map(|it| json!([{"type": "get_attr", "value": it}])));
    (instance["identity"], instance["identity_schema_version"]) = (json!({"name": "box"}), json!(0));
    let mut taken = import(&file).unwrap();
    assert_eq!(
        Vec::from_iter(taken.diagnostics.iter().map(|it| &it.summary)),
        [r#"The attribute "colour" is not managed"#]
    );

    let record = Arc::make_mut(taken.state.objects.values_mut().next().unwrap());
    Arc::make_mut(record.imported.as_mut().unwrap()).is_unread = false;
    record.object.attributes = record.object.attributes.with("password", Value::from("new").sensitive());
    file["resources"][0]["instances"][0]["attributes"]["password"] = json!("new");
    assert_eq!(block_on(export_tfstate(&taken.state, &taken.lineage, &backends(), &Plugins::default())), file);
}

#[test]
fn a_damaged_object_fails_the_whole_import_with_its_cause() {
    for (place, value, cause) in [
        ("/serial", json!(u64::MAX), "The serial is above"),
        ("/resources/0/name", json!("a.b"), "not a resource's address"),
        ("/resources/0/provider", json!(""), "not a provider's address"),
        ("/resources/0/instances/0/schema_version", json!(3), "schema version is 3"),
        ("/resources/0/instances/0/attributes", Json::Null, "Terraform 0.11"),
        ("/resources/0/instances/0/attributes/labels", json!("hunter2"), "labels is not a valid map"),
        ("/resources/0/instances/0/private", json!("!"), "not Base64"),
        ("/resources/0/instances/1/deposed", Json::Null, "Two objects have this address"),
        ("/outputs/pin/type", json!("text"), "its type is not valid"),
    ] {
        let message = import(&with(place, value)).err().expect(place).to_string();
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}
