//! The planner asks about independent blocks at once, and the plan does not depend on which answer comes first.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use trueup::engine::{
    Backend, BackendError, ConnectContext, JobLog, Observation, PlanOptions, PlanRequest, Proposal, Session, Write,
};
use trueup::model::{Attribute, BlockSchema, Object, ProviderSchema, ResourceSchema, Str, Type, Value};

use super::workspace::Workspace;

const CONCURRENCY: usize = 8;

/// A system that takes its time. A call lasts a number of yields, which its name and the seed decide.
#[derive(Clone)]
struct Slow {
    schema: Arc<ProviderSchema>,
    calls: Arc<Mutex<Calls>>,
}

#[derive(Default)]
struct Calls {
    seed: u64,
    in_flight: usize,
    most_in_flight: usize,
    ended: Vec<String>,
}

impl Slow {
    fn in_a_workspace() -> (Self, Workspace) {
        let block = || BlockSchema::new([Attribute::required("name", Type::String)]);
        let types = || BTreeMap::from([("slow_thing".into(), Arc::new(ResourceSchema::new("slow_thing", block())))]);
        let settings = BlockSchema::new([Attribute::optional("name", Type::String)]);
        let schema = ProviderSchema {
            settings,
            resources: types(),
            data_sources: types(),
            ephemeral_resources: BTreeMap::new(),
            lacks: |_, _| false,
        };
        let slow = Self { schema: Arc::new(schema), calls: Arc::default() };
        let mut workspace = Workspace::new();
        Arc::make_mut(&mut workspace.environment.backends).insert("slow".into(), Arc::new(slow.clone()));
        (slow, workspace)
    }

    fn take_calls(&self, next_seed: u64) -> Calls {
        std::mem::replace(
            &mut self.calls.lock().expect("no call has panicked"),
            Calls { seed: next_seed, ..Calls::default() },
        )
    }

    /// A name that starts with `bad` is refused, and `slowest` outlasts all others.
    async fn call(&self, arguments: &Value) -> Result<(), BackendError> {
        let name = arguments.get("name").as_str().unwrap_or("unnamed");
        let mut hasher = DefaultHasher::new();
        {
            let mut calls = self.calls.lock().expect("no call has panicked");
            (calls.seed, name).hash(&mut hasher);
            calls.in_flight += 1;
            calls.most_in_flight = calls.most_in_flight.max(calls.in_flight);
        }
        for _ in 0..if name == "slowest" { 1000 } else { 1 + hasher.finish() % 30 } {
            tokio::task::yield_now().await;
        }
        let mut calls = self.calls.lock().expect("no call has panicked");
        calls.in_flight -= 1;
        calls.ended.push(name.to_owned());
        if name.starts_with("bad") { Err(BackendError::rejected(format!("{name} is refused"))) } else { Ok(()) }
    }

    async fn write(&self, write: Write<'_>) -> Result<Object, BackendError> {
        let id = write.planned.get("name").as_str().expect("a name").into();
        Ok(Object::new(id, write.planned.clone(), 0))
    }
}

