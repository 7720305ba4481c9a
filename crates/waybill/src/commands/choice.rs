//! What `repair` and `resubmit` share: naming items, asking first, and telling what was left.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use clap::Args;
use waybill_engine::Selection;
use waybill_engine::diagnosis::Skipped;

use super::selection::Selectors;
use crate::cli::Usage;
use crate::output::{count, note};

const TOLD: usize = 10;

#[derive(Args)]
pub struct Chosen {
    /// Items or messages, in place of a selection
    #[arg(value_name = "ID", conflicts_with_all = ["Selectors", "all"])]
    pub ids: Vec<String>,
    /// Go on without asking
    #[arg(short, long)]
    pub yes: bool,
    /// At most this many items a second
    #[arg(long, value_name = "N", value_parser = super::act::rate)]
    pub rate: Option<f64>,
    #[command(flatten)]
    selectors: Selectors,
    /// Every open item that the command applies to
    #[arg(long)]
    all: bool,
}

impl Chosen {
    /// The ids, or else the selection.
    pub fn into_parts(self, verb: &str) -> Result<(Vec<String>, Option<Selection>)> {
        let selection = self.ids.is_empty().then(|| Selection::from(self.selectors));
        if selection == Some(Selection::default()) && !self.all {
            bail!(Usage(format!(
                "say what to {verb}: ids, a selection such as --queue NAME or --state suspended, or --all"
            )));
        }
        Ok((self.ids, selection))
    }
}

/// `plan` completes "This will …".
pub fn confirm(plan: &str) -> Result<()> {
    if !io::stdin().is_terminal() {
        bail!(Usage(format!("nothing was changed. Add --yes to {plan}")));
    }
    write!(io::stderr(), "\nThis will {plan}. Go on? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
    Ok(())
}

pub fn note_skipped(skipped: &[Skipped]) {
    skipped.iter().take(TOLD).for_each(|one| note(format_args!("{}: {}", one.id, one.reason)));
}

pub fn fail_if_any(skipped: &[Skipped]) -> Result<()> {
    note_skipped(skipped);
    ensure!(skipped.is_empty(), "{} left unchanged", count(skipped.len(), "item"));
    Ok(())
}
