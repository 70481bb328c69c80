//! The sections that come from the documents: `configuration`, `variables` and `checks`.

use serde_json::{Value as Json, json};

use super::fields::{mode_name, without_empty};
use super::values::Secrets;
use crate::lang::Repetition;
use crate::lang::outline::{
    BodyOutline, CallOutline, CheckOutline, ExpressionOutline, ModuleOutline, Outline, OutputOutline, PartOutline,
    ProviderOutline, ResourceOutline, VariableOutline,
};
use crate::model::ResourceName;

pub fn variables(outline: &Outline, secrets: Secrets) -> Json {
    outline.variables.iter().map(|(name, value)| (name.as_str(), json!({ "value": secrets.json(value) }))).collect()
}

pub fn configuration(outline: &Outline, secrets: Secrets) -> Json {
    let writer = Writer(secrets);
    let providers = outline.providers.iter().map(|(key, provider)| (key, writer.provider(provider)));
    let mut configuration = without_empty([("provider_config", providers.collect())]);
    configuration["root_module"] = writer.module(&outline.root);
    configuration
}

struct Writer(Secrets);

impl Writer {
    fn provider(&self, provider: &ProviderOutline) -> Json {
        without_empty([
            ("name", json!(provider.name)),
            ("full_name", json!(provider.source)),
            ("alias", json!(provider.alias)),
            ("version_constraint", json!(provider.version_constraint)),
            ("module_address", provider.module.to_string().into()),
            ("expressions", self.body(&provider.body)),
        ])
    }

    fn module(&self, module: &ModuleOutline) -> Json {
        let ModuleOutline { resources, calls, variables, outputs } = module;
        without_empty([
            ("resources", resources.iter().map(|(name, resource)| self.resource(name, resource)).collect()),
            ("module_calls", calls.iter().map(|(name, call)| (name.as_str(), self.call(call))).collect()),
            ("variables", variables.iter().map(|(name, it)| (name.as_str(), self.variable(it))).collect()),
            ("outputs", outputs.iter().map(|(name, output)| (name.as_str(), self.output(output))).collect()),
        ])
    }

    fn resource(&self, name: &ResourceName, resource: &ResourceOutline) -> Json {
        let json = without_empty([
            ("address", name.to_string().into()),
            ("mode", mode_name(name.mode).into()),
            ("type", json!(name.type_name)),
            ("name", json!(name.name)),
            ("provider_config_key", json!(resource.provider_key)),
            ("expressions", self.body(&resource.body)),
            ("schema_version", resource.schema_version.into()),
            ("depends_on", json!(resource.depends_on)),
        ]);
        self.repeated(json, resource.repeat.as_ref())
    }

    fn call(&self, call: &CallOutline) -> Json {
        let mut json = without_empty([
            ("version_constraint", json!(call.version)),
            ("expressions", self.body(&call.arguments)),
            ("depends_on", json!(call.depends_on)),
        ]);
        json["source"] = self.0.json(&call.source);
        json["module"] = self.module(&call.module);
        self.repeated(json, call.repeat.as_ref())
    }

    fn repeated(&self, mut block: Json, repeat: Option<&(Repetition, ExpressionOutline)>) -> Json {
        // Terraform leaves out an expression that has neither a constant nor a reference.
        if let Some((repetition, expression)) = repeat
            && (expression.constant.is_some() || !expression.references.is_empty())
        {
            let key = if *repetition == Repetition::Count { "count_expression" } else { "for_each_expression" };
            block[key] = self.expression(expression);
        }
        block
    }

    fn variable(&self, variable: &VariableOutline) -> Json {
        let mut json =
            without_empty([("description", json!(variable.description)), ("sensitive", variable.sensitive.into())]);
        if let Some(default) = &variable.default {
            json["default"] = self.0.json(default);
        }
        json
    }

    fn output(&self, output: &OutputOutline) -> Json {
        let mut json = without_empty([
            ("description", json!(output.description)),
            ("sensitive", output.sensitive.into()),
            ("depends_on", json!(output.depends_on)),
        ]);
        json["expression"] = self.expression(&output.value);
        json
    }

    fn body(&self, body: &BodyOutline) -> Json {
        let part = |part: &PartOutline| match part {
            PartOutline::Expression(expression) => self.expression(expression),
            PartOutline::Block(body) => self.body(body),
            PartOutline::Blocks(bodies) => bodies.iter().map(|body| self.body(body)).collect(),
            PartOutline::LabelledBlocks(bodies) => {
                bodies.iter().map(|(label, body)| (label.as_str(), self.body(body))).collect()
            }
        };
        body.iter().map(|(name, one)| (name.as_str(), part(one))).collect()
    }

    fn expression(&self, expression: &ExpressionOutline) -> Json {
        let mut json = without_empty([("references", json!(expression.references))]);
        if let Some(constant) = &expression.constant {
            json["constant_value"] = self.0.json(constant);
        }
        json
    }
}

pub fn checks(outline: &Outline) -> Json {
    outline.checks.iter().map(check).collect()
}

fn check(check: &CheckOutline) -> Json {
    let CheckOutline { module, name, failures, is_decided } = check;
    let display = |module: &str| format!("{module}{}check.{name}", if module.is_empty() { "" } else { "." });
    let status = match (failures.is_empty(), is_decided) {
        (false, _) => "fail",
        (true, true) => "pass",
        (true, false) => "unknown",
    };
    let instance = |module: &str, messages: &[String]| {
        without_empty([
            ("address", without_empty([("to_display", display(module).into()), ("module", module.into())])),
            ("status", status.into()),
            ("problems", messages.iter().map(|message| json!({ "message": message })).collect()),
        ])
    };
    let instances: Json = match failures.is_empty() && module.is_root() {
        true => json!([instance("", &[])]),
        false => failures.iter().map(|(module, messages)| instance(module, messages)).collect(),
    };
    let module = module.to_string();
    let address = without_empty([
        ("kind", "check".into()),
        ("name", json!(name)),
        ("to_display", display(&module).into()),
        ("module", module.into()),
    ]);
    without_empty([("address", address), ("status", status.into()), ("instances", instances)])
}
