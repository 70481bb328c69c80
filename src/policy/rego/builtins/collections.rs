//! Comparisons, kinds, arrays, sets and graphs.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::super::syntax::{KEYED_MEMBER, MEMBER};
use super::super::value::Kinds;
use super::super::{Outcome, Stop, Value, budget};
use super::{ANY, ARRAY, ARRAY_OR_SET, BOOLEAN, Body, Builtin, COLLECTION, NUMBER, OBJECT, SET, STRING, Sort};
use crate::lang::limits::with_stack;

const COUNTABLE: Sort = COLLECTION.or(STRING);
const SETS: Sort = SET.holding(SET);

pub(super) fn functions() -> Vec<Builtin> {
    let relation = |name, body| Builtin::new(name, &[ANY, ANY], BOOLEAN, body);
    let test = |name, body| Builtin::new(name, &[ANY], BOOLEAN, body);
    let cast = |name, result, body| Builtin::new(name, &[ANY], result, body).deprecated();
    vec![
        relation("equal", |a| compare(a, Ordering::is_eq)),
        relation("neq", |a| compare(a, Ordering::is_ne)),
        relation("lt", |a| compare(a, Ordering::is_lt)),
        relation("lte", |a| compare(a, Ordering::is_le)),
        relation("gt", |a| compare(a, Ordering::is_gt)),
        relation("gte", |a| compare(a, Ordering::is_ge)),
        relation(MEMBER, |a| Ok(is_member(&a[0], &a[1]).into())),
        Builtin::new(KEYED_MEMBER, &[ANY, ANY, ANY], BOOLEAN, |a| {
            Ok((Kinds::of(&a[2]) != Kinds::SET && a[2].get(&a[0]) == Some(&a[1])).into())
        }),
        test("is_null", |a| Ok((Kinds::of(&a[0]) == Kinds::NULL).into())),
        test("is_boolean", |a| Ok((Kinds::of(&a[0]) == Kinds::BOOLEAN).into())),
        test("is_number", |a| Ok((Kinds::of(&a[0]) == Kinds::NUMBER).into())),
        test("is_string", |a| Ok((Kinds::of(&a[0]) == Kinds::STRING).into())),
        test("is_array", |a| Ok((Kinds::of(&a[0]) == Kinds::ARRAY).into())),
        test("is_object", |a| Ok((Kinds::of(&a[0]) == Kinds::OBJECT).into())),
        test("is_set", |a| Ok((Kinds::of(&a[0]) == Kinds::SET).into())),
        Builtin::new("type_name", &[ANY], STRING, |a| Ok(Kinds::of(&a[0]).to_string().into())),
        cast("cast_array", ARRAY, |a| Ok(Value::array(a[0].items()?))),
        cast("cast_set", SET, |a| Ok(Value::set(a[0].items()?))),
        cast("cast_boolean", BOOLEAN, |a| only(Kinds::BOOLEAN, &a[0])),
        cast("cast_null", Sort::of(Kinds::NULL), |a| only(Kinds::NULL, &a[0])),
        cast("cast_object", OBJECT, |a| only(Kinds::OBJECT, &a[0])),
        cast("cast_string", STRING, |a| only(Kinds::STRING, &a[0])),
        Builtin::new("count", &[COUNTABLE], NUMBER, count),
        Builtin::new("max", &[ARRAY_OR_SET], ANY, |a| a[0].items()?.iter().max().cloned().ok_or(Stop::Undefined)),
        Builtin::new("min", &[ARRAY_OR_SET], ANY, min),
        Builtin::new("sort", &[ARRAY_OR_SET], ARRAY, sort),
        Builtin::new("all", &[ARRAY_OR_SET], BOOLEAN, |a| Ok(a[0].items()?.iter().all(|it| *it == true.into()).into()))
            .deprecated(),
        Builtin::new("any", &[ARRAY_OR_SET], BOOLEAN, |a| Ok(a[0].items()?.contains(&true.into()).into())).deprecated(),
        Builtin::new("array.concat", &[ARRAY, ARRAY], ARRAY, |a| {
            a.iter().map(Value::array_items).collect::<Outcome<_>>().and_then(joined).map(Value::array)
        }),
        Builtin::new("array.flatten", &[ARRAY], ARRAY, |a| {
            let parts = a[0].array_items()?.iter().map(|item| item.array_items().unwrap_or(std::slice::from_ref(item)));
            joined(parts.collect()).map(Value::array)
        }),
        Builtin::new("array.reverse", &[ARRAY], ARRAY, |a| Ok(Value::array(a[0].array_items()?.iter().rev()))),
        Builtin::new("array.slice", &[ARRAY, NUMBER, NUMBER], ARRAY, slice),
        Builtin::new("and", &[SET, SET], SET, intersection),
        Builtin::new("or", &[SET, SET], SET, union),
        Builtin::new("intersection", &[SETS], SET, |a| intersection(a[0].set_items()?)),
        Builtin::new("union", &[SETS], SET, |a| union(a[0].set_items()?)),
        Builtin::new("set_diff", &[SET, SET], SET, difference).deprecated(),
        Builtin::new("graph.reachable", &[OBJECT, ARRAY_OR_SET], SET, reachable),
        Builtin::new("graph.reachable_paths", &[OBJECT, ARRAY_OR_SET], SET.holding(ARRAY), reachable_paths),
        Builtin::special("walk", &[ANY], ARRAY, Body::Walk),
        Builtin::new("trace", &[STRING], BOOLEAN, |a| a[0].text().map(|_| true.into())),
    ]
}

