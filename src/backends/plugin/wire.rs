//! Values as the protocol carries them: MessagePack, read by the schema's type.

use rmpv::Value as Packed;

use super::protocol::DynamicValue;
use crate::engine::BackendError;
use crate::model::{Data, Number, Str, Type, Value, tfstate};

/// A value that is not of its type. It does not quote the value, which may be a secret.
fn misfit(expected: &Type) -> BackendError {
    BackendError::rejected(format!("a value does not fit the plugin's schema, which expects {expected}"))
}

pub fn encode(value: &Value, ty: &Type) -> Result<DynamicValue, BackendError> {
    let mut msgpack = Vec::new();
    rmpv::encode::write_value(&mut msgpack, &pack(value, ty)?).map_err(|_| misfit(ty))?;
    Ok(DynamicValue { msgpack, json: Vec::new() })
}

/// A value that was left out is null.
pub fn decode(encoded: &DynamicValue, ty: &Type) -> Result<Value, BackendError> {
    let value = match (&encoded.msgpack[..], &encoded.json[..]) {
        ([], []) => Some(Value::null(ty.clone())),
        ([], json) => serde_json::from_slice(json).ok().and_then(|json| tfstate::decode(&json, ty).ok()),
        (mut bytes, _) => rmpv::decode::read_value(&mut bytes).ok().map(|packed| unpack(&packed, ty)).transpose()?,
    };
    value.filter(|value| value.depth() <= Value::MAX_DEPTH).ok_or_else(|| misfit(ty))
}

pub fn decode_type(json: &[u8]) -> Result<Type, BackendError> {
    let ty = serde_json::from_slice(json).ok().and_then(|json| Type::from_json(&json).ok());
    ty.ok_or_else(|| BackendError::rejected("the plugin named a type that trueup cannot read"))
}

fn pack(value: &Value, ty: &Type) -> Result<Packed, BackendError> {
    let entry = |key: &Str, part: &Value, ty: &Type| Ok((key.as_str().into(), pack(part, ty)?));
    Ok(match (value.data(), ty) {
        (_, Type::Dynamic) if value.ty() != Type::Dynamic => {
            let own = value.ty();
            Packed::Array(vec![Packed::Binary(own.to_json().to_string().into_bytes()), pack(value, &own)?])
        }
        (Data::Null(_), _) => Packed::Nil,
        (Data::Unknown(_), _) => Packed::Ext(0, vec![0]),
        (Data::Bool(value), Type::Bool) => (*value).into(),
        (Data::String(text), Type::String) => text.as_str().into(),
        (Data::Number(number), Type::Number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None if number.is_infinite() => number.to_f64().into(),
            None => number.to_string().into(),
        },
        (Data::List(items) | Data::Set(items) | Data::Tuple(items), Type::List(element) | Type::Set(element)) => {
            Packed::Array(items.iter().map(|item| pack(item, element)).collect::<Result<_, _>>()?)
        }
        (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
            Packed::Array(items.iter().zip(types.iter()).map(|(item, ty)| pack(item, ty)).collect::<Result<_, _>>()?)
        }
        (Data::Map(entries) | Data::Object(entries), Type::Map(element)) => {
            Packed::Map(entries.iter().map(|(key, part)| entry(key, part, element)).collect::<Result<_, _>>()?)
        }
        (Data::Map(_) | Data::Object(_), Type::Object(types)) => {
            Packed::Map(types.iter().map(|(name, ty)| entry(name, value.get(name), ty)).collect::<Result<_, _>>()?)
        }
        _ => return Err(misfit(ty)),
    })
}

fn unpack(packed: &Packed, ty: &Type) -> Result<Value, BackendError> {
    let or_misfit = |number: Option<Number>| number.map(Value::from).ok_or_else(|| misfit(ty));
    let text = |packed: &Packed| packed.as_slice().map(readable).ok_or_else(|| misfit(ty));
    Ok(match (packed, ty) {
        (Packed::Nil, _) => Value::null(ty.clone()),
        // An extension may say more about its unknown value, which a client is free to leave unread.
        (Packed::Ext(..), _) => Value::unknown(ty.clone()),
        (Packed::Array(pair), Type::Dynamic) if let [own, packed] = &pair[..] => {
            unpack(packed, &decode_type(own.as_slice().unwrap_or_default())?)?
        }
        (Packed::Boolean(value), Type::Bool) => (*value).into(),
        (Packed::String(_) | Packed::Binary(_), Type::String) => Value::string(text(packed)?),
        (Packed::String(_), Type::Number) => or_misfit(text(packed)?.parse().ok())?,
        (Packed::Integer(integer), Type::Number) => or_misfit(integer.to_string().parse().ok())?,
        (Packed::F32(_) | Packed::F64(_), Type::Number) => or_misfit(packed.as_f64().and_then(Number::from_f64))?,
        (Packed::Array(items), Type::List(element) | Type::Set(element)) => {
            let items = items.iter().map(|item| unpack(item, element)).collect::<Result<Vec<_>, _>>()?;
            let element = decided(element, items.iter());
            if matches!(ty, Type::Set(_)) { Value::set(element, items) } else { Value::list(element, items) }
        }
        (Packed::Array(items), Type::Tuple(types)) if items.len() == types.len() => {
            let items = items.iter().zip(types.iter()).map(|(item, ty)| unpack(item, ty));
            Value::tuple(items.collect::<Result<Vec<_>, _>>()?)
        }
        (Packed::Map(entries), Type::Map(element)) => {
            let entries = entries.iter().map(|(key, part)| Ok((text(key)?, unpack(part, element)?)));
            let entries = entries.collect::<Result<Vec<_>, BackendError>>()?;
            Value::map(decided(element, entries.iter().map(|(_, part)| part)), entries)
        }
        (Packed::Map(entries), Type::Object(types)) if entries.len() == types.len() => {
            let attributes = entries.iter().map(|(name, part)| {
                let (name, ty) = types.get_key_value(&text(name)?).ok_or_else(|| misfit(ty))?;
                Ok((name.clone(), unpack(part, ty)?))
            });
            Value::object(attributes.collect::<Result<Vec<_>, BackendError>>()?)
        }
        _ => return Err(misfit(ty)),
    })
}

