use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;
use rusqlite::types::FromSqlError;
use waybill_core::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "the data folder {folder} is in use by another Waybill process{}: stop that one, or give this one a folder of its own",
        process.map(|id| format!(" ({id})")).unwrap_or_default()
    )]
    Locked { folder: PathBuf, process: Option<u32> },
    #[error(
        "{database} is in format {found}, and this Waybill reads only format {supported}: run the newer Waybill that wrote it"
    )]
    NewerFormat { database: PathBuf, found: i32, supported: i32 },
    #[error(
        "{database} is not a Waybill database: restore a backup, or choose another data folder"
    )]
    Foreign { database: PathBuf },
    #[error(
        "the store has lost commits: it had reached number {reached}, and now ends at {found}. \
         Its database or write-ahead log is damaged, missing or an older copy. Nothing has been changed. \
         Copy the data folder somewhere safe, then restore a backup; or, to go on without those commits, delete {mark}"
    )]
    LostCommits { mark: PathBuf, reached: i64, found: i64 },
    #[error("cannot use {path}: {error}")]
    Io { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Fault> for OpenError {
    fn from(fault: Fault) -> Self {
        OpenError::Store(fault.0)
    }
}

/// A failure that left the database as it was. It lets `?` take SQLite's errors.
pub struct Fault(pub StoreError);

pub type Outcome<T> = Result<T, Fault>;

pub fn is_disk_full(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DiskFull)
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        let text = error.to_string();
        Fault(match error.sqlite_error_code() {
            // With no code, a column held something that Waybill never writes there.
            None
            | Some(
                ErrorCode::DatabaseCorrupt
                | ErrorCode::NotADatabase
                | ErrorCode::ConstraintViolation,
            ) => StoreError::Damaged(text),
            Some(_) => StoreError::Unavailable(text),
        })
    }
}

impl From<FromSqlError> for Fault {
    fn from(error: FromSqlError) -> Self {
        Fault(StoreError::Damaged(error.to_string()))
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Fault(error)
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}
