//! A file on its way in.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use parking_lot::Mutex;

pub(super) struct Candidate {
    pub name: OsString,
    pub marker: Option<OsString>,
    pub stamp: Stamp,
    /// When it was last modified as first seen. That is its place in line, however long it goes on growing.
    pub age: (i64, i64),
    /// The number of the listing that found it.
    pub listing: u64,
    pub claim: Option<Claim>,
    /// Its message is on disk, and only the removal is left.
    pub accepted: bool,
    /// How often it has been put off since it last changed.
    pub setbacks: u32,
}

/// What a change to a file changes. Its times are only compared: they may come from another machine's clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    identity: (u64, u64),
    pub size: u64,
    pub modified: (i64, i64),
    changed: (i64, i64),
}

/// What becomes of a candidate after a turn.
pub(super) enum Next {
    /// It was taken, or is gone.
    Forget,
    /// It is new again.
    Settle(Stamp),
    /// A writer or another location has it.
    Wait,
    /// Something failed that may work later.
    BackOff(String),
    /// It stays where it is until it changes.
    Leave(String),
}

/// Keeps two locations whose masks overlap, or one before and after a reload, from both taking a file.
pub(super) struct Claim((u64, u64));

static CLAIMED: Mutex<BTreeSet<(u64, u64)>> = Mutex::new(BTreeSet::new());

impl Candidate {
    pub fn new(name: OsString, marker: Option<OsString>, stamp: Stamp) -> Self {
        Candidate {
            name,
            marker,
            stamp,
            age: stamp.modified,
            listing: 0,
            claim: None,
            accepted: false,
            setbacks: 0,
        }
    }
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Stamp {
            identity: (file.dev(), file.ino()),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }
}

impl Claim {
    pub fn new(stamp: Stamp) -> Option<Self> {
        let free = CLAIMED.lock().insert(stamp.identity);
        free.then(|| Claim(stamp.identity))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.lock().remove(&self.0);
    }
}

/// No name holds a slash, so one that is not UTF-8 cannot be mistaken for another.
pub(super) fn receipt_key(name: &OsStr) -> String {
    name.to_str().map_or_else(|| format!("/{}", name.as_bytes().escape_ascii()), str::to_owned)
}
