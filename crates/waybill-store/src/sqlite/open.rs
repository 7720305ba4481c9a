//! Taking the data folder, refusing what cannot be trusted, and clearing up after the last run.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::blobs::BlobFolder;
use super::connection::{Pool, Sql, connect};
use super::counters::{self, Counter};
use super::error::{OpenError, Outcome};
use super::mark::Mark;
use super::writer::{PAGE_BYTES, Writer};
use super::{Owner, SqliteStore};

const FORMAT: i32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Wybl");

const DATABASE: &str = "messagebox.db";
const WAL: &str = "messagebox.db-wal";
const MARK: &str = "high-water";
const LOCK: &str = "lock";
const BLOBS: &str = "blobs";

impl SqliteStore {
    /// Opens the store in `data_dir`, making both if need be. A store that is refused is left as it was.
    pub fn open(data_dir: &Path) -> Result<SqliteStore, OpenError> {
        let folder = &at(data_dir, |path| make_folder(path).and_then(|()| path.canonicalize()))?;
        let lock = lock(folder)?;
        let (connection, commits) = open_database(folder)?;
        // A killed process may leave a commit that can be read but is not yet on disk.
        at(&folder.join(WAL), |path| File::open(path)?.sync_data())?;

        let mark = at(&folder.join(MARK), |path| {
            let mark = Mark(private_file(path)?);
            mark.write(commits).map(|()| mark)
        })?;
        let blobs = at(&folder.join(BLOBS), |path| make_folder(path).and(BlobFolder::open(path)))?;
        let mut writer = Writer::new(connection, commits, mark, blobs.clone())?;
        writer.write(|batch| batch.discard_all_stages())?;
        for id in at(&folder.join(BLOBS), |_| blobs.list())? {
            let sql = "SELECT refs FROM blobs WHERE id = ?";
            if writer.connection().number(sql, [id.to_be_bytes()])?.is_none() {
                blobs.remove(id);
            }
        }

        let pool = Pool::new(folder.join(DATABASE));
        let scanner = Arc::new(SqliteStore { access: pool, blobs: blobs.clone() });
        Ok(SqliteStore { access: Owner { writer: Mutex::new(writer), scanner, lock }, blobs })
    }
}

/// Names the path in any error.
fn at<T>(path: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, OpenError> {
    work(path).map_err(|error| OpenError::Io { path: path.into(), error })
}

fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    File::open(path.join(".."))?.sync_all()
}

fn private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn lock(folder: &Path) -> Result<File, OpenError> {
    let path = folder.join(LOCK);
    let mut file = at(&path, private_file)?;
    match file.try_lock() {
        Ok(()) => {
            // The id only improves the message below, so a full disk may do without it.
            let _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
            Ok(file)
        }
        Err(TryLockError::WouldBlock) => {
            let process = fs::read_to_string(&path).ok().and_then(|id| id.trim().parse().ok());
            Err(OpenError::Locked { folder: folder.into(), process })
        }
        Err(TryLockError::Error(error)) => Err(OpenError::Io { path, error }),
    }
}

/// Gives the connection and the number of the last commit.
fn open_database(folder: &Path) -> Result<(Connection, i64), OpenError> {
    let (database, mark) = (folder.join(DATABASE), folder.join(MARK));
    let reached = at(&mark, Mark::read)?;
    let check = |found| match found < reached {
        true => Err(OpenError::LostCommits { mark: mark.clone(), reached, found }),
        false => Ok(found),
    };
    if !database.metadata().is_ok_and(|file| file.len() > 0) {
        // Checked first, because SQLite deletes the write-ahead log of an empty database.
        check(0)?;
        // SQLite gives the log the same mode.
        at(&database, private_file)?;
    }

    let connection = connect(&database)?;
    let number = |sql| connection.number(sql, []).map(|number| number.unwrap_or(0) as i32);
    let commits = match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, FORMAT) => check(counters::read(&connection, Counter::Commits)?)?,
        (APPLICATION_ID, found) if found > FORMAT => {
            return Err(OpenError::NewerFormat { database, found, supported: FORMAT });
        }
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => {
            check(0)?;
            create(&connection)?;
            0
        }
        _ => return Err(OpenError::Foreign { database }),
    };
    Ok((connection, commits))
}

fn create(connection: &Connection) -> Outcome<()> {
    let schema = include_str!("schema.sql");
    Ok(connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES};
         PRAGMA auto_vacuum = INCREMENTAL;
         PRAGMA journal_mode = WAL;
         BEGIN;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {FORMAT};
         {schema}
         COMMIT;"
    ))?)
}
