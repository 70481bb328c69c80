//! `graph`, `providers` and `get`, which read a configuration without a server.

use std::collections::BTreeMap;

use clap::Args;
use petgraph::algo::tred;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::IntoNeighbors;
use serde_json::json;

use crate::cli::upload::{FolderArgs, VariableArgs};
use crate::cli::{Console, Context, Outcome, Result};
use crate::lang::Configuration;
use crate::model::ProviderSource;
use crate::render::{Tone, counted};

#[derive(Args)]
pub struct InspectArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    variables: VariableArgs,
}

#[derive(Args)]
pub struct GetArgs {
    #[command(flatten)]
    source: InspectArgs,
    /// Modules are fetched anew on every run.
    #[arg(long, hide = true)]
    update: bool,
}

impl InspectArgs {
    async fn load(&self, console: &Console) -> Result<Configuration> {
        self.folder.bundle_with(console, &self.variables).await?.configuration()
    }
}

/// Nothing is kept, so this only shows that every module can be fetched.
pub async fn get(Context { console, .. }: &Context, arguments: GetArgs) -> Result<Outcome> {
    let calls = arguments.source.load(console).await?.providers_by_module().len() - 1;
    console.success(&json!({"modules": calls}), format_args!("Found {}.", counted(calls, "module")))?;
    Ok(Outcome::Done)
}

pub async fn providers(Context { console, .. }: &Context, source: InspectArgs) -> Result<Outcome> {
    let modules = source.load(console).await?.providers_by_module();
    let result = BTreeMap::from_iter(modules.iter().map(|(module, providers)| (module.to_string(), providers)));
    let native = crate::backends::native();
    console.result(&result, |page| {
        for (module, providers) in &modules {
            page.say(Tone::Strong, if module.is_root() { "The root module".to_owned() } else { module.to_string() });
            for (source, constraints) in providers {
                page.say(Tone::Plain, format!("  provider[{source}] {}", constraints.join(", ")).trim_end());
                if ProviderSource::parse(source).is_some_and(|source| native.contains_key(source.name())) {
                    page.then(Tone::Quiet, " (has a native backend)");
                }
            }
        }
    })?;
    Ok(Outcome::Done)
}

pub async fn graph(Context { console, .. }: &Context, source: InspectArgs) -> Result<Outcome> {
    let dependencies = direct_dependencies(&source.load(console).await?);
    console.result(&dependencies, |page| {
        page.say(Tone::Plain, "digraph G {").say(Tone::Plain, "  rankdir = \"RL\";");
        page.say(Tone::Plain, "  node [shape = rect, fontname = \"sans-serif\"];");
        // The address of a block holds only identifiers, so it needs no escapes.
        for block in dependencies.keys() {
            page.say(Tone::Plain, format_args!("  \"{block}\";"));
        }
        for (block, used) in dependencies.iter().flat_map(|(block, all)| all.iter().map(move |used| (block, used))) {
            page.say(Tone::Plain, format_args!("  \"{block}\" -> \"{used}\";"));
        }
        page.say(Tone::Plain, "}");
    })?;
    Ok(Outcome::Done)
}

/// What each block depends on, without what follows from the other dependencies.
fn direct_dependencies(configuration: &Configuration) -> BTreeMap<String, Vec<String>> {
    let (blocks, mut graph) = (configuration.resources(), DiGraph::<(), ()>::new());
    let nodes = BTreeMap::from_iter(blocks.iter().map(|block| (&block.address, graph.add_node(()))));
    for block in blocks {
        graph.extend_with_edges(block.upstream.iter().map(|used| (nodes[used], nodes[&block.address])));
    }
    // The blocks are in the order of their dependencies already, so each keeps its index.
    let order: Vec<NodeIndex> = graph.node_indices().collect();
    let (sorted, _) = tred::dag_to_toposorted_adjacency_list::<_, u32>(&graph, &order);
    let (reduced, _) = tred::dag_transitive_reduction_closure(&sorted);
    let mut dependencies = vec![Vec::new(); blocks.len()];
    for used in reduced.node_indices() {
        for user in reduced.neighbors(used) {
            dependencies[user as usize].push(blocks[used as usize].address.to_string());
        }
    }
    blocks.iter().map(|block| block.address.to_string()).zip(dependencies).collect()
}