fn compare(a: &[Value], holds: fn(Ordering) -> bool) -> Outcome {
    let result = holds(a[0].cmp(&a[1]));
    match (&a[0], &a[1]) {
        // Neither OPA's answer nor the right one is safe.
        (Value::Number(one), Value::Number(other))
            if result != holds(Ordering::Equal) && one.is_mistaken_for(other) =>
        {
            Err(Stop::Failed(format!("OPA takes {one} and {other} for equal; write whole numbers without a point")))
        }
        _ => Ok(result.into()),
    }
}

fn is_member(item: &Value, collection: &Value) -> bool {
    match collection {
        Value::Set(_) => collection.get(item).is_some(),
        _ => collection.members().any(|(_, member)| member == item),
    }
}

fn only(kind: Kinds, value: &Value) -> Outcome {
    if Kinds::of(value) == kind { Ok(value.clone()) } else { Err(Stop::Undefined) }
}

fn count(a: &[Value]) -> Outcome {
    Ok(Value::from(match &a[0] {
        Value::String(text) => text.chars().count(),
        Value::Object(entries) => entries.len(),
        other => other.items()?.len(),
    }))
}

/// OPA passes over the null in a set that has anything else.
fn min(a: &[Value]) -> Outcome {
    let items = match &a[0] {
        Value::Set(items) if items.len() > 1 && items[0] == Value::Null => &items[1..],
        other => other.items()?,
    };
    items.iter().rev().min().cloned().ok_or(Stop::Undefined)
}

fn sort(a: &[Value]) -> Outcome {
    let mut items = a[0].items()?.to_vec();
    items.sort();
    Ok(Value::array(items))
}

fn joined(parts: Vec<&[Value]>) -> Outcome<Vec<Value>> {
    budget::room_for(parts.iter().copied().map(size_of_val).sum())?;
    Ok(parts.concat())
}

fn slice(a: &[Value]) -> Outcome {
    let items = a[0].array_items()?;
    let end = a[2].integer()?.clamp(0, items.len() as i64);
    Ok(Value::array(&items[a[1].integer()?.clamp(0, end) as usize..end as usize]))
}

fn intersection(sets: &[Value]) -> Outcome {
    let smallest =
        sets.iter().map(Value::set_items).collect::<Outcome<Vec<_>>>()?.into_iter().min_by_key(|it| it.len());
    Ok(Value::set(smallest.unwrap_or_default().iter().filter(|item| sets.iter().all(|set| set.get(item).is_some()))))
}

fn union(sets: &[Value]) -> Outcome {
    sets.iter().map(Value::set_items).collect::<Outcome<_>>().and_then(joined).map(Value::set)
}

pub(super) fn difference(a: &[Value]) -> Outcome {
    let unwanted = a[1].set_items()?;
    Ok(Value::set(a[0].set_items()?.iter().filter(|item| unwanted.binary_search(item).is_err())))
}

/// `None` for what is no node of the graph.
fn neighbours<'a>(graph: &'a Value, node: &Value) -> Option<&'a [Value]> {
    graph.get(node).map(|edges| edges.items().unwrap_or_default())
}

fn reachable(a: &[Value]) -> Outcome {
    a[0].entries()?;
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![a[1].items()?]);
    while let Some(nodes) = waiting.pop() {
        budget::check()?;
        waiting.extend(nodes.iter().filter_map(|node| neighbours(&a[0], node).filter(|_| reached.insert(node))));
    }
    Ok(Value::set(reached))
}

fn reachable_paths(a: &[Value]) -> Outcome {
    a[0].entries()?;
    let mut paths = Vec::new();
    for start in a[1].items()? {
        let Some(next) = neighbours(&a[0], start) else { continue };
        paths.extend(next.is_empty().then(|| Value::array([start])));
        for node in next {
            follow(&a[0], node, &mut vec![start], &mut [start].into(), &mut paths)?;
        }
    }
    Ok(Value::set(paths))
}

/// As in OPA, a path also ends at a node that an earlier path has passed.
fn follow<'a>(
    graph: &'a Value,
    node: &'a Value,
    path: &mut Vec<&'a Value>,
    passed: &mut BTreeSet<&'a Value>,
    paths: &mut Vec<Value>,
) -> Outcome<()> {
    const STACK_FOR_A_NODE: usize = 1024;
    budget::room_for(path.len() * STACK_FOR_A_NODE)?;
    let (length, next) = (path.len(), neighbours(graph, node));
    path.extend(next.map(|_| node));
    let next = next.unwrap_or_default();
    let mut ends_here = next.is_empty();
    for neighbour in next {
        if passed.contains(neighbour) {
            ends_here = true;
        } else {
            passed.insert(node);
            with_stack(|| follow(graph, neighbour, path, passed, paths))?;
        }
    }
    paths.extend(ends_here.then(|| Value::array(path.iter().copied())));
    path.truncate(length);
    Ok(())
}
