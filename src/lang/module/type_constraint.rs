//! Type constraints: types whose objects may have optional attributes with defaults.

use std::collections::BTreeMap;

use crate::lang::documents::Notation;
use crate::lang::errors::invalid;
use crate::lang::interpreter::{Budget, Outcome, constant};
use crate::lang::limits;
use crate::lang::syntax::{Attribute, Call, Expr, ExprKind};
use crate::model::{ConvertError, Diagnostics, Str, Type, Value};

pub struct Constraint {
    pub ty: Type,
    /// The constraints on the parts, where one of them, at any depth, is optional.
    parts: Option<Parts>,
}

enum Parts {
    Elements(Box<Constraint>),
    Items(Vec<Constraint>),
    Attributes(BTreeMap<Str, Field>),
}

struct Field {
    constraint: Constraint,
    /// What an optional attribute is when it is left out or null.
    default: Option<Value>,
}

impl Constraint {
    pub const ANY: Self = Self::plain(Type::Dynamic);

    const fn plain(ty: Type) -> Self {
        Self { ty, parts: None }
    }

    pub fn decode(attribute: &Attribute, budget: &mut Budget) -> Outcome<Self> {
        if attribute.notation == Notation::Hcl && attribute.value.as_text().is_some() {
            let detail = "Since Terraform 0.12 a type has no quotes: write string, list(string) or map(string).";
            return Err(wrong(detail, &attribute.value));
        }
        let written = attribute.value.unquoted()?;
        match written.as_keyword().map(Str::as_str) {
            Some("list") => Ok(Self::plain(Type::list(Type::Dynamic))),
            Some("map") => Ok(Self::plain(Type::map(Type::Dynamic))),
            _ => Self::of(&written, budget),
        }
    }

    fn of(written: &Expr, budget: &mut Budget) -> Outcome<Self> {
        match (written.as_keyword().map(Str::as_str), written.kind()) {
            (Some("string"), _) => Ok(Self::plain(Type::String)),
            (Some("number"), _) => Ok(Self::plain(Type::Number)),
            (Some("bool"), _) => Ok(Self::plain(Type::Bool)),
            (Some("any"), _) => Ok(Self::ANY),
            (_, ExprKind::Call(Call { name, arguments, .. })) if let [argument] = &arguments[..] => {
                limits::with_stack(|| Self::constructed(name, argument, budget))
                    .and_then(|it| it.ok_or_else(|| no_type(written)))
            }
            _ => Err(no_type(written)),
        }
    }

    fn constructed(name: &str, argument: &Expr, budget: &mut Budget) -> Outcome<Option<Self>> {
        let (ty, parts) = match (name, argument.kind()) {
            ("list" | "set" | "map", _) => {
                let element = Self::of(argument, budget)?;
                let collection = match name {
                    "list" => Type::list,
                    "set" => Type::set,
                    _ => Type::map,
                };
                (collection(element.ty.clone()), Parts::Elements(Box::new(element)))
            }
            ("tuple", ExprKind::Tuple(items)) => {
                let items = items.iter().map(|item| Self::of(item, budget)).collect::<Outcome<Vec<_>>>()?;
                (Type::Tuple(items.iter().map(|item| item.ty.clone()).collect()), Parts::Items(items))
            }
            ("object", ExprKind::Object { items, .. }) => {
                let mut fields = BTreeMap::new();
                for (key, written) in items {
                    let name = key.as_text().ok_or_else(|| wrong("An attribute's name is needed here.", key))?;
                    if fields.insert(Str::from(name), Field::of(written, budget)?).is_some() {
                        return Err(wrong("This attribute is already declared.", key));
                    }
                }
                let ty = Type::object(fields.iter().map(|(name, field)| (name.clone(), field.constraint.ty.clone())));
                (ty, Parts::Attributes(fields))
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { ty, parts: Some(parts).filter(Parts::have_optional) }))
    }

    pub fn convert(&self, value: &Value) -> Result<Value, ConvertError> {
        self.completed(value).convert(&self.ty)
    }

    /// Whether converting `value` makes a copy of it.
    pub fn rebuilds(&self, value: &Value) -> bool {
        self.parts.is_some() || self.ty != Type::Dynamic && self.ty != value.ty()
    }

