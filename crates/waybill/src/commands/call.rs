use anyhow::Result;
use clap::Args;
use serde_json::value::RawValue;
use waybill_core::Calls;
use waybill_server::api::Recorded;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, say};

#[derive(Args)]
pub struct Call {
    #[arg(value_name = "APP.COMPONENT", value_parser = target, help = "The component to call")]
    target: (String, String),
    /// The method to call
    method: String,
    /// Its arguments, each as JSON: 7, true, '"text"', '{"id": 7}'
    #[arg(value_name = "JSON", value_parser = argument, allow_negative_numbers = true)]
    args: Vec<Box<RawValue>>,
    /// From 0 to 7; higher plays first [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u8).range(..=i64::from(Calls::TOP_PRIORITY)))]
    priority: Option<u8>,
    /// A text to know the message by, kept as QC.Label
    #[arg(long)]
    label: Option<String>,
}

impl Call {
    pub fn run(self, options: &Options) -> Result<()> {
        let Call { target: (application, component), method, args, priority, label } = self;
        let calls = vec![waybill_core::Call::Method { method, args }];
        let recorded: Recorded = Client::find(options)?.post(
            &["apps", &application, &component],
            &Calls { calls, priority, label, ..Calls::default() },
        )?;
        if options.json {
            return output::json(&recorded);
        }
        let show = options.command(&format!("show {}", recorded.id));
        say(format_args!("Recorded. See how it plays: {show}"))
    }
}

fn target(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('.') {
        Some((application, component)) if !application.is_empty() && !component.is_empty() => {
            Ok((application.into(), component.into()))
        }
        _ => Err("name the application and the component, as in Bank.Account"),
    }
}

fn argument(text: &str) -> Result<Box<RawValue>, String> {
    RawValue::from_string(text.into()).map_err(|_| {
        let as_string = serde_json::Value::from(text).to_string().replace('\'', r"'\''");
        format!(
            "it is not JSON. To pass it as a string, keep the quotes from the shell: '{as_string}'"
        )
    })
}
