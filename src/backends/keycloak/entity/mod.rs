//! What is the same for every kind of object that the server stores under an id.

mod import_id;
pub mod inventory;
pub mod read;
pub mod write;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::client::{Client, Outcome, Route};
use super::field::{self, Field};
use super::keys::{is_on, text};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// Holds, inside an object's JSON, what other requests read and write. It is never sent.
pub const EXTRA: &str = "extra";

/// One resource type. A `place` is any attributes that say where an object is, such as its own.
#[async_trait]
pub trait Entity: Sync {
    fn name(&self) -> &'static str;

    fn fields(&self) -> &'static [Field];

    /// Adds keys, references and the like to the schema that the fields give.
    fn declare(&self, schema: ResourceSchema) -> ResourceSchema;

    /// Forms such as `{realm_id}/{id}`, in the order in which an import tries them.
    fn import_ids(&self) -> &'static [&'static str] {
        &["{realm_id}/{id}"]
    }

    /// Where objects are listed.
    fn collection(&self, place: &Value) -> Route;

    /// Where an object is created.
    fn nursery(&self, planned: &Value) -> Route {
        self.collection(planned)
    }

    fn item(&self, place: &Value, id: &str) -> Route {
        self.collection(place).to(id)
    }

    fn id<'a>(&self, object: &'a Json) -> &'a str {
        object["id"].as_str().unwrap_or_default()
    }

    /// Whether its id is only a name, which another object can come to have.
    fn has_reusable_id(&self) -> bool {
        false
    }

    /// The attribute that tells an object from the others of its collection, and its key in the JSON.
    fn label(&self) -> (&'static str, &'static str) {
        ("name", "name")
    }

    /// The server's spelling of a label.
    fn spell(&self, label: &str) -> String {
        label.to_owned()
    }

    /// Whether an object of the collection is of this type.
    fn is_one(&self, _object: &Json) -> bool {
        true
    }

    /// Whether the server made the object itself.
    fn is_built_in(&self, _object: &Json) -> bool {
        false
    }

    /// The place of the objects that live right inside the holder of `key`, if it has any of this type.
    fn inside(&self, key: &UniqueKey) -> Option<Value>;

    /// Where the server hides objects from a list in place of refusing it: a route that it does refuse.
    fn proof_of_sight(&self, _place: &Value) -> Option<Route> {
        None
    }

    async fn list(&self, client: &Client, place: &Value) -> Outcome<Vec<Json>> {
        client.pages(&self.collection(place)).await
    }

    /// A list that spares reading `wanted` objects one by one, if there is a cheaper one.
    async fn list_to_read(&self, client: &Client, place: &Value, _wanted: usize) -> Outcome<Option<Vec<Json>>> {
        self.list(client, place).await.map(Some)
    }

    /// A list that has the object with this label, if there is one, and perhaps others.
    async fn search(&self, client: &Client, place: &Value, _label: &str) -> Outcome<Vec<Json>> {
        self.list(client, place).await
    }

    /// Reads into [`EXTRA`] what the object's own JSON lacks.
    async fn complete(&self, _client: &Client, _place: &Value, _object: &mut Json) -> Outcome<()> {
        Ok(())
    }

    /// `known` is the object as it was last planned or stored.
    fn decode(&self, object: &Json, known: &Value) -> Outcome<Option<Value>> {
        Ok(Some(field::decode(self.fields(), object, known)))
    }

    /// Checks and amends what the schema proposes.
    fn plan(&self, planned: Value, _arguments: &Value, _live: Option<&Value>) -> Outcome<Value> {
        Ok(planned)
    }

    /// What a new object's JSON starts from.
    fn blank(&self) -> Json {
        json!({})
    }

    /// Makes the last changes to what is about to be sent. `before` is `None` for a new object.
    fn prepare(&self, _body: &mut Json, _planned: &Value, _before: Option<&Json>) {}

    /// Sends a new object, and gives its id.
    async fn post(&self, client: &Client, planned: &Value, body: &Json) -> Outcome<String> {
        client.post(&self.nursery(planned), body).await
    }

    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        client.put(&self.item(planned, id), Some(body)).await
    }

    /// Writes what the object's own request could not.
    async fn follow_up(&self, _client: &Client, _written: &Written<'_>) -> Outcome<()> {
        Ok(())
    }
}

/// An object whose own request has been made.
pub struct Written<'a> {
    pub id: &'a str,
    pub planned: &'a Value,
    /// What [`EXTRA`] held before; null for a new object.
    pub extra_before: &'a Json,
    /// What it is to hold.
    pub extra: &'a Json,
    pub is_new: bool,
}

pub fn schema(entity: &dyn Entity) -> ResourceSchema {
    let schema = ResourceSchema::new(entity.name(), field::schema(entity.fields()));
    entity.declare(ResourceSchema { imports_existing: is_borrowed, ..schema })
}

pub fn object(entity: &dyn Entity, attributes: Value) -> Object {
    let id = import_id::format(entity.import_ids(), &attributes).into();
    Object { id, attributes, schema_version: 0, private: Vec::new() }
}

/// Whether `import = true` has an existing object taken over. What the document omits then stays as
/// it is, and a delete leaves the object there.
pub fn is_borrowed(attributes: &Value) -> bool {
    is_on(attributes, "import")
}

fn label_of(entity: &dyn Entity, attributes: &Value) -> String {
    entity.spell(text(attributes, entity.label().0))
}
