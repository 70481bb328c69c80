//! Checks the store's SQL against the schema: Postgres prepares every statement in `src/store`.
//!
//! A statement is a literal, or a `concat!` of literals and of the store's own macros. sqlx takes no other text
//! without `AssertSqlSafe` or a `QueryBuilder`, which this test refuses, so no statement can avoid it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use sqlx::{AssertSqlSafe, Executor, PgConnection, SqlSafeStr};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, ExprLit, Lit, Token};

use crate::support::database::Database;

/// The ways to hand sqlx a text that is made at run time.
const RUN_TIME_SQL: [&str; 3] = ["AssertSqlSafe", "QueryBuilder", "leak"];
const QUERY_FUNCTIONS: [&str; 4] = ["query", "query_as", "query_scalar", "raw_sql"];

/// The calls that get their statement from a variable, by file and by the variable's or the field's name. The
/// statements themselves are constants, and are found where they are written.
const INDIRECT_CALLS: [(&str, &str); 6] = [
    ("encryption/rotation.rs", "list"),
    ("encryption/rotation.rs", "read"),
    ("encryption/rotation.rs", "write"),
    ("state/entries.rs", "sql"),
    ("upkeep/retention.rs", "sql"),
    // The demo runs this one on the Postgres that it manages, which has none of trueup's tables.
    ("postgres/private/socket.rs", "statement"),
];

struct Statement {
    file: String,
    sql: String,
}

/// A `macro_rules!` with one rule, whose parameters are all literals.
struct Template {
    parameters: Vec<String>,
    body: String,
}

#[derive(Default)]
struct Finder {
    templates: HashMap<String, Template>,
    constants: HashMap<String, Expr>,
    file: String,
    statements: Vec<Statement>,
    /// The places with SQL that is not a whole constant.
    problems: Vec<String>,
}

impl Template {
    fn parse(rules: &str) -> Option<Self> {
        static RULE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^\(((?:\s*\$\s*\w+\s*:\s*literal\s*,?)*)\)\s*=>\s*\{(.*)\}\s*;?\s*$").expect("a pattern")
        });
        let rule = RULE.captures(rules)?;
        let names = rule[1].split(',').filter_map(|parameter| parameter.split_once(':'));
        let parameters = names.map(|(name, _)| name.trim_matches(['$', ' ']).to_owned()).collect();
        Some(Self { parameters, body: rule[2].to_owned() })
    }

    fn expand(&self, arguments: &[String]) -> Option<Expr> {
        let mut body = self.body.clone();
        for (name, argument) in self.parameters.iter().zip(arguments) {
            body = body.replace(&format!("$ {name}"), &format!("{argument:?}"));
        }
        syn::parse_str(&body).ok()
    }
}

