//! Comparisons, kinds, arrays, sets and graphs.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::super::syntax::{KEYED_MEMBER, MEMBER};
use super::super::value::Kinds;
use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{
    ANY, ARRAY, ARRAY_OR_SET, BOOLEAN, Body, Builtin, COLLECTION, NUMBER, OBJECT, SET, STRING, TypeSpec,
};
use crate::lang::limits::with_stack;

const COUNTABLE: TypeSpec = COLLECTION.or(STRING);
const SETS: TypeSpec = SET.holding(SET);

pub(super) fn functions() -> Vec<Builtin> {
    let relation = |name, body| Builtin::new(name, &[ANY, ANY], BOOLEAN, body);
    let test = |name, body| Builtin::new(name, &[ANY], BOOLEAN, body);
    let cast = |name, result, body| Builtin::new(name, &[ANY], result, body).deprecated();
    vec![
        relation("equal", |args| compare(args, Ordering::is_eq)),
        relation("neq", |args| compare(args, Ordering::is_ne)),
        relation("lt", |args| compare(args, Ordering::is_lt)),
        relation("lte", |args| compare(args, Ordering::is_le)),
        relation("gt", |args| compare(args, Ordering::is_gt)),
        relation("gte", |args| compare(args, Ordering::is_ge)),
        relation(MEMBER, |args| Ok(is_member(&args[0], &args[1]).into())),
        Builtin::new(KEYED_MEMBER, &[ANY, ANY, ANY], BOOLEAN, |args| {
            Ok((Kinds::of(&args[2]) != Kinds::SET && args[2].get(&args[0]) == Some(&args[1])).into())
        }),
        test("is_null", |args| Ok((Kinds::of(&args[0]) == Kinds::NULL).into())),
        test("is_boolean", |args| Ok((Kinds::of(&args[0]) == Kinds::BOOLEAN).into())),
        test("is_number", |args| Ok((Kinds::of(&args[0]) == Kinds::NUMBER).into())),
        test("is_string", |args| Ok((Kinds::of(&args[0]) == Kinds::STRING).into())),
        test("is_array", |args| Ok((Kinds::of(&args[0]) == Kinds::ARRAY).into())),
        test("is_object", |args| Ok((Kinds::of(&args[0]) == Kinds::OBJECT).into())),
        test("is_set", |args| Ok((Kinds::of(&args[0]) == Kinds::SET).into())),
        Builtin::new("type_name", &[ANY], STRING, |args| Ok(Kinds::of(&args[0]).to_string().into())),
        cast("cast_array", ARRAY, |args| Ok(Value::array(args[0].items()?))),
        cast("cast_set", SET, |args| Ok(Value::set(args[0].items()?))),
        cast("cast_boolean", BOOLEAN, |args| only(Kinds::BOOLEAN, &args[0])),
        cast("cast_null", TypeSpec::of(Kinds::NULL), |args| only(Kinds::NULL, &args[0])),
        cast("cast_object", OBJECT, |args| only(Kinds::OBJECT, &args[0])),
        cast("cast_string", STRING, |args| only(Kinds::STRING, &args[0])),
        Builtin::new("count", &[COUNTABLE], NUMBER, count),
        Builtin::new("max", &[ARRAY_OR_SET], ANY, |args| {
            args[0].items()?.iter().max().cloned().ok_or(EvalError::Undefined)
        }),
        Builtin::new("min", &[ARRAY_OR_SET], ANY, min),
        Builtin::new("sort", &[ARRAY_OR_SET], ARRAY, sort),
        Builtin::new("all", &[ARRAY_OR_SET], BOOLEAN, |args| {
            Ok(args[0].items()?.iter().all(|it| *it == true.into()).into())
        })
        .deprecated(),
        Builtin::new("any", &[ARRAY_OR_SET], BOOLEAN, |args| Ok(args[0].items()?.contains(&true.into()).into()))
            .deprecated(),
        Builtin::new("array.concat", &[ARRAY, ARRAY], ARRAY, |args| {
            args.iter().map(Value::array_items).collect::<Outcome<_>>().and_then(joined).map(Value::array)
        }),
        Builtin::new("array.flatten", &[ARRAY], ARRAY, |args| {
            let parts =
                args[0].array_items()?.iter().map(|item| item.array_items().unwrap_or(std::slice::from_ref(item)));
            joined(parts.collect()).map(Value::array)
        }),
        Builtin::new("array.reverse", &[ARRAY], ARRAY, |args| Ok(Value::array(args[0].array_items()?.iter().rev()))),
        Builtin::new("array.slice", &[ARRAY, NUMBER, NUMBER], ARRAY, slice),
        Builtin::new("and", &[SET, SET], SET, intersection),
        Builtin::new("or", &[SET, SET], SET, union),
        Builtin::new("intersection", &[SETS], SET, |args| intersection(args[0].set_items()?)),
        Builtin::new("union", &[SETS], SET, |args| union(args[0].set_items()?)),
        Builtin::new("set_diff", &[SET, SET], SET, difference).deprecated(),
        Builtin::new("graph.reachable", &[OBJECT, ARRAY_OR_SET], SET, reachable),
        Builtin::new("graph.reachable_paths", &[OBJECT, ARRAY_OR_SET], SET.holding(ARRAY), reachable_paths),
        Builtin::special("walk", &[ANY], ARRAY, Body::Walk),
        Builtin::new("trace", &[STRING], BOOLEAN, |args| args[0].text().map(|_| true.into())),
    ]
}

