//! `show --as-test`.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use waybill_core::{Name, Stage, names};
use waybill_engine::ItemView;
use waybill_server::api::BodyQuery;

use crate::client::Client;
use crate::output::say;

#[derive(Deserialize)]
struct Shown {
    #[serde(flatten)]
    item: ItemView,
    caller: Option<String>,
    context: Value,
}

/// It expects what happened, so it passes until the cause is mended. Values are JSON, which YAML reads.
pub fn print_case(client: &Client, id: &str) -> Result<()> {
    let Shown { item, caller, context } = client.get(&["items", id], &())?;
    let text = |name: Name| context[name.as_str()]["value"].as_str();
    let port = text(names::RECEIVE_PORT_NAME).with_context(|| {
        format!("{} came through no receive port, so it makes no case", item.id)
    })?;
    let request = client.request(Method::GET, &["items", id, "body"]);
    let bytes = client.send(request.query(&BodyQuery { original: true }))?.bytes()?;
    let body = str::from_utf8(&bytes).ok().filter(|text| !text.contains(['\u{feff}', '\0']));
    let encoded = body.is_none().then(|| BASE64_STANDARD.encode(&bytes));
    let mut lines =
        vec![format!("- name: {}", json!(format!("item {} of {}", item.id, item.queue)))];
    let inputs = [
        ("port", Some(port)),
        ("location", text(names::RECEIVE_LOCATION_NAME)),
        ("content_type", text(names::HTTP_CONTENT_TYPE)),
        ("file_name", text(names::FILE_RECEIVED_FILE_NAME)),
        ("caller", caller.as_deref()),
        ("body", body),
        ("body_base64", encoded.as_deref()),
    ];
    lines.extend(
        inputs.iter().filter_map(|(key, value)| Some(format!("  {key}: {}", json!((*value)?)))),
    );
    lines.push("  expect:".into());
    let queue = json!(text(names::QC_APPLICATION).unwrap_or(&item.queue));
    match item.failure.filter(|failure| !matches!(failure.stage, Stage::Transmit | Stage::Play)) {
        Some(failure) => {
            let sender = item.location.is_none().then(|| format!("port: {queue}, "));
            let (sender, code, stage) =
                (sender.unwrap_or_default(), json!(failure.code), failure.stage.as_str());
            lines.push(
                "    # Once the cause is mended, expect `subscribers: [NAME]` instead.".into(),
            );
            lines.push(format!("    failure: {{ {sender}code: {code}, stage: {stage} }}"));
        }
        None => lines.push(format!("    reaches: [{queue}]")),
    }
    say(lines.join("\n"))
}
