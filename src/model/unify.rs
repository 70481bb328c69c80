//! Which types convert to which, and the one type that several can all convert to.

use std::collections::HashSet;

use super::Type;

impl Type {
    /// Whether some value of this type converts to `to`: a string may be a number, a list never is.
    pub fn converts_to(&self, to: &Type) -> bool {
        use Type::*;
        match (self, to) {
            (Dynamic, _) | (_, Dynamic) => true,
            (Bool | Number | String, String) | (Bool | String, Bool) | (Number | String, Number) => true,
            (List(from) | Set(from), List(to) | Set(to)) | (Map(from), Map(to)) => from.converts_to(to),
            (Tuple(_), List(_) | Set(_)) | (Object(_), Map(_)) => {
                self.element_for(to).is_some_and(|element| self.parts().all(|part| part.converts_to(&element)))
            }
            (Tuple(from), Tuple(to)) => {
                from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| a.converts_to(b))
            }
            (Object(from), Object(to)) => {
                to.iter().all(|(name, to)| from.get(name).is_some_and(|from| from.converts_to(to)))
            }
            (Map(from), Object(to)) => to.values().all(|to| from.converts_to(to)),
            _ => false,
        }
    }

    /// The type that this type's parts take on in `collection`.
    pub(super) fn element_for(&self, collection: &Type) -> Option<Type> {
        let wanted = collection.element()?;
        if *wanted != Type::Dynamic || self.parts().next().is_none() {
            return Some(wanted.clone());
        }
        let common = common_type(self.parts())?;
        // A tuple's parts must really agree: `any` does not stand in for two different types.
        let hides_a_mismatch = common == Type::Dynamic
            && matches!(self, Type::Tuple(_))
            && self.parts().any(|part| *part != Type::Dynamic);
        (!hides_a_mismatch).then_some(common)
    }

    /// The type that values of all these types convert to, as the two results of a conditional do.
    /// It is `Dynamic` where one of them is, unless the others are primitive.
    pub fn unify(types: &[Type]) -> Option<Type> {
        common_type(types)
    }
}

pub(super) fn common_type<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let (mut seen, mut distinct) = (HashSet::new(), Vec::new());
    let mut types = types.into_iter();
    let first = types.next()?;
    for ty in types.filter(|ty| *ty != first) {
        if seen.insert(ty) {
            distinct.push(ty);
        }
    }
    if distinct.is_empty() {
        return Some(first.clone());
    }
    distinct.insert(0, first);
    unify_distinct(&distinct)
}

fn unify_distinct(types: &[&Type]) -> Option<Type> {
    let concrete: Vec<&Type> = types.iter().copied().filter(|ty| **ty != Type::Dynamic).collect();
    let all = |test: fn(&Type) -> bool| concrete.iter().all(|ty| test(ty));
    let any = |test: fn(&Type) -> bool| concrete.iter().any(|ty| test(ty));
    let one_kind = concrete.windows(2).all(|pair| pair[0].kind() == pair[1].kind());
    if one_kind && !all(Type::is_primitive) {
        return if concrete.len() < types.len() { Some(Type::Dynamic) } else { unify_same_kind(types) };
    }
    if any(|ty| matches!(ty, Type::Object(_))) && any(|ty| matches!(ty, Type::Tuple(_))) {
        return None;
    }
    let collection = match () {
        _ if concrete.len() < types.len() => None,
        _ if all(|ty| matches!(ty, Type::Map(_) | Type::Object(_))) => unify_mixed(types, Type::map),
        _ if all(|ty| matches!(ty, Type::List(_) | Type::Tuple(_))) => unify_mixed(types, Type::list),
        _ => None,
    };
    collection.or_else(|| most_general(types))
}

/// Unifies types of one kind: part by part where their shapes agree, and otherwise as a collection.
fn unify_same_kind(types: &[&Type]) -> Option<Type> {
    let (part_by_part, collection): (_, fn(Type) -> Type) = match types.first()? {
        Type::Object(first) if types.iter().all(|ty| has_names(ty, first.keys())) => {
            (Some(Type::object(first.keys().cloned().zip(unify_columns(types)?))), Type::map)
        }
        Type::Tuple(first) if types.iter().all(|ty| ty.parts().count() == first.len()) => {
            (Some(Type::Tuple(unify_columns(types)?.into())), Type::list)
        }
        Type::Object(_) | Type::Map(_) => (None, Type::map),
        Type::Set(_) => (None, Type::set),
        _ => (None, Type::list),
    };
    part_by_part.filter(|ty| all_convert_to(ty, types)).or_else(|| as_collection(types, collection))
}

fn has_names<'a>(ty: &'a Type, names: impl Iterator<Item = &'a super::Str>) -> bool {
    matches!(ty, Type::Object(attributes) if attributes.keys().eq(names))
}

/// The common type of the first parts, of the second parts, and so on.
fn unify_columns(types: &[&Type]) -> Option<Vec<Type>> {
    let mut rows: Vec<_> = types.iter().map(|ty| ty.parts()).collect();
    let columns = types.first()?.parts();
    columns.map(|_| common_type(rows.iter_mut().filter_map(Iterator::next))).collect()
}

fn as_collection(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let element = common_type(types.iter().flat_map(|ty| ty.parts()))?;
    Some(collection(element)).filter(|ty| all_convert_to(ty, types))
}

/// Unifies lists with tuples, or maps with objects. The tuples or objects become one collection type first.
fn unify_mixed(types: &[&Type], collection: fn(Type) -> Type) -> Option<Type> {
    let structural: Vec<&Type> = types.iter().copied().filter(|ty| ty.element().is_none()).collect();
    let merged = as_collection(&structural, collection)?;
    common_type(types.iter().map(|ty| if ty.element().is_none() { &merged } else { ty }))
}

fn all_convert_to(wanted: &Type, types: &[&Type]) -> bool {
    types.iter().all(|ty| ty.converts_to(wanted))
}

/// The most general of the types themselves that all the others convert to.
fn most_general(types: &[&Type]) -> Option<Type> {
    fn kinds(ty: &Type, found: &mut Vec<u8>) {
        found.push(ty.kind());
        ty.parts().for_each(|part| kinds(part, found));
    }
    let mut candidates = types.to_vec();
    candidates.sort_by_cached_key(|ty| {
        let mut found = Vec::new();
        kinds(ty, &mut found);
        found
    });
    // The type that ruled out one candidate usually rules out the next, so trying it first keeps this linear.
    let mut obstacle = *types.first()?;
    for candidate in candidates {
        match [obstacle].iter().chain(types).find(|ty| !ty.converts_to(candidate)) {
            Some(found) => obstacle = found,
            None => return Some(candidate.clone()),
        }
    }
    None
}

impl Type {
    /// Tells the kinds apart. Of two that convert to each other, the more general is lower.
    fn kind(&self) -> u8 {
        match self {
            Type::String => 0,
            Type::Number => 1,
            Type::Bool => 2,
            Type::List(_) => 3,
            Type::Tuple(_) => 4,
            Type::Set(_) => 5,
            Type::Map(_) => 6,
            Type::Object(_) => 7,
            Type::Dynamic => 8,
        }
    }
}
