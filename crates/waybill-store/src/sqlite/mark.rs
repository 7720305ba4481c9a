//! The high-water mark: the number of the last commit, kept outside the database.
//!
//! SQLite takes a damaged frame for the end of its write-ahead log, and drops the rest in silence.
//! The mark is written after each commit and never synced, so it may lag but cannot lead.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

pub struct Mark(pub File);

fn encode(commit: i64) -> [[u8; 8]; 2] {
    let number = commit.to_le_bytes();
    [number, xxh3_64(&number).to_le_bytes()]
}

impl Mark {
    /// Zero if there is none, or if a power cut has left it unreadable.
    pub fn read(path: &Path) -> io::Result<i64> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            bytes => bytes?,
        };
        let commit = bytes.first_chunk().copied().map_or(0, i64::from_le_bytes);
        if bytes.starts_with(encode(commit).as_flattened()) {
            return Ok(commit);
        }
        tracing::warn!("{} is unreadable, so lost commits would go unnoticed", path.display());
        Ok(0)
    }

    pub fn write(&self, commit: i64) -> io::Result<()> {
        self.0.write_all_at(encode(commit).as_flattened(), 0)
    }
}
