//! `check` and `schema`.

use anyhow::{Result, ensure};
use serde_json::json;
use waybill_config::{Loaded, Mode, Severity};

use crate::StandardParts;
use crate::cli::Options;
use crate::output::{self, count, note, say};

pub fn check(options: &Options) -> Result<()> {
    let file = if options.json { options.config() } else { options.existing_config()? };
    let problems = match waybill_config::load(file, Mode::Check) {
        Ok(Loaded { config, mut warnings, sources }) => {
            warnings.extend(sources.locate(waybill_engine::check(&config, &StandardParts)));
            warnings
        }
        Err(problems) => problems,
    };
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    if options.json {
        output::json(&json!({ "ok": errors == 0, "problems": problems }))?;
    } else if !problems.is_empty() {
        note(&problems);
    }
    ensure!(errors == 0, "{} has {}", file.display(), count(errors, "error"));
    match problems.len() {
        _ if options.json => Ok(()),
        0 => say(format_args!("{} is valid.", file.display())),
        some => say(format_args!("{} is valid, with {}.", file.display(), count(some, "warning"))),
    }
}

pub fn schema() -> Result<()> {
    say(format_args!("{:#}", waybill_config::json_schema()))
}
