//! Connections to the database, and the few ways in which they are asked things.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Params, Row};
use waybill_core::store::Result;

use super::error::{Fault, Outcome};

const IDLE_READERS: usize = 4;

/// A way to a connection.
pub trait Access: Send + Sync {
    fn read<T>(&self, read: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T>;
}

/// Opens the database without changing it, now or on closing.
pub fn connect(path: &Path) -> Outcome<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    // `unix-excl` keeps other programs out, so a transaction needs no system call to lock.
    let connection = Connection::open_with_flags_and_vfs(path, flags, "unix-excl")?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Otherwise a statement is compiled again whenever its limit is bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

/// Connections that only read.
pub struct Pool {
    database: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub fn new(database: PathBuf) -> Self {
        Pool { database, idle: Mutex::default() }
    }

    fn take(&self) -> Outcome<Connection> {
        if let Some(connection) = self.idle.lock().pop() {
            return Ok(connection);
        }
        let connection = connect(&self.database)?;
        connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -512")?;
        Ok(connection)
    }
}

impl Access for Pool {
    fn read<T>(&self, read: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        let connection = self.take()?;
        let answer = read(&connection)?;
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_READERS {
            idle.push(connection);
        }
        Ok(answer)
    }
}

/// Runs cached statements.
pub trait Sql {
    /// Says how many rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Outcome<usize>;

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Outcome<T>,
    ) -> Outcome<Vec<T>>;

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Outcome<T>,
    ) -> Outcome<Option<T>>;

    fn number(&self, sql: &str, params: impl Params) -> Outcome<Option<i64>> {
        self.first(sql, params, |row| Ok(row.get(0)?))
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Outcome<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Outcome<T>,
    ) -> Outcome<Vec<T>> {
        self.prepare_cached(sql)?.query_and_then::<T, Fault, _, _>(params, read)?.collect()
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.prepare_cached(sql)?.query(params)?.next()?.map(read).transpose()
    }
}

/// The `record` column, which every query selects first.
pub fn record_of<'a>(row: &'a Row) -> Outcome<&'a [u8]> {
    Ok(row.get_ref(0)?.as_blob()?)
}

/// The integer key, which follows the record.
pub fn key_of(row: &Row) -> Outcome<u64> {
    Ok(row.get::<_, i64>(1)? as u64)
}
