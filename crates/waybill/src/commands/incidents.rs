use anyhow::Result;
use waybill_engine::IncidentView;

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, count, local_time, say};

pub fn run(options: &Options) -> Result<()> {
    let incidents: Vec<IncidentView> = Client::find(options)?.get(&["incidents"], &())?;
    if options.json {
        return output::json(&incidents);
    }
    let Some(largest) = incidents.first() else {
        return say("No incidents: no failure is parked, and no port is holding for an outage.");
    };
    for incident in &incidents {
        let IncidentView { id, queue, code, stage, description, .. } = incident;
        let state = if incident.outage { "held by an outage" } else { "parked" };
        let (first, last) = (local_time(incident.first), local_time(incident.last));
        let sample = incident.sample.as_ref().map(|item| format!(", such as {}", item.id));
        let (items, sample) = (count(incident.count, "item"), sample.unwrap_or_default());
        say(format_args!("{id}  {items} {state} on {queue}{sample}"))?;
        say(format_args!("  {code} at {}: {description}", stage.as_str()))?;
        say(format_args!("  first {first}, last {last}\n"))?;
    }
    let verb = if largest.outage { "list" } else { "resume" };
    let command = options.command(&format!("{verb} --incident {}", largest.id));
    say(format_args!("To {verb} the items of one: {command}"))
}
