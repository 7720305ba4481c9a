use anyhow::Result;
use clap::Args;
use waybill_engine::diagnosis::{Check, Excerpt, Position, Prospect, Why};

use crate::cli::Options;
use crate::client::Client;
use crate::output::{self, say};

#[derive(Args)]
pub struct Explain {
    /// An item, or a message that has one item
    id: String,
}

impl Explain {
    pub fn run(self, options: &Options) -> Result<()> {
        let why: Why = Client::find(options)?.get(&["items", &self.id, "why"], &())?;
        if options.json {
            return output::json(&why);
        }
        let item = &why.item;
        say(format_args!("{} is {} on {}.", item.id, item.state.as_str(), item.queue))?;
        let Some(failure) = &item.failure else { return say("It has not failed.") };
        say(output::failure(failure))?;
        failure.detail.iter().try_for_each(|detail| say(format_args!("  {detail}")))?;
        let is_news = |now: &&Check| {
            now.failure.as_ref().is_none_or(|again| again.description != failure.description)
        };
        if let Some(now) = why.now.as_ref().filter(is_news) {
            say(format_args!("\n{}", prospect(now)))?;
        }
        if let Some((excerpt, place)) = why.excerpt.as_ref().zip(why.place) {
            quote(excerpt, place)?;
        }
        for near in &why.near_misses {
            let verdict = if near.clauses.is_empty() { "matches, but" } else { "wants" };
            say(format_args!("\n{} {verdict}", near.subscriber))?;
            for clause in &near.clauses {
                say(format_args!("  {}\n    but {}", clause.clause, clause.explanation))?;
            }
            near.obstacles.iter().try_for_each(|obstacle| say(format_args!("  {obstacle}")))?;
        }
        Ok(())
    }
}

pub fn prospect(check: &Check) -> String {
    match (&check.failure, check.outcome) {
        (Some(failure), _) => format!("It would now fail with {}", output::failure(failure)),
        (_, Prospect::Untried) => "Only its destination can say whether it would now pass.".into(),
        _ if check.subscribers.is_empty() => "It would now pass.".into(),
        _ => format!("It would now pass, and go to {}.", check.subscribers.join(", ")),
    }
}

fn quote(excerpt: &Excerpt, place: Position) -> Result<()> {
    say("")?;
    for line in &excerpt.lines {
        let is_there = line.number == place.line;
        let mark = if is_there { '>' } else { ' ' };
        say(format_args!("{mark}{:>6} | {}", line.number, line.text.replace('\t', " ")))?;
        if let Some(column) = place.column.filter(|_| is_there) {
            say(format_args!("        | {:>1$}", "^", column - excerpt.skipped))?;
        }
    }
    Ok(())
}
