//! An instance's steps, each with what came of it, and a replay's place among them.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::{Failure, Stage, Time, code};
use xxhash_rust::xxh3::xxh3_64;

use super::record::{decode, encode};

const MAX_STEPS: usize = 50_000;
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub time: Time,
    pub step: Step,
    fingerprint: u64,
    result: Bytes,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    /// `send`, `state.get`, `received` and so on.
    pub action: SmolStr,
    /// A port's name or a message's id, say. Operators see it, so it is never data.
    pub subject: SmolStr,
}

pub(super) struct Journal {
    entries: Vec<Entry>,
    /// How many of them the script has come past in this turn.
    position: usize,
    /// How many would stand if the script threw now.
    kept: usize,
    bytes: usize,
}

impl Step {
    pub(super) fn new(action: &'static str, subject: &str) -> Self {
        Step { action: SmolStr::new_static(action), subject: subject.into() }
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let gap = if self.subject.is_empty() { "" } else { " " };
        write!(f, "`{}{gap}{}`", self.action, self.subject)
    }
}

impl Entry {
    /// Wake-ups have no arguments.
    pub(super) const WAKE: u64 = 0;

    pub(super) fn fingerprint(arguments: &impl Serialize) -> u64 {
        xxh3_64(&encode(arguments)) | 1
    }

    pub(super) fn is_wake(&self) -> bool {
        self.fingerprint == Entry::WAKE
    }

    pub(super) fn result<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        decode(&self.result)
            .map_err(|error| Failure::permanent(code::DAMAGED, Stage::Play, error.to_string()))
    }
}

impl Journal {
    pub fn new(entries: Vec<Entry>) -> Self {
        let bytes = entries.iter().map(|entry| entry.result.len()).sum();
        Journal { kept: entries.len(), entries, position: 0, bytes }
    }

    /// The step that a replay must come to next.
    pub fn next(&self) -> Option<&Entry> {
        self.entries.get(self.position)
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// What came of this step before. None once the replay is over.
    pub fn replay<T: DeserializeOwned>(
        &mut self,
        step: &Step,
        fingerprint: u64,
    ) -> Result<Option<T>, Failure> {
        let Some(entry) = self.next() else { return Ok(None) };
        if entry.step != *step {
            return Err(self.difference(&format!("does {step}")));
        }
        if entry.fingerprint != fingerprint {
            return Err(self.difference("gives it other arguments"));
        }
        let result = entry.result()?;
        self.advance();
        Ok(Some(result))
    }

    /// `instead` is what the script does in place of the next step.
    pub fn difference(&self, instead: &str) -> Failure {
        let recorded = self.next().map(|entry| entry.step.to_string()).unwrap_or_default();
        let why = format!(
            "the replay differs at step {}: it was {recorded}, and now the script {instead}",
            self.position + 1
        );
        Failure::permanent(code::REPLAY_DIFFERS, Stage::Play, why)
    }

    pub fn append(
        &mut self,
        time: Time,
        step: Step,
        fingerprint: u64,
        result: &impl Serialize,
    ) -> Result<(), Failure> {
        let result = Bytes::from(encode(result));
        self.bytes += result.len();
        self.entries.push(Entry { time, step, fingerprint, result });
        self.advance();
        if self.entries.len() > MAX_STEPS || self.bytes > MAX_BYTES {
            let why = format!(
                "the orchestration exceeded its journal's limit of {MAX_STEPS} steps and {}MiB: a long loop should go on with ctx.continueAs",
                MAX_BYTES >> 20
            );
            return Err(Failure::permanent(code::SCRIPT_LIMIT, Stage::Play, why));
        }
        Ok(())
    }

    pub fn keep(&mut self) {
        self.kept = self.entries.len();
    }

    pub fn take_kept(&mut self) -> Vec<Entry> {
        self.entries.truncate(self.kept);
        std::mem::take(&mut self.entries)
    }
}
