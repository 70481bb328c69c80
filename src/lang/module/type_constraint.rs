//! Type constraints: types whose objects may have optional attributes with defaults.

use std::collections::BTreeMap;

use crate::lang::documents::FileFormat;
use crate::lang::errors::invalid;
use crate::lang::interpreter::{Budget, EvalResult, constant};
use crate::lang::limits;
use crate::lang::syntax::{Attribute, Call, Expr, ExprKind};
use crate::model::{ConvertError, Diagnostics, Str, Type, Value};

pub struct TypeConstraint {
    pub ty: Type,
    /// The constraints on the parts. They are kept only if an attribute at some depth is optional.
    parts: Option<Parts>,
}

enum Parts {
    Elements(Box<TypeConstraint>),
    Items(Vec<TypeConstraint>),
    Attributes(BTreeMap<Str, Field>),
}

struct Field {
    constraint: TypeConstraint,
    /// The value of an optional attribute that is left out or null. `None` for a required one.
    default: Option<Value>,
}

impl TypeConstraint {
    pub const ANY: Self = Self::plain(Type::Dynamic);

    const fn plain(ty: Type) -> Self {
        Self { ty, parts: None }
    }

    pub fn decode(attribute: &Attribute, budget: &mut Budget) -> EvalResult<Self> {
        if attribute.file_format == FileFormat::Hcl && attribute.value.as_text().is_some() {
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

    fn of(written: &Expr, budget: &mut Budget) -> EvalResult<Self> {
        match (written.as_keyword().map(Str::as_str), written.kind()) {
            (Some("string"), _) => Ok(Self::plain(Type::String)),
            (Some("number"), _) => Ok(Self::plain(Type::Number)),
            (Some("bool"), _) => Ok(Self::plain(Type::Bool)),
            (Some("any"), _) => Ok(Self::ANY),
            (_, ExprKind::Call(Call { name, arguments, .. })) if let [argument] = &arguments[..] => {
                limits::with_stack(|| Self::of_constructor(name, argument, budget))
                    .and_then(|it| it.ok_or_else(|| not_a_type(written)))
            }
            _ => Err(not_a_type(written)),
        }
    }

    fn of_constructor(name: &str, argument: &Expr, budget: &mut Budget) -> EvalResult<Option<Self>> {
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
                let items = items.iter().map(|item| Self::of(item, budget)).collect::<EvalResult<Vec<_>>>()?;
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
        self.with_defaults(value).convert(&self.ty)
    }

    /// Whether converting `value` makes a copy of it.
    pub fn rebuilds(&self, value: &Value) -> bool {
        self.parts.is_some() || self.ty != Type::Dynamic && self.ty != value.ty()
    }

    /// `value` with its optional attributes filled in. Collections become tuples and objects, since
    /// their elements may now differ in type until they are converted.
    fn with_defaults(&self, value: &Value) -> Value {
        let with_defaults = match (&self.parts, value.as_items(), value.as_entries()) {
            (None, ..) => return value.clone(),
            (Some(Parts::Elements(element)), Some(items), _) => {
                Value::tuple(items.iter().map(|item| element.with_defaults(item)))
            }
            (Some(Parts::Elements(element)), _, Some(entries)) => {
                Value::object(entries.iter().map(|(key, entry)| (key.clone(), element.with_defaults(entry))))
            }
            (Some(Parts::Items(constraints)), Some(items), _) if constraints.len() == items.len() => Value::tuple(
                constraints.iter().zip(items.iter()).map(|(constraint, item)| constraint.with_defaults(item)),
            ),
            (Some(Parts::Attributes(fields)), _, Some(entries)) => Value::object(
                fields.iter().filter_map(|(name, field)| Some((name.clone(), field.with_defaults(entries.get(name))?))),
            ),
            _ if value.is_null() => Value::null(self.ty.clone()),
            _ if value.is_unknown() => Value::unknown(self.ty.clone()).not_null_if(value.is_never_null()),
            _ => return value.clone(),
        };
        with_defaults.marked(value.mark())
    }

    /// An upper bound on the size that filling in the defaults adds to `value`.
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
    fn of(written: &Expr, budget: &mut Budget) -> EvalResult<Self> {
        let (ty, default) = match written.kind() {
            ExprKind::Call(call) if call.name == "optional" => match &call.arguments[..] {
                [ty] => (ty, Value::NULL),
                [ty, default] => (ty, constant(default, FileFormat::Hcl, budget)?),
                _ => return Err(wrong("Write optional(TYPE) or optional(TYPE, DEFAULT).", written)),
            },
            _ => return Ok(Self { constraint: TypeConstraint::of(written, budget)?, default: None }),
        };
        let constraint = TypeConstraint::of(ty, budget)?;
        limits::check_size(constraint.growth(&default)).map_err(|problem| problem.at(written.place()))?;
        let default = constraint.convert(&default);
        let default =
            default.map_err(|error| wrong(&format!("The default does not fit the type: {error}."), written))?;
        Ok(Self { constraint, default: Some(default) })
    }

    /// `None` where a required attribute is missing, which the conversion then reports.
    fn with_defaults(&self, given: Option<&Value>) -> Option<Value> {
        match (given, &self.default) {
            (Some(given), Some(default)) if given.is_null() => Some(default.clone().marked(given.mark())),
            (Some(given), default) => {
                Some(self.constraint.with_defaults(given).not_null_if(default.as_ref().is_some_and(|it| !it.is_null())))
            }
            (None, default) => default.clone(),
        }
    }
}

fn wrong(detail: &str, written: &Expr) -> Diagnostics {
    invalid("Invalid type", detail).at(written.place()).into()
}

fn not_a_type(written: &Expr) -> Diagnostics {
    let detail = "A type is string, number, bool, any, list(TYPE), set(TYPE), map(TYPE), tuple([TYPE, ...]) or \
                  object({ NAME = TYPE, ... }). Only an object's attribute can be optional(TYPE).";
    wrong(detail, written)
}
