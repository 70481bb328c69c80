//! Blocks that many tests need.

/// `terraform_data.NAME`, with a string for its input.
pub fn data(name: &str, input: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  input = \"{input}\"\n}}\n")
}

/// `kubernetes_config_map.NAME`, with any further lines in its block.
pub fn config_map(name: &str, namespace: &str, rest: &str) -> String {
    format!(
        "resource \"kubernetes_config_map\" \"{name}\" {{\n  metadata {{\n    name = \"{name}\"\n    \
         namespace = \"{namespace}\"\n  }}\n  data = {{ level = \"info\" }}\n  {rest}\n}}\n"
    )
}

pub fn config_map_path(name: &str, namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps/{name}")
}

/// One object with this input, which is an expression, and the output `value` that has it too.
pub fn producer(input: &str) -> String {
    format!(
        "resource \"terraform_data\" \"it\" {{ input = {input} }}\noutput \"value\" {{ value = terraform_data.it.input }}\n"
    )
}

/// A [`producer`] whose input joins `own` and the values of these workspaces with dashes.
pub fn reader(own: &str, sources: &[&str]) -> String {
    let read = |name: &&str| {
        format!(
            "data \"terraform_remote_state\" \"{name}\" {{\n backend = \"trueup\"\n config = {{ workspace = \"{name}\" }}\n}}\n"
        )
    };
    let values =
        String::from_iter(sources.iter().map(|name| format!("-${{data.terraform_remote_state.{name}.outputs.value}}")));
    String::from_iter(sources.iter().map(read)) + &producer(&format!("\"{own}{values}\""))
}