/// A string of Go may hold any bytes. Each one that is not UTF-8 is replaced, as in Terraform's state.
fn readable(bytes: &[u8]) -> Str {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let replaced = |invalid: &[u8]| std::iter::repeat_n("\u{fffd}", invalid.len());
    bytes.utf8_chunks().flat_map(|chunk| std::iter::once(chunk.valid()).chain(replaced(chunk.invalid()))).collect()
}

/// Where a collection's schema allows any type, its parts say which it is.
fn decided<'a>(element: &Type, parts: impl Iterator<Item = &'a Value>) -> Type {
    let own = element.has_dynamic().then(|| parts.map(Value::ty).find(|ty| *ty != Type::Dynamic));
    own.flatten().unwrap_or_else(|| element.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Value {
        text.parse::<Number>().unwrap().into()
    }

    #[test]
    fn values_are_packed_as_the_protocol_says() {
        let cases: [(Value, Type, &[u8]); 6] = [
            (Value::null(Type::String), Type::String, b"\xc0"),
            (Value::unknown(Type::Dynamic), Type::Dynamic, b"\xd4\0\0"),
            (number("300"), Type::Number, b"\xcd\x01\x2c"),
            (number("0.1"), Type::Number, b"\xa30.1"),
            (true.into(), Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3"),
            (Value::object([("a", "x".into())]), Type::object([("a", Type::String)]), b"\x81\xa1a\xa1x"),
        ];
        for (value, ty, bytes) in cases {
            assert_eq!(encode(&value, &ty).unwrap().msgpack, bytes, "{value}");
        }
    }

    #[test]
    fn every_kind_of_value_comes_back_with_its_type() {
        let value = Value::object([
            ("huge", number("123456789012345678901234567890.5")),
            ("list", Value::list(Type::String, ["é".into(), Value::unknown(Type::String)])),
            ("map", Value::map(Type::Number, [("k", number("-1"))])),
            ("none", Value::null(Type::set(Type::Bool))),
            ("set", Value::set(Type::Bool, [true.into()])),
            ("tuple", Value::tuple([Value::NULL, number("18446744073709551615")])),
        ]);
        for ty in [value.ty(), Type::Dynamic] {
            let back = decode(&encode(&value, &ty).unwrap(), &ty).unwrap();
            assert_eq!((&back, back.ty()), (&value, value.ty()));
        }
    }

    #[test]
    fn a_refined_unknown_and_json_are_read() {
        let refined = DynamicValue { msgpack: b"\xc7\x03\x0c\x81\x01\xc2".to_vec(), json: Vec::new() };
        assert!(decode(&refined, &Type::String).unwrap().is_unknown());
        assert_eq!(
            decode(&DynamicValue { msgpack: Vec::new(), json: b"7".to_vec() }, &Type::Number).unwrap(),
            7.into()
        );
    }

    #[test]
    fn each_byte_that_is_not_utf8_is_replaced() {
        let map = DynamicValue { msgpack: b"\x81\xa1\xff\xa6a\xe2\x82b\xc3\xa9".to_vec(), json: Vec::new() };
        let expected = Value::map(Type::String, [("\u{fffd}", "a\u{fffd}\u{fffd}bé".into())]);
        assert_eq!(decode(&map, &Type::map(Type::String)).unwrap(), expected);
    }

    #[test]
    fn an_answer_of_the_wrong_shape_is_an_error() {
        let object = Type::object([("a", Type::String)]);
        for bytes in [&b"\x81\xa1b\xa1x"[..], b"\x81\xa1a\x01", b"\x80", b"\x81\xa1a", b"\xdd\xff\xff\xff\xff"] {
            assert!(decode(&DynamicValue { msgpack: bytes.to_vec(), json: Vec::new() }, &object).is_err(), "{bytes:?}");
        }
    }
}
