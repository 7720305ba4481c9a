//! `resume`, `move` and `terminate`: the verbs that act on ids or on a selection.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::value::to_raw_value;
use waybill_engine::{Report, Selection};
use waybill_server::api::{ActRequest, Count};

use super::selection::Selectors;
use super::{jobs, list};
use crate::cli::{Options, Usage};
use crate::client::Client;
use crate::output::{self, count, note, say};

#[derive(Args)]
pub struct Items {
    /// Items or messages, in place of a selection
    #[arg(value_name = "ID", conflicts_with_all = ["Selectors", "all"])]
    ids: Vec<String>,
    /// Act on a selection without asking
    #[arg(short, long)]
    yes: bool,
    /// At most this many items a second
    #[arg(long, value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    #[command(flatten)]
    selectors: Selectors,
    /// Every item that the command applies to
    #[arg(long)]
    all: bool,
}

#[derive(Args)]
pub struct Resume {
    /// Move an orchestration's instances to the current script, unless their replay would differ
    #[arg(long)]
    upgrade: bool,
    /// Go on through a selection even if its items fail as before
    #[arg(long)]
    unchecked: bool,
    #[command(flatten)]
    items: Items,
}

#[derive(Args)]
pub struct Move {
    /// The queue to put them on
    #[arg(long, value_name = "QUEUE")]
    to: String,
    /// Replace the calls with those in this file: {"calls": [...]}
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// Set a property; QC.Component sends the calls to another component
    #[arg(long, value_name = "PROPERTY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    items: Items,
}

#[derive(Args)]
pub struct Terminate {
    /// Also remove the bodies at once
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    items: Items,
}

struct Verb<'a> {
    name: &'a str,
    past: &'a str,
    /// What follows the items in a sentence.
    rest: &'a str,
}

impl Move {
    pub fn run(self, options: &Options) -> Result<()> {
        let mut request =
            ActRequest { set: self.set.into_iter().collect(), ..ActRequest::default() };
        if let Some(file) = &self.body {
            let text = fs::read_to_string(file)
                .with_context(|| format!("cannot read {} as UTF-8 text", file.display()))?;
            request.body = Some(to_raw_value(text.trim_start_matches('\u{feff}'))?);
        }
        let verb = Verb { name: "move", past: "Moved", rest: &format!(" to {}", self.to) };
        self.items.act(&verb, ActRequest { to: Some(self.to), ..request }, options)
    }
}

impl Terminate {
    pub fn run(self, options: &Options) -> Result<()> {
        let rest = if self.purge { ", bodies and all" } else { "" };
        let request = ActRequest { purge: self.purge, ..ActRequest::default() };
        self.items.act(&Verb { name: "terminate", past: "Terminated", rest }, request, options)
    }
}

impl Resume {
    pub fn run(self, options: &Options) -> Result<()> {
        let rest = if self.upgrade { " on the current script" } else { "" };
        let request = ActRequest {
            upgrade: self.upgrade,
            unchecked: self.unchecked,
            ..ActRequest::default()
        };
        self.items.act(&Verb { name: "resume", past: "Resumed", rest }, request, options)
    }
}

impl Items {
    fn act(self, verb: &Verb, request: ActRequest, options: &Options) -> Result<()> {
        let selection = self.ids.is_empty().then(|| Selection::from(self.selectors));
        if selection == Some(Selection::default()) && !self.all {
            bail!(Usage(format!(
                "say what to {}: ids, a selection such as --queue NAME or --state suspended, or --all",
                verb.name
            )));
        }
        let client = Client::find(options)?;
        let mut request = ActRequest { ids: self.ids, selection, rate: self.rate, ..request };
        if let Some(selection) = request.selection.clone().filter(|_| !self.yes) {
            let preview = ActRequest { preview: true, ..request.clone() };
            let report: Report = client.post(&[verb.name], &preview)?;
            if report.count == 0 {
                return verb.tell(Count { count: 0 }, options);
            }
            verb.confirm(&report)?;
            request.selection = Some(Selection { before: Some(report.before), ..selection });
        }
        if request.selection.is_none() {
            return verb.tell(client.post(&[verb.name], &request)?, options);
        }
        let job = client.post(&[verb.name], &ActRequest { detach: true, ..request })?;
        let job = jobs::follow(&client, job, options)?;
        let shortfall = job.shortfall();
        if options.json || shortfall.is_none() {
            verb.tell(Count { count: job.count }, options)?;
        }
        shortfall.map_or(Ok(()), |why| bail!(why))
    }
}

impl Verb<'_> {
    fn confirm(&self, report: &Report) -> Result<()> {
        note(list::table(&report.sample));
        if report.count > report.sample.len() {
            note(format_args!("… and {} more", report.count - report.sample.len()));
        }
        let plan = format!("{} {}{}", self.name, count(report.count, "item"), self.rest);
        if !io::stdin().is_terminal() {
            bail!(Usage(format!("nothing was changed. Add --yes to {plan}")));
        }
        write!(io::stderr(), "\nThis will {plan}. Go on? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "nothing was changed"
        );
        Ok(())
    }

    fn tell(&self, done: Count, options: &Options) -> Result<()> {
        match done.count {
            _ if options.json => output::json(&done),
            0 => say(format_args!("The selection holds nothing to {}.", self.name)),
            some => say(format_args!("{} {}{}.", self.past, count(some, "item"), self.rest)),
        }
    }
}

pub(super) fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate > 0.0);
    rate.ok_or("write a number above 0")
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as Prefix.Name=VALUE")?;
    Ok((name.into(), value.into()))
}
