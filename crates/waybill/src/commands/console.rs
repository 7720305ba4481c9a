//! `console`.

use anyhow::Result;
use serde_json::json;
use waybill_server::api::SignInCode;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, say};

pub fn run(options: &Options) -> Result<()> {
    let link = link(&Client::find(options)?)?;
    if options.json { output::json(&json!({ "console": link })) } else { say(link) }
}

pub fn link(client: &Client) -> Result<String> {
    let invitation: SignInCode = client.post(&["sign-in-codes"], &())?;
    Ok(invitation.link(client.url().as_str()))
}
