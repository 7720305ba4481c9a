//! One turn of a batch: read, submit, remove, sync the folder, release.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;
use waybill_core::{Arrival, Body, INLINE_LIMIT, Intake, Once, Refusal, Value, names};
use xxhash_rust::xxh3::Xxh3Default;

use super::Inbox;
use super::candidate::{Candidate, Claim, Next, Stamp, receipt_key};
use crate::blocking;
use crate::file::{open_plain, remove_if_present, sync_folder, system};

const CHUNK: usize = 256 << 10;

#[derive(Clone)]
pub(super) struct Taker {
    pub inbox: Arc<Inbox>,
    pub intake: Arc<dyn Intake>,
}

/// Each candidate with its message, which is none where that was accepted on an earlier turn.
pub(super) type Reading = Vec<(Candidate, Result<Option<Arrival>, Next>)>;

impl From<io::Error> for Next {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Next::Forget,
            ErrorKind::WouldBlock => Next::Wait,
            _ => Next::BackOff(format!("it cannot be read: {error}")),
        }
    }
}

impl From<Refusal> for Next {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(_)
            | Refusal::Denied(_)
            | Refusal::Malformed(_)
            | Refusal::KeyReused => Next::Leave(format!("it was refused: {refusal}")),
            Refusal::Unavailable(_) | Refusal::Unknown(_) => Next::BackOff(refusal.to_string()),
        }
    }
}

impl Taker {
    pub async fn read(self, batch: Vec<Candidate>) -> Reading {
        let read = move |mut file: Candidate| {
            let arrival = (!file.accepted).then(|| self.read_file(&mut file)).transpose();
            (file, arrival)
        };
        blocking(move || batch.into_iter().map(read).collect()).await
    }

    pub async fn finish(self, reading: Reading) -> Vec<(Candidate, Next)> {
        let submitted = join_all(reading.into_iter().map(|(mut file, arrival)| async {
            let outcome = self.submit(arrival).await;
            file.accepted = outcome.is_ok();
            (file, outcome)
        }));
        let (submitted, inbox) = (submitted.await, Arc::clone(&self.inbox));
        let turns = blocking(move || inbox.remove_accepted(submitted)).await;
        // Not on the blocking thread, which could outlive this source and release a receipt under its successor.
        for (file, _) in
            turns.iter().filter(|(file, next)| file.accepted && matches!(next, Next::Forget))
        {
            self.intake.release(&receipt_key(&file.name));
        }
        turns
    }

    async fn submit(&self, arrival: Result<Option<Arrival>, Next>) -> Result<(), Next> {
        if let Some(arrival) = arrival? {
            self.intake.submit(arrival).await?;
        }
        Ok(())
    }

    fn read_file(&self, candidate: &mut Candidate) -> Result<Arrival, Next> {
        let folder = &self.inbox.settings.folder;
        candidate.claim = Some(Claim::new(candidate.stamp).ok_or(Next::Wait)?);
        if let Some(marker) = &candidate.marker {
            folder.join(marker).symlink_metadata()?;
        }
        let path = folder.join(&candidate.name);
        let (file, found) = open_at_rest(&path, candidate.stamp)?;
        let mut hash = Xxh3Default::new();
        let body = self.read_body(&file, found.len(), &mut hash);
        check_unchanged(&file.metadata()?, candidate.stamp)?;
        check_no_writer(&file)?;

        // The same bytes, dropped again under the same name, are a new message.
        let created = found.created().ok().and_then(|time| Timestamp::try_from(time).ok());
        let born = created.map_or(0, Timestamp::as_nanosecond);
        for part in [found.ino().into(), born, found.mtime().into(), found.mtime_nsec().into()] {
            hash.update(&i128::to_le_bytes(part));
        }
        let once =
            Once::Receipt { key: receipt_key(&candidate.name), fingerprint: hash.digest128() };
        let mut arrival = Arrival { body: body?, once: Some(once), ..Arrival::default() };
        arrival.context.write(names::FILE_RECEIVED_FILE_NAME, &*path.to_string_lossy());
        if let Some(time) = created.or_else(|| found.modified().ok()?.try_into().ok()) {
            arrival.context.write(names::FILE_CREATION_TIME, Value::DateTime(time));
        }
        Ok(arrival)
    }

    fn read_body(&self, mut file: &File, size: u64, hash: &mut Xxh3Default) -> Result<Body, Next> {
        let mut read = |length: u64| {
            let mut bytes = vec![0; length as usize];
            file.read_exact(&mut bytes).map(|()| hash.update(&bytes)).map(|()| bytes)
        };
        if size <= INLINE_LIMIT as u64 {
            return Ok(read(size)?.into());
        }
        let unstored = |error: io::Error| Next::BackOff(format!("it cannot be stored: {error}"));
        let mut writer = self.intake.body_writer(size)?;
        for start in (0..size).step_by(CHUNK) {
            writer.write_all(&read((size - start).min(CHUNK as u64))?).map_err(unstored)?;
        }
        writer.finish().and_then(|body| body.sync().map(|()| body)).map_err(unstored)
    }
}

impl Inbox {
    fn remove_accepted(&self, batch: Vec<(Candidate, Result<(), Next>)>) -> Vec<(Candidate, Next)> {
        let removals: Vec<_> = (batch.into_iter())
            .map(|(file, submitted)| (submitted.and_then(|()| self.remove(&file)), file))
            .collect();
        // Until the removal is durable a crash can bring the file back, so its receipt must stay.
        let any_removed = removals.iter().any(|(removal, _)| removal.is_ok());
        let synced = if any_removed { sync_folder(&self.settings.folder) } else { Ok(()) };
        let turn = |(removal, file)| match (removal, &synced) {
            (Err(next), _) => (file, next),
            (Ok(()), Ok(())) => (file, Next::Forget),
            (Ok(()), Err(error)) => (file, unremoved(error)),
        };
        removals.into_iter().map(turn).collect()
    }

    fn remove(&self, candidate: &Candidate) -> Result<(), Next> {
        let path = self.settings.folder.join(&candidate.name);
        match open_at_rest(&path, candidate.stamp) {
            Ok(_) => remove_if_present(&path).map_err(|error| unremoved(&error))?,
            Err(Next::Forget) => {}
            Err(next) => return Err(next),
        }
        let Some(marker) = &candidate.marker else { return Ok(()) };
        remove_if_present(&self.settings.folder.join(marker)).map_err(|error| unremoved(&error))
    }
}

fn unremoved(error: &io::Error) -> Next {
    Next::BackOff(format!("it was taken, but cannot be removed: {error}"))
}

/// Opens a regular file that still matches its stamp and that nobody is writing.
fn open_at_rest(path: &Path, stamp: Stamp) -> Result<(File, Metadata), Next> {
    if !path.symlink_metadata()?.is_file() {
        return Err(Next::Leave("it is not a regular file".into()));
    }
    let file = open_plain(path, File::options().read(true))?;
    // In this order, a writer that has just closed the file cannot have changed it unseen.
    check_no_writer(&file)?;
    let found = file.metadata()?;
    check_unchanged(&found, stamp)?;
    Ok((file, found))
}

fn check_unchanged(found: &Metadata, stamp: Stamp) -> Result<(), Next> {
    let now = Stamp::from(found);
    if now == stamp { Ok(()) } else { Err(Next::Settle(now)) }
}

fn check_no_writer(file: &File) -> Result<(), Next> {
    let locked = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    if locked || system::has_writer(file) { Err(Next::Wait) } else { Ok(()) }
}
