use anyhow::Result;
use clap::Args;
use waybill_engine::diagnosis::{Found, Search};

use super::list;
use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, count, local_time, say};

#[derive(Args)]
pub struct Find {
    /// A filter, such as 'Order.Id == 4711'
    #[arg(long = "where", value_name = "FILTER")]
    filter: String,
    /// The newest this many messages
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
}

impl Find {
    pub fn run(self, options: &Options) -> Result<()> {
        let search = Search { filter: self.filter, limit: Some(self.limit) };
        let found: Vec<Found> = Client::find(options)?.get(&["find"], &search)?;
        if options.json {
            return output::json(&found);
        }
        for message in &found {
            let (id, received) = (message.message_id, local_time(message.received));
            say(format_args!("Message {id}, received {received}"))?;
            say(list::table(&message.items).indented())?;
            if !message.error_items.is_empty() {
                say(format_args!(
                    "Its error messages\n{}",
                    list::table(&message.error_items).indented()
                ))?;
            }
            say("")?;
        }
        match found.len() {
            0 => say("No message matches, among those that are open or still in history."),
            all if all == self.limit => {
                say(format_args!("These are the newest {all}: see --limit."))
            }
            all => say(format_args!("{}.", count(all, "message"))),
        }
    }
}