impl Finder {
    /// Takes each file's path and source.
    fn search(sources: &[(String, String)]) -> Self {
        let parse = |(path, source): &(String, String)| syn::parse_file(source).expect(path);
        let files = Vec::from_iter(sources.iter().map(parse));
        let mut finder = Self::default();
        for item in files.iter().flat_map(|file| &file.items) {
            if let syn::Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. }) = item {
                let template = Template::parse(&mac.tokens.to_string());
                finder.templates.extend(template.map(|template| (name.to_string(), template)));
            }
        }
        for ((path, _), file) in sources.iter().zip(&files) {
            let constants = file.items.iter().filter_map(|item| match item {
                syn::Item::Const(constant) => Some((constant.ident.to_string(), (*constant.expr).clone())),
                _ => None,
            });
            (finder.file, finder.constants) = (path.clone(), constants.collect());
            finder.visit_file(file);
        }
        finder
    }

    /// The value of an expression that is a constant text.
    fn text(&self, expression: &Expr) -> Option<String> {
        match expression {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            Expr::Macro(call) if call.mac.path.is_ident("concat") => Some(self.arguments(&call.mac)?.concat()),
            Expr::Macro(call) => self.text(&self.expand(&call.mac)?),
            _ => None,
        }
    }

    fn arguments(&self, call: &syn::Macro) -> Option<Vec<String>> {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
        arguments.iter().map(|argument| self.text(argument)).collect()
    }

    fn expand(&self, call: &syn::Macro) -> Option<Expr> {
        self.templates.get(&call.path.get_ident()?.to_string())?.expand(&self.arguments(call)?)
    }

    fn add(&mut self, sql: &str) {
        // Postgres prepares one statement at a time.
        for sql in sql.split("; ") {
            if !self.statements.iter().any(|known| known.sql == sql) {
                self.statements.push(Statement { file: self.file.clone(), sql: sql.to_owned() });
            }
        }
    }

    /// Whatever a query function is given is a statement, even if it does not look like one.
    fn add_argument(&mut self, argument: &Expr) {
        let name = match argument {
            Expr::Path(variable) => variable.path.get_ident().map(ToString::to_string),
            Expr::Field(syn::ExprField { member: syn::Member::Named(field), .. }) => Some(field.to_string()),
            _ => None,
        };
        let constant = name.as_ref().and_then(|name| self.constants.get(name));
        match self.text(constant.unwrap_or(argument)) {
            Some(sql) => self.add(&sql),
            None if name.is_some_and(|name| INDIRECT_CALLS.contains(&(self.file.as_str(), name.as_str()))) => {}
            None => self.problems.push(format!("{}: a query's text is no constant", self.file)),
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_expr(&mut self, expression: &Expr) {
        match self.text(expression) {
            Some(text) if looks_like_sql(&text) => self.add(&text),
            Some(_) => {}
            None => visit::visit_expr(self, expression),
        }
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let (Expr::Path(function), Some(argument)) = (&*call.func, call.args.first())
            && function.path.segments.last().is_some_and(|last| QUERY_FUNCTIONS.iter().any(|name| last.ident == name))
        {
            self.add_argument(argument);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        // A template is checked where it is used.
        if !item.ident.as_ref().is_some_and(|name| self.templates.contains_key(&name.to_string())) {
            self.visit_macro(&item.mac);
        }
    }

    /// A macro that gives a constant text never gets here.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let tokens = call.tokens.to_string();
        if let Some(expanded) = self.expand(call) {
            self.visit_expr(&expanded);
        } else if looks_like_sql(&tokens) || RUN_TIME_SQL.iter().any(|name| tokens.contains(name)) {
            self.problems.push(format!("{}: a macro holds SQL that cannot be read whole", self.file));
        }
    }

    fn visit_ident(&mut self, name: &syn::Ident) {
        if RUN_TIME_SQL.iter().any(|banned| name == banned) {
            self.problems.push(format!("{}: {name} makes SQL at run time", self.file));
        }
    }

    /// Documentation may quote SQL.
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

fn looks_like_sql(text: &str) -> bool {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(SELECT|INSERT|UPDATE|DELETE|FROM|WHERE|SET|NOTIFY)\s").expect("a pattern"));
    KEYWORD.is_match(text)
}

fn store_sources() -> Vec<(String, String)> {
    let store = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store");
    let paths = ignore::Walk::new(&store).map(|entry| entry.expect("a readable folder").into_path());
    let source = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&store).expect("a path in the store").display().to_string();
        (name, std::fs::read_to_string(&path).expect("a readable file"))
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(source).collect()
}

fn search_in(source: &str) -> Finder {
    Finder::search(&[("sample.rs".to_owned(), source.to_owned())])
}

async fn migrate(database: &Database) -> PgConnection {
    trueup::store::Database::at_url(&database.url).await.expect("the migrations");
    database.connect().await
}

/// Postgres's error for each statement that it cannot prepare.
async fn refusals(connection: &mut PgConnection, statements: &[Statement]) -> Vec<String> {
    let mut refusals = Vec::new();
    for Statement { file, sql } in statements {
        if let Err(error) = connection.prepare(AssertSqlSafe(sql.clone()).into_sql_str()).await {
            refusals.push(format!("{file}: {error}\n{sql}"));
        }
    }
    refusals
}

#[test]
fn every_statement_of_the_store_is_a_whole_constant() {
    let Finder { statements, problems, .. } = Finder::search(&store_sources());
    assert_eq!(problems, [""; 0]);
    // There is one of each form: a literal, an array's element, a `concat!`, and a macro with parameters.
    for part in ["DELETE FROM sessions", "DELETE FROM blobs", "WHERE p.id = $1", "UPDATE outbox SET message = fresh"] {
        assert!(statements.iter().any(|statement| statement.sql.contains(part)), "{part}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn postgres_prepares_every_statement_of_the_store() {
    let database = Database::create().await;
    let statements = Finder::search(&store_sources()).statements;
    let refusals = refusals(&mut migrate(&database).await, &statements).await;
    assert!(refusals.is_empty(), "of {} statements:\n\n{}", statements.len(), refusals.join("\n\n"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_column_or_table_is_refused_wherever_it_is_written() {
    let database = Database::create().await;
    let mut connection = migrate(&database).await;
    for (right, wrong) in [
        ("SELECT serial FROM workspaces WHERE id = $1 FOR NO", "SELECT no_such FROM workspaces WHERE id = $1 FOR NO"),
        ("DELETE FROM blobs b", "DELETE FROM no_such b"),
        ("p.requested_by, p.requester_id", "p.no_such, p.requester_id"),
        (r#""bindings", "credentials""#, r#""bindings", "no_such""#),
    ] {
        let mut sources = store_sources();
        sources.retain(|(_, source)| source.contains(right));
        sources.iter_mut().for_each(|(_, source)| *source = source.replace(right, wrong));
        let refusals = refusals(&mut connection, &Finder::search(&sources).statements).await;
        let names_it = |refusal: &String| refusal.contains("no_such") && refusal.contains("does not exist");
        assert!(!refusals.is_empty() && refusals.iter().all(names_it), "{wrong}: {refusals:?}");
    }
}

#[test]
fn sql_that_is_not_a_whole_constant_is_a_problem() {
    for body in [
        "sqlx::query(AssertSqlSafe(text))",
        "sqlx::query_as(text)",
        r#"sqlx::query(concat!("select 1 ", unknown!()))"#,
        r#"format!("SELECT * FROM {table}")"#,
        "sqlx::QueryBuilder::new(start)",
        "connection.execute(&*text.leak())",
    ] {
        assert!(!search_in(&format!("fn f() {{ {body}; }}")).problems.is_empty(), "{body}");
    }
    let misspelled = search_in(r#"const Q: &str = "selct 1"; fn f() { sqlx::query(Q); }"#);
    assert_eq!(misspelled.statements[0].sql, "selct 1");
}
