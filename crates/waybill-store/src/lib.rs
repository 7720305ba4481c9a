//! Waybill's MessageBox. `record` is the stored form that every store shares; `sqlite` is the embedded store.

mod record;
mod sqlite;

pub use sqlite::{OpenError, SqliteStore};
