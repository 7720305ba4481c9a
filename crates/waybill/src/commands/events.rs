use std::io::BufReader;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use waybill_server::api::EventsQuery;

use crate::cli::Options;
use crate::client::Client;
use crate::output;

#[derive(Args)]
pub struct Events {
    /// Keep printing events as they happen, until the broker stops
    #[arg(short, long)]
    follow: bool,
}

impl Events {
    pub fn run(self, options: &Options) -> Result<()> {
        let client = Client::find(options)?;
        let query = EventsQuery { follow: self.follow, ..EventsQuery::default() };
        let events = client.send(client.request(Method::GET, &["events"]).query(&query))?;
        output::stream(BufReader::new(events))
    }
}
