//! Evaluates an expression over a few files, and prints it as `tofu console` does, on one line.

use std::sync::Arc;

use crate::lang::errors::invalid;
use crate::lang::interpreter::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope};
use crate::lang::reference::Reference;
use crate::lang::run::Run;
use crate::lang::syntax::{self, Expr};
use crate::model::{Code, Data, FilePath, Files, Place, Str, Type, Value};

pub const PLANNED_AT: &str = "2031-02-03T04:05:06Z";

const FILES: [(&str, &[u8]); 5] = [
    ("data/a.txt", "héllo\n".as_bytes()),
    ("data/b.bin", b"\xff\x00\x01"),
    ("data/list.tftpl", b"%{ for n in names ~}\n- ${upper(n)}\n%{ endfor ~}\n"),
    ("data/sub/self.tftpl", br#"${templatefile("data/sub/self.tftpl", {})}"#),
    ("data/sub/value.tftpl", b"${value}"),
];

pub struct Console {
    budget: Budget,
    environment: Arc<FunctionEnvironment>,
}

impl Console {
    pub fn planning() -> Self {
        Self::new(false)
    }

    pub fn applying() -> Self {
        Self::new(true)
    }

    fn new(applying: bool) -> Self {
        let files: Files =
            FILES.iter().map(|(path, bytes)| (FilePath::new(path).unwrap(), Arc::from(*bytes))).collect();
        let run = Run {
            folder: None,
            home: None,
            workspace: "default".into(),
            applying,
            planned_at: PLANNED_AT.into(),
            functions: Default::default(),
        };
        Self {
            budget: Budget::default(),
            environment: Arc::new(FunctionEnvironment::new(Arc::new(files), FilePath::ROOT, Some(run))),
        }
    }

    pub fn run(&mut self, text: &str) -> EvalResult {
        self.evaluate(&parse(text))
    }

    /// `unknown.string`, `unknown.list` and so on are unknown values of those types.
    pub fn evaluate(&mut self, expression: &Expr) -> EvalResult {
        let types = [
            ("any", Type::Dynamic),
            ("bool", Type::Bool),
            ("number", Type::Number),
            ("string", Type::String),
            ("list", Type::list(Type::String)),
            ("set", Type::set(Type::String)),
            ("map", Type::map(Type::String)),
        ];
        let unknown = Value::object(types.map(|(name, ty)| (name, Value::unknown(ty))));
        Interpreter::new(self, vec![("unknown".into(), unknown)]).evaluate(expression)
    }

    pub fn call(&mut self, function: &str, arguments: &[Value]) -> EvalResult {
        let bindings = vec![(Str::from("arguments"), Value::tuple(arguments.iter().cloned()))];
        Interpreter::new(self, bindings).evaluate(&parse(&format!("{function}(arguments...)")))
    }
}

impl Scope for Console {
    fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        Some(self.environment.clone())
    }

    fn read(&mut self, _: &Reference, _: Option<&Value>) -> EvalResult<Lookup> {
        Err(invalid("Nothing is declared here", "").into())
    }
}

pub fn parse(text: &str) -> Expr {
    syntax::parse_expression(text, &Place { file: FilePath::ROOT, line: 1, column: 1 }).unwrap()
}

pub fn printed(outcome: &EvalResult) -> String {
    let problem = match outcome {
        Ok(value) => return shown(value),
        Err(problems) => problems.iter().next().unwrap(),
    };
    let kind = if problem.code == Code::LimitExceeded { "limit" } else { "error" };
    format!("{kind}: {}", problem.detail)
}

fn shown(value: &Value) -> String {
    let items = || format!("[{}]", value.items().iter().map(shown).collect::<Vec<_>>().join(", "));
    let entries = || match value.entries() {
        [] => "{}".to_owned(),
        entries => {
            let entries: Vec<String> = entries.iter().map(|(key, part)| format!("{key} = {}", shown(part))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
    };
    match value.data() {
        Data::Unknown(_) => "(unknown)".to_owned(),
        _ if value.is_hidden() => "(sensitive)".to_owned(),
        Data::Null(ty) if ty.is_primitive() => format!("to{ty}(null)"),
        Data::List(_) => format!("tolist({})", items()),
        Data::Set(_) => format!("toset({})", items()),
        Data::Tuple(_) => items(),
        Data::Map(_) => format!("tomap({})", entries()),
        Data::Object(_) => entries(),
        _ => value.to_string(),
    }
}
