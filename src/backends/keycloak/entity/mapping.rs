//! How a kind of object that the server stores under an id maps onto the admin API.

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::import_id;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, required};
use crate::backends::keycloak::field::{self, Field};
use crate::backends::keycloak::keys::{is_on, text};
use crate::engine::BackendError;
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// The key under which an object's JSON holds the parts that separate requests read and write. It is never sent.
pub const EXTRA: &str = "extra";

/// The paths and the JSON of one kind of object. A `location` is any set of attributes that says where an object is,
/// such as the object's own.
#[async_trait]
pub trait Entity: Sync {
    fn type_name(&self) -> &'static str;

    fn fields(&self) -> &'static [Field];

    /// Adds keys, references and the like to the schema that the fields give.
    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema;

    /// The forms of an import id, such as `{realm_id}/{id}`, in the order in which an import tries them.
    fn import_ids(&self) -> &'static [&'static str] {
        &["{realm_id}/{id}"]
    }

    /// Where objects are listed.
    fn collection(&self, location: &Value) -> AdminPath;

    /// Where an object is created.
    fn create_path(&self, planned: &Value) -> AdminPath {
        self.collection(planned)
    }

    fn item(&self, location: &Value, id: &str) -> AdminPath {
        self.collection(location).to(id)
    }

    /// The key of the id in an object's JSON.
    fn id_key(&self) -> &'static str {
        "id"
    }

    fn id<'a>(&self, object: &'a Json) -> Outcome<&'a str> {
        required(object, self.id_key())
    }

    /// Whether the id is only a name, which a later object can take.
    fn has_reusable_id(&self) -> bool {
        false
    }

    /// Whether a write must hold [`Client::write_alone`].
    fn is_written_alone(&self) -> bool {
        false
    }

    /// The name that is unique within a collection.
    fn name_field(&self) -> NameField {
        NameField { attribute: "name", key: "name" }
    }

    /// A name as the server stores it.
    fn normalise_name(&self, name: &str) -> String {
        name.to_owned()
    }

    /// Whether an object of the collection is of this type.
    fn is_of_type(&self, _object: &Json) -> bool {
        true
    }

    /// Whether the server made the object itself.
    fn is_built_in(&self, _object: &Json) -> bool {
        false
    }

    /// The location of the objects directly inside the parent that has `key`, if it can hold any of this type.
    fn location_inside(&self, key: &UniqueKey) -> Option<Value>;

    /// For a list that the server empties instead of refusing it: a path that needs the same right, and is refused.
    fn permission_probe(&self, _place: &Value) -> Option<AdminPath> {
        None
    }

    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.pages(&self.collection(location)).await
    }

    /// Lists a collection, if that is cheaper than reading `wanted` objects one by one.
    async fn bulk_list(&self, client: &Client, location: &Value, _wanted: usize) -> Outcome<Option<Vec<Json>>> {
        self.list(client, location).await.map(Some)
    }

    /// Gives a list that includes the object with this name, if there is one. It may include others.
    async fn search(&self, client: &Client, location: &Value, _name: &str) -> Outcome<Vec<Json>> {
        self.list(client, location).await
    }

    /// Reads into [`EXTRA`] what the object's own JSON lacks.
    async fn read_extra(&self, _client: &Client, _place: &Value, _object: &mut Json) -> Outcome<()> {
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

    /// The JSON that a new object's attributes are written into.
    fn initial_body(&self) -> Json {
        json!({})
    }

    /// Makes the last changes to what is about to be sent. `before` is `None` for a new object.
    fn prepare_body(&self, _body: &mut Json, _planned: &Value, _before: Option<&Json>) {}

    /// Adds the write-only arguments that are due. `live` is null for a new object.
    fn add_write_only(&self, _body: &mut Json, _arguments: &Value, _live: &Value) {}

    /// `known`, for the first read of an existing object that `arguments` are to manage.
    fn before_adoption(&self, known: &Value, _arguments: &Value) -> Value {
        known.clone()
    }

    /// Sends a new object, and gives its id.
    async fn post(&self, client: &Client, planned: &Value, body: &Json) -> Outcome<String> {
        client.create(&self.create_path(planned), body).await
    }

    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        client.put(&self.item(planned, id), Some(body)).await
    }

    /// Writes the parts that the object's own request could not set.
    async fn after_write(&self, _client: &Client, _written: &Written<'_>) -> Outcome<()> {
        Ok(())
    }
}

/// The attribute that names an object, and its key in the JSON.
pub struct NameField {
    pub attribute: &'static str,
    pub key: &'static str,
}

/// An object whose own create or update request has succeeded.
pub struct Written<'a> {
    pub id: &'a str,
    pub planned: &'a Value,
    /// What [`EXTRA`] held before; null for a new object.
    pub extra_before: &'a Json,
    /// What [`EXTRA`] should hold now.
    pub extra: &'a Json,
    /// The attributes before an update; `None` for a new object.
    pub live: Option<&'a Value>,
}

pub fn schema(entity: &dyn Entity) -> ResourceSchema {
    let schema = ResourceSchema::new(entity.type_name(), field::schema(entity.fields()));
    entity.extend_schema(ResourceSchema { imports_existing, ..schema })
}

pub fn object(entity: &dyn Entity, attributes: Value) -> Outcome<Object> {
    let Some(id) = import_id::format(entity.import_ids(), &attributes) else {
        let (name, form) = (entity.type_name(), entity.import_ids()[0]);
        return Err(BackendError::rejected(format!("The {name} lacks a part of its id, {form}.")));
    };
    Ok(Object::new(id.into(), attributes, 0))
}

/// Whether `import = true` is set, which adopts an existing object. What the document omits then stays as it is, and
/// a delete leaves the object on the server.
pub fn imports_existing(attributes: &Value) -> bool {
    is_on(attributes, "import")
}

pub(super) fn name_of(entity: &dyn Entity, attributes: &Value) -> String {
    entity.normalise_name(text(attributes, entity.name_field().attribute))
}
