//! Logging in with a name and a password.

use std::time::Duration;

use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest};
use subtle::ConstantTimeEq;

use super::access::{Login, Mechanism};
use super::connection::Connection;
use super::error::check;
use super::scram::{Conversation, Scram};
use crate::engine::{BackendError, ErrorClass};

pub async fn log_in(connection: &mut Connection, login: &Login) -> Result<(), BackendError> {
    agree_on_mechanism(connection, login).await?;
    let last = match &login.mechanism {
        Mechanism::Plain => send(connection, format!("\0{}\0{}", login.username, login.password)).await?,
        Mechanism::Scram(scram) => converse(connection, login, *scram).await?,
        Mechanism::OAuthBearer(issuer) => {
            present(connection, &issuer.token(&login.username, &login.password).await?).await?
        }
    };
    if last.session_lifetime_ms > 0 {
        connection.expire_within(Duration::from_millis(last.session_lifetime_ms.unsigned_abs()));
    }
    Ok(())
}

async fn agree_on_mechanism(connection: &mut Connection, login: &Login) -> Result<(), BackendError> {
    let name = match login.mechanism {
        Mechanism::Plain => "PLAIN",
        Mechanism::Scram(scram) => scram.name(),
        Mechanism::OAuthBearer(_) => "OAUTHBEARER",
    };
    let answer = connection.call(|_| SaslHandshakeRequest::default().with_mechanism(name.into())).await?;
    check(answer.error_code, None).map_err(|error| {
        let offered: Vec<&str> = answer.mechanisms.iter().map(|name| name.as_str()).collect();
        let offered = if offered.is_empty() { "no SASL login".to_owned() } else { offered.join(", ") };
        BackendError { message: format!("{} takes {offered}, not {name}", connection.address), ..error }
    })
}

async fn converse(
    connection: &mut Connection,
    login: &Login,
    scram: Scram,
) -> Result<SaslAuthenticateResponse, BackendError> {
    let conversation = Conversation::new(scram, &login.username, hex::encode(rand::random::<[u8; 24]>()));
    let challenge = send(connection, conversation.opening()).await?;
    let proof = conversation.prove(&String::from_utf8_lossy(&challenge.auth_bytes), &login.password).await?;
    let last = send(connection, proof.message).await?;
    if last.auth_bytes.ct_eq(proof.expected_answer.as_bytes()).into() {
        return Ok(last);
    }
    let message = format!("{} could not prove that it holds the SCRAM credential", connection.address);
    Err(BackendError::new(ErrorClass::Denied, message))
}

/// Under RFC 7628, a broker answers an accepted token with nothing, and any other with its reasons.
async fn present(connection: &mut Connection, token: &str) -> Result<SaslAuthenticateResponse, BackendError> {
    let answer = send(connection, format!("n,,\x01auth=Bearer {token}\x01\x01")).await?;
    if answer.auth_bytes.is_empty() {
        return Ok(answer);
    }
    let reasons = String::from_utf8_lossy(&answer.auth_bytes);
    Err(BackendError::new(ErrorClass::Denied, format!("{} has refused the token: {reasons}", connection.address)))
}

async fn send(connection: &mut Connection, message: String) -> Result<SaslAuthenticateResponse, BackendError> {
    let answer = connection.call(|_| SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
    check(answer.error_code, answer.error_message.as_ref())?;
    Ok(answer)
}