#[async_trait]
impl Backend for Slow {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    async fn connect(&self, settings: &Value, _: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        self.call(settings).await?;
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Session for Slow {
    fn endpoint(&self) -> Str {
        "slow".into()
    }

    fn concurrency(&self) -> usize {
        CONCURRENCY
    }

    async fn read(&self, _: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        objects.iter().map(|&object| Observation::Present(object.clone())).collect()
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        vec![Observation::Absent; wanted.len()]
    }

    async fn import(&self, _: &ResourceSchema, _: &str) -> Observation {
        Observation::Absent
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        self.call(request.arguments).await.map(|()| request.by_schema())
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        self.write(write).await
    }

    async fn update(&self, _: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.write(write).await
    }

    async fn delete(&self, _: &ResourceSchema, _: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        Ok(())
    }

    async fn read_data(&self, _: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        self.call(arguments).await.map(|()| arguments.clone())
    }
}

/// A `;` in `rest` ends a line.
fn block(mode: &str, label: &str, name: &str, rest: &str) -> String {
    format!("{mode} \"slow_thing\" \"{label}\" {{\nname = \"{name}\"\n{}\n}}\n", rest.replace(';', "\n"))
}

#[tokio::test]
async fn independent_blocks_share_their_providers_limit() {
    let (slow, workspace) = Slow::in_a_workspace();
    let singles: String = (0..20).map(|at| block("data", &format!("single{at}"), &format!("single{at}"), "")).collect();
    workspace.plan(&singles).await;
    assert_eq!(slow.take_calls(0).most_in_flight, CONCURRENCY);

    let counted = |label| block("resource", label, "${count.index}", "count = 20");
    workspace.plan(&[singles, counted("a"), counted("b")].concat()).await;
    assert_eq!(slow.take_calls(0).most_in_flight, CONCURRENCY);
}

#[tokio::test]
async fn a_block_waits_only_for_what_it_depends_on() {
    let (slow, workspace) = Slow::in_a_workspace();
    let document = [
        block("data", "a", "slowest", ""),
        block("data", "b", "first", ""),
        block("data", "c", "after ${data.slow_thing.b.name}", ""),
        block("data", "d", "after ${data.slow_thing.a.name}", ""),
    ];
    workspace.plan(&document.concat()).await;
    assert_eq!(slow.take_calls(0).ended, ["unnamed", "first", "after first", "slowest", "after slowest"]);
}

/// Three providers, one of which waits for a data source, with chains, triggers and removals across them.
fn estate(version: usize) -> String {
    let mut document = String::from(
        "provider \"slow\" {\nalias = \"second\"\nname = \"second\"\n}\n\
         provider \"slow\" {\nalias = \"late\"\nname = data.slow_thing.seed.name\n}\n",
    );
    document += &block("data", "seed", "seed", "");
    document += &block("resource", "trigger", &format!("v{version}"), "");
    for at in version..12 {
        let provider = ["", "provider = slow.second", "provider = slow.late"][at % 3];
        let triggered = "lifecycle {;replace_triggered_by = [slow_thing.trigger];}";
        document += &block("data", &format!("d{at}"), &format!("d{at}"), provider);
        document +=
            &block("resource", &format!("r{at}"), &format!("${{data.slow_thing.d{at}.name}}-{version}"), provider);
        document += &block("resource", &format!("t{at}"), &format!("t{at}"), &format!("{provider};{triggered}"));
        let protected = format!("{provider};lifecycle {{;prevent_destroy = {};}}", version > 0);
        document += &block("resource", &format!("p{at}"), &format!("p{at}"), &protected);
    }
    document
}

#[tokio::test]
async fn the_plan_is_the_same_whichever_answer_comes_first() {
    let (slow, workspace) = Slow::in_a_workspace();
    workspace.apply(&estate(0)).await;
    let refused: String = (0..6).map(|at| block("data", &format!("bad{at}"), &format!("bad{at}"), "")).collect();
    let (mut plans, mut errors, mut timings) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..20 {
        slow.take_calls(seed);
        let mut plan = workspace.plan(&estate(2)).await.plan;
        assert_eq!((plan.triggers.len(), plan.new_settings.len()), (1, 10));
        plan.planned_at = Str::default();
        plans.push(format!("{plan:?}"));
        timings.push(slow.take_calls(seed).ended);
        errors.push(workspace.try_plan(&(estate(2) + &refused), PlanOptions::default()).await.err().unwrap());
    }
    assert!(timings.windows(2).all(|pair| pair[0] != pair[1]));
    assert!(plans.iter().all(|plan| *plan == plans[0]));
    assert_eq!(errors[0].len(), 6);
    assert!(errors.iter().all(|problems| *problems == errors[0]));
}
