//! One file for each command or family of commands.

mod apply;
mod approve;
mod audit;
mod connect;
mod connection;
mod console;
mod drift;
mod drift_check;
mod env;
mod files;
mod fmt;
mod follow;
mod group;
mod import;
mod init;
mod inspect;
mod jobs;
mod login;
mod logs;
mod moving;
mod notification;
mod oidc;
mod output;
mod person;
mod plan;
mod policy;
mod progress;
mod provider;
mod remedy;
mod repository;
mod schema;
mod sign_in;
mod snapshot;
mod state;
mod table;
mod test;
mod token;
pub mod tour;
mod trust;
mod validate;
mod values;
mod variable;
mod version;
mod workspace;
mod write_back;

use clap::Subcommand;

use super::{Context, Outcome, Result};

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Have the server install the providers that a configuration needs
    Init(init::InitArgs),
    /// List all that is wrong or unsupported in a configuration, without a server
    Validate(validate::ValidateArgs),
    /// Rewrite files in the canonical style
    Fmt(fmt::FmtArgs),
    /// Show what an apply would change
    Plan(plan::PlanArgs),
    /// Run the module's test files on this machine, without a server
    Test(test::TestArgs),
    /// Evaluate expressions against the configuration and the state
    Console(console::ConsoleArgs),
    /// Show a saved plan
    Show(plan::ShowArgs),
    /// Approve someone else's plan
    Approve(approve::ApproveArgs),
    /// Plan, ask, and make the changes
    Apply(apply::ApplyArgs),
    /// Delete all that the workspace manages
    Destroy(apply::DestroyArgs),
    /// Take what is live as the new baseline, without asking
    Refresh(apply::RefreshArgs),
    /// List the workspace's plans, newest first
    Plans(jobs::ListArgs),
    /// List the workspace's applies, newest first
    Applies(jobs::ListArgs),
    /// Compare what is live with what was last applied
    Drift(drift::DriftArgs),
    /// Write the import block and the resource block for a live object
    Import(import::ImportArgs),
    /// Describe a native backend or one of its types, without a server
    Schema(schema::SchemaArgs),
    /// Print what depends on what, for Graphviz
    Graph(inspect::InspectArgs),
    /// List the providers that each module needs
    Providers(inspect::InspectArgs),
    /// Check that every module can be fetched
    Get(inspect::GetArgs),
    /// Show trueup's version, and that of the language which it reads
    Version,
    /// Show the outputs
    Output(output::OutputArgs),
    /// Read, edit, import and export the state
    #[command(subcommand)]
    State(state::StateCommand),
    /// Compare trueup's plan with Terraform's, rehearse the way back, and hand the workspace over
    Move(moving::MoveArgs),
    /// Read the state's history, and go back in it
    #[command(subcommand)]
    Snapshot(snapshot::SnapshotCommand),
    /// Apply the documents of an earlier snapshot again
    Rollback(apply::RollbackArgs),
    /// Add provider plugins to a server's plugin folder
    #[command(subcommand)]
    Provider(provider::ProviderCommand),
    /// Store this machine's credentials for a backend as the workspace's connection
    Connect(connect::ConnectArgs),
    /// List, test and remove the workspace's connections
    #[command(subcommand, alias = "connections")]
    Connection(connection::ConnectionCommand),
    /// Store values for the root module's variables on the server
    #[command(subcommand, alias = "variables")]
    Variable(variable::VariableCommand),
    /// Store environment variables for the workspace's plugins and commands
    #[command(subcommand)]
    Env(env::EnvCommand),
    /// List, fetch and forget the files that plugins and commands have written
    #[command(subcommand)]
    Files(files::FilesCommand),
    /// Show the issuer of jobs' OIDC tokens, and replace its key
    #[command(subcommand)]
    Oidc(oidc::OidcCommand),
    /// Manage the Rego policies that every plan of the workspace must pass
    #[command(subcommand, alias = "policies")]
    Policy(policy::PolicyCommand),
    /// Bind the workspace to a repository, and plan its pull requests and merges
    #[command(subcommand, alias = "repo")]
    Repository(repository::RepositoryCommand),
    /// Send webhooks or Slack messages about drift, plans and applies
    #[command(subcommand, alias = "notifications")]
    Notification(notification::NotificationCommand),
    /// List, select, set up and delete workspaces
    #[command(subcommand, alias = "workspaces")]
    Workspace(workspace::WorkspaceCommand),
    /// Sign in to a server, in a browser
    Login(login::LoginArgs),
    /// End the sign-in of `trueup login`
    Logout,
    /// Set the OpenID Connect issuer at which people sign in
    #[command(subcommand)]
    SignIn(sign_in::SignInCommand),
    /// Give the issuer's groups roles in workspaces
    #[command(subcommand, alias = "groups")]
    Group(group::GroupCommand),
    /// List the people who have signed in, and sign one out
    #[command(subcommand, alias = "people")]
    Person(person::PersonCommand),
    /// Create, list and revoke API tokens
    #[command(subcommand, alias = "tokens")]
    Token(token::TokenCommand),
    /// Let pipelines exchange their OIDC token for one of trueup's
    #[command(subcommand, alias = "trusts")]
    Trust(trust::TrustCommand),
    /// Show who did what
    Audit(audit::AuditArgs),
}

