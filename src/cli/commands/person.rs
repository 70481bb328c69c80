use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time};
use crate::api::types::{Page, Person, PersonRequest};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;

#[derive(Subcommand)]
pub enum PersonCommand {
    /// List the people who have signed in
    List,
    /// Set a person's login at the forge, where it is not their name
    Set {
        /// Their name or id
        person: String,
        /// '' stands for their name
        #[arg(long, value_name = "LOGIN")]
        forge_login: String,
    },
    /// End a person's sessions, and stop their tokens until they sign in again
    SignOut {
        /// Their name or id
        person: String,
    },
}

impl PersonCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        match self {
            Self::List => {
                let people = list(&client).await?;
                let rows = people.iter().map(|it| {
                    let access = if it.has_access { "yes" } else { "no" }.to_owned();
                    let (groups, problem) = (or_dash(Some(it.groups.join(", "))), or_dash(it.problem.clone()));
                    [it.name.clone(), it.forge_login.clone(), access, time(it.signed_in_at), groups, problem]
                });
                let heading = ["NAME", "FORGE LOGIN", "ACCESS", "SIGNED IN (UTC)", "GROUPS", "PROBLEM"];
                console.result(&people, |page| table(page, heading, rows, "Nobody has signed in yet."))?;
            }
            Self::Set { person, forge_login } => {
                let body = PersonRequest { forge_login: Some(forge_login).filter(|login| !login.is_empty()) };
                let request = client.request(Method::PUT, &["people", &find(&client, &person).await?]);
                let stored: Person = client.json(request.json(&body)).await?;
                console.success(&stored, format_args!("{} is {} at the forge.", stored.name, stored.forge_login))?;
            }
            Self::SignOut { person } => {
                let id = find(&client, &person).await?;
                client.send(client.request(Method::DELETE, &["people", &id, "sessions"])).await?;
                console.success(&json!({"signed_out": id}), format_args!("Signed {person} out."))?;
            }
        }
        Ok(Outcome::Done)
    }
}

async fn list(client: &Client) -> Result<Vec<Person>> {
    client.json(client.get(&["people"])).await.map(|page: Page<Person>| page.items)
}

/// The id of the person who has this id or name.
async fn find(client: &Client, given: &str) -> Result<String> {
    let people = list(client).await?.into_iter().map(|person| (person.id.to_string(), person.name));
    match &Vec::from_iter(people.filter(|(id, name)| id == given || name == given).map(|(id, _)| id))[..] {
        [id] => Ok(id.clone()),
        [] => Err(Failure::new(ErrorCode::PersonNotFound, format!("Nobody called {given:?} has signed in."))),
        ids => Err(Failure::new(FailureCode::Usage, format!("Several people have that name: {}.", ids.join(", ")))),
    }
}