fn compare(args: &[Value], holds: fn(Ordering) -> bool) -> Outcome {
    let result = holds(args[0].cmp(&args[1]));
    match (&args[0], &args[1]) {
        // Copying OPA's bug could pass a bad plan, and so could differing from OPA. So this fails.
        (Value::Number(one), Value::Number(other))
            if result != holds(Ordering::Equal) && one.is_mistaken_for(other) =>
        {
            Err(EvalError::Failed(format!(
                "OPA takes {one} and {other} for equal; write whole numbers without a point"
            )))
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
    if Kinds::of(value) == kind { Ok(value.clone()) } else { Err(EvalError::Undefined) }
}

fn count(args: &[Value]) -> Outcome {
    Ok(Value::from(match &args[0] {
        Value::String(text) => text.chars().count(),
        Value::Object(entries) => entries.len(),
        other => other.items()?.len(),
    }))
}

/// OPA skips the null in a set that holds anything else.
fn min(args: &[Value]) -> Outcome {
    let items = match &args[0] {
        Value::Set(items) if items.len() > 1 && items[0] == Value::Null => &items[1..],
        other => other.items()?,
    };
    items.iter().rev().min().cloned().ok_or(EvalError::Undefined)
}

fn sort(args: &[Value]) -> Outcome {
    let mut items = args[0].items()?.to_vec();
    items.sort();
    Ok(Value::array(items))
}

fn joined(parts: Vec<&[Value]>) -> Outcome<Vec<Value>> {
    budget::room_for(parts.iter().copied().map(size_of_val).sum())?;
    Ok(parts.concat())
}

fn slice(args: &[Value]) -> Outcome {
    let items = args[0].array_items()?;
    let end = args[2].integer()?.clamp(0, items.len() as i64);
    Ok(Value::array(&items[args[1].integer()?.clamp(0, end) as usize..end as usize]))
}

fn intersection(sets: &[Value]) -> Outcome {
    let smallest =
        sets.iter().map(Value::set_items).collect::<Outcome<Vec<_>>>()?.into_iter().min_by_key(|it| it.len());
    Ok(Value::set(smallest.unwrap_or_default().iter().filter(|item| sets.iter().all(|set| set.get(item).is_some()))))
}

fn union(sets: &[Value]) -> Outcome {
    sets.iter().map(Value::set_items).collect::<Outcome<_>>().and_then(joined).map(Value::set)
}

pub(super) fn difference(args: &[Value]) -> Outcome {
    let unwanted = args[1].set_items()?;
    Ok(Value::set(args[0].set_items()?.iter().filter(|item| unwanted.binary_search(item).is_err())))
}

/// `None` if `node` is not in the graph.
fn neighbours<'a>(graph: &'a Value, node: &Value) -> Option<&'a [Value]> {
    graph.get(node).map(|edges| edges.items().unwrap_or_default())
}

fn reachable(args: &[Value]) -> Outcome {
    args[0].entries()?;
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![args[1].items()?]);
    while let Some(nodes) = waiting.pop() {
        budget::check()?;
        for node in nodes {
            if let Some(next) = neighbours(&args[0], node)
                && reached.insert(node)
            {
                waiting.push(next);
            }
        }
    }
    Ok(Value::set(reached))
}

fn reachable_paths(args: &[Value]) -> Outcome {
    args[0].entries()?;
    let mut paths = Vec::new();
    for start in args[1].items()? {
        let Some(next) = neighbours(&args[0], start) else { continue };
        paths.extend(next.is_empty().then(|| Value::array([start])));
        for node in next {
            follow(&args[0], node, &mut vec![start], &mut [start].into(), &mut paths)?;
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