    /// `value` with its optional attributes filled in. Collections become tuples and objects, since
    /// their elements may now differ in type until they are converted.
    fn completed(&self, value: &Value) -> Value {
        let completed = match (&self.parts, value.as_items(), value.as_entries()) {
            (None, ..) => return value.clone(),
            (Some(Parts::Elements(element)), Some(items), _) => {
                Value::tuple(items.iter().map(|item| element.completed(item)))
            }
            (Some(Parts::Elements(element)), _, Some(entries)) => {
                Value::object(entries.iter().map(|(key, entry)| (key.clone(), element.completed(entry))))
            }
            (Some(Parts::Items(constraints)), Some(items), _) if constraints.len() == items.len() => {
                Value::tuple(constraints.iter().zip(items.iter()).map(|(constraint, item)| constraint.completed(item)))
            }
            (Some(Parts::Attributes(fields)), _, Some(entries)) => Value::object(
                fields.iter().filter_map(|(name, field)| Some((name.clone(), field.completed(entries.get(name))?))),
            ),
            _ if value.is_null() => Value::null(self.ty.clone()),
            _ if value.is_unknown() => Value::unknown(self.ty.clone()).not_null_if(value.is_never_null()),
            _ => return value.clone(),
        };
        completed.marked(value.mark())
    }

    /// At most how much larger than `value` its conversion is, from the defaults that are filled in.
    pub fn growth(&self, value: &Value) -> u64 {
        match &self.parts {
            None => 0,
            Some(Parts::Elements(element)) => value.parts().map(|part| element.growth(part)).sum(),
            Some(Parts::Items(items)) => items.iter().zip(value.parts()).map(|(item, part)| item.growth(part)).sum(),
            Some(Parts::Attributes(fields)) => fields
                .iter()
                .map(|(name, field)| match (value.get(name), &field.default) {
                    (given, Some(default)) if given.is_null() => default.size(),
                    (given, _) => field.constraint.growth(given),
                })
                .sum(),
        }
    }
}

impl Parts {
    fn have_optional(&self) -> bool {
        match self {
            Self::Elements(element) => element.parts.is_some(),
            Self::Items(items) => items.iter().any(|item| item.parts.is_some()),
            Self::Attributes(fields) => {
                fields.values().any(|field| field.default.is_some() || field.constraint.parts.is_some())
            }
        }
    }
}

impl Field {
    fn of(written: &Expr, budget: &mut Budget) -> Outcome<Self> {
        let (ty, default) = match written.kind() {
            ExprKind::Call(call) if call.name == "optional" => match &call.arguments[..] {
                [ty] => (ty, Value::NULL),
                [ty, default] => (ty, constant(default, Notation::Hcl, budget)?),
                _ => return Err(wrong("Write optional(TYPE) or optional(TYPE, DEFAULT).", written)),
            },
            _ => return Ok(Self { constraint: Constraint::of(written, budget)?, default: None }),
        };
        let constraint = Constraint::of(ty, budget)?;
        limits::check_size(constraint.growth(&default)).map_err(|problem| problem.at(written.place()))?;
        let default = constraint.convert(&default);
        let default =
            default.map_err(|error| wrong(&format!("The default does not fit the type: {error}."), written))?;
        Ok(Self { constraint, default: Some(default) })
    }

    /// `None` where a required attribute is missing, which the conversion then reports.
    fn completed(&self, given: Option<&Value>) -> Option<Value> {
        match (given, &self.default) {
            (Some(given), Some(default)) if given.is_null() => Some(default.clone().marked(given.mark())),
            (Some(given), default) => {
                Some(self.constraint.completed(given).not_null_if(default.as_ref().is_some_and(|it| !it.is_null())))
            }
            (None, default) => default.clone(),
        }
    }
}

fn wrong(detail: &str, written: &Expr) -> Diagnostics {
    invalid("Invalid type", detail).at(written.place()).into()
}

fn no_type(written: &Expr) -> Diagnostics {
    let detail = "A type is string, number, bool, any, list(TYPE), set(TYPE), map(TYPE), tuple([TYPE, ...]) or \
                  object({ NAME = TYPE, ... }). Only an object's attribute can be optional(TYPE).";
    wrong(detail, written)
}
