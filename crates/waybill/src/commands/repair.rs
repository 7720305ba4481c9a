use std::fmt::Write as _;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use clap::{ArgGroup, Args};
use reqwest::Method;
use serde::Deserialize;
use waybill_engine::diagnosis::{Difference, RepairPreview, Repaired};
use waybill_server::api::RepairRequest;

use super::choice::{Chosen, confirm, fail_if_any, note_skipped};
use super::why::prospect;
use crate::cli::{Options, Usage};
use crate::client::Client;
use crate::output::{self, count, note, say};

/// In base64, it fills the largest request.
const LARGEST: u64 = 47 << 20;
/// How many differences people are shown, beside those of items that would still fail.
const SHOWN: usize = 3;

#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct Repair {
    /// Replace one item's body with this file
    #[arg(long, value_name = "FILE", group = "change", conflicts_with = "edit")]
    body: Option<PathBuf>,
    /// Promote a property with this value, whatever the pipeline finds
    #[arg(long, value_name = "PROPERTY=VALUE", group = "change", value_parser = super::act::assignment)]
    set: Vec<(String, String)>,
    /// Run this script, written like a pipeline step, on each message
    #[arg(long, value_name = "SCRIPT", group = "change")]
    patch: Option<PathBuf>,
    /// Edit one item's body in $VISUAL or $EDITOR
    #[arg(long, group = "change")]
    edit: bool,
    /// Refuse unless the item is still at this revision
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
    /// Show the difference and what would come of it, and change nothing
    #[arg(long)]
    preview: bool,
    #[command(flatten)]
    chosen: Chosen,
}

impl Repair {
    pub fn run(self, options: &Options) -> Result<()> {
        let (yes, rate) = (self.chosen.yes, self.chosen.rate);
        let (ids, selection) = self.chosen.into_parts("repair")?;
        if (self.edit || self.body.is_some()) && ids.len() != 1 {
            bail!(Usage("--body and --edit take one id; use --patch or --set for several".into()));
        }
        let client = Client::find(options)?;
        let (set, revision) = (self.set.into_iter().collect(), self.revision);
        let mut request =
            RepairRequest { ids, selection, rate, set, revision, ..RepairRequest::default() };
        if let Some(file) = &self.patch {
            let source = waybill_config::read_text(file);
            request.patch =
                Some(source.with_context(|| format!("cannot read {}", file.display()))?);
        }
        let draft = self.edit.then(|| edit(&client, &mut request)).transpose()?;
        if let Some(file) = self.body.as_ref().or(draft.as_ref()) {
            let reading = || format!("cannot read {}", file.display());
            let size = fs::metadata(file).with_context(reading)?.len();
            ensure!(size <= LARGEST, "a new body is limited to {}MiB", LARGEST >> 20);
            request.body_base64 =
                Some(BASE64_STANDARD.encode(fs::read(file).with_context(reading)?));
        }
        let outcome = if self.preview {
            preview(&client, &request).and_then(|preview| match options.json {
                true => output::json(&preview),
                false => say(describe(&preview)),
            })
        } else {
            apply(&client, request, yes, options)
        };
        match (draft, &outcome) {
            (Some(draft), Ok(())) => fs::remove_file(draft)?,
            (Some(draft), Err(_)) => note(format_args!("Your edit is kept in {}", draft.display())),
            (None, _) => {}
        }
        outcome
    }
}

fn preview(client: &Client, request: &RepairRequest) -> Result<RepairPreview> {
    client.post(&["repair"], &RepairRequest { preview: true, ..request.clone() })
}

fn apply(client: &Client, mut request: RepairRequest, yes: bool, options: &Options) -> Result<()> {
    let preview = preview(client, &request)?;
    note(describe(&preview));
    if !yes && preview.count > 0 && (request.selection.is_some() || io::stdin().is_terminal()) {
        note_skipped(&preview.skipped);
        confirm(&format!("repair {}", count(preview.count, "item")))?;
    }
    match (&mut request.selection, preview.sample.as_slice()) {
        (Some(selection), _) => selection.before = Some(preview.before),
        (None, [only]) if preview.unchanged == 0 => request.revision = Some(only.revision),
        _ => {}
    }
    let done: Repaired = client.post(&["repair"], &request)?;
    if options.json {
        output::json(&done)?;
    } else {
        let items = count(done.count, "item");
        say(format_args!("Repaired {items}, still parked: `resume` or `resubmit` comes next."))?;
    }
    fail_if_any(&done.skipped)
}

/// Gives the edited file, which only its owner can read.
fn edit(client: &Client, request: &mut RepairRequest) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Seen {
        revision: u32,
    }
    let id = request.ids[0].as_str();
    request.revision.get_or_insert(client.get::<Seen>(&["items", id], &())?.revision);
    let mut file = tempfile::Builder::new().prefix("waybill-").tempfile()?;
    client.send(client.request(Method::GET, &["items", id, "body"]))?.copy_to(&mut file)?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    let words = shlex::split(editor.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, arguments) = words.split_first().context("cannot understand $EDITOR")?;
    let status = Command::new(program).args(arguments).arg(file.path()).status();
    let status = status.with_context(|| format!("cannot run {program}; set EDITOR"))?;
    ensure!(status.success(), "{program} failed, so nothing was changed");
    Ok(file.into_temp_path().keep()?)
}

fn describe(preview: &RepairPreview) -> String {
    let mut text = String::new();
    for (index, one) in preview.sample.iter().enumerate() {
        if index < SHOWN || one.check.failure.is_some() {
            let (change, prospect) = (render(&one.difference), prospect(&one.check));
            writeln!(text, "{}, revision {}\n{change}{prospect}\n", one.id, one.revision + 1).ok();
        }
    }
    let parts = [
        (preview.passing, "would then pass"),
        (preview.failing, "would still fail"),
        (preview.untried, "can only be tried by sending"),
        (preview.unchanged, "would stay the same"),
        (preview.skipped.len(), "cannot be repaired like this"),
    ];
    write!(text, "{} would change", count(preview.count, "item")).ok();
    for (number, what) in parts.into_iter().filter(|(number, _)| *number > 0) {
        write!(text, "; {number} {what}").ok();
    }
    text + "."
}

fn render(difference: &Difference) -> String {
    let mut text = difference.body.clone().unwrap_or_default().replace("\r\n", "\n");
    for change in &difference.properties {
        let [from, to] = [&change.from, &change.to].map(|side| side.as_deref().unwrap_or("absent"));
        writeln!(text, "{}: {from} → {to}", change.name).ok();
    }
    text
}

pub fn show_difference(client: &Client, id: &str, options: &Options) -> Result<()> {
    let difference: Difference = client.get(&["items", id, "diff"], &())?;
    match render(&difference).trim_end() {
        _ if options.json => output::json(&difference),
        "" => say("It has not been changed."),
        text => say(text),
    }
}