impl ClientCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Self::Init(arguments) => init::init(context, arguments).await,
            Self::Validate(arguments) => validate::validate(context, arguments).await,
            Self::Plan(arguments) => plan::plan(context, arguments).await,
            Self::Test(arguments) => test::test(context, arguments).await,
            Self::Console(arguments) => console::console(context, arguments).await,
            Self::Show(arguments) => plan::show(context, arguments).await,
            Self::Approve(arguments) => approve::approve(context, arguments).await,
            Self::Apply(arguments) => apply::apply(context, arguments).await,
            Self::Destroy(arguments) => apply::destroy(context, arguments).await,
            Self::Refresh(arguments) => apply::refresh(context, arguments).await,
            Self::Plans(arguments) => jobs::plans(context, arguments).await,
            Self::Applies(arguments) => jobs::applies(context, arguments).await,
            Self::Fmt(arguments) => fmt::fmt(context, arguments),
            Self::Graph(source) => inspect::graph(context, source).await,
            Self::Providers(source) => inspect::providers(context, source).await,
            Self::Get(arguments) => inspect::get(context, arguments).await,
            Self::Version => version::version(context),
            Self::Drift(arguments) => drift::drift(context, arguments).await,
            Self::Import(arguments) => import::import(context, arguments).await,
            Self::Schema(arguments) => schema::schema(context, arguments),
            Self::Output(arguments) => output::output(context, arguments).await,
            Self::State(command) => command.run(context).await,
            Self::Move(arguments) => moving::hand_over(context, arguments).await,
            Self::Snapshot(command) => command.run(context).await,
            Self::Provider(command) => command.run(context).await,
            Self::Rollback(arguments) => apply::rollback(context, arguments).await,
            Self::Connect(arguments) => connect::connect(context, arguments).await,
            Self::Connection(command) => command.run(context).await,
            Self::Variable(command) => command.run(context).await,
            Self::Env(command) => command.run(context).await,
            Self::Files(command) => command.run(context).await,
            Self::Oidc(command) => command.run(context).await,
            Self::Policy(command) => command.run(context).await,
            Self::Workspace(command) => command.run(context).await,
            Self::Login(arguments) => login::login(context, arguments).await,
            Self::Logout => login::logout(context).await,
            Self::SignIn(command) => command.run(context).await,
            Self::Group(command) => command.run(context).await,
            Self::Person(command) => command.run(context).await,
            Self::Token(command) => command.run(context).await,
            Self::Repository(command) => command.run(context).await,
            Self::Notification(command) => command.run(context).await,
            Self::Trust(command) => command.run(context).await,
            Self::Audit(arguments) => audit::audit(context, arguments).await,
        }
    }
}
