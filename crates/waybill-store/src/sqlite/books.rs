//! Counting the real rows, for an audit.

use foldhash::HashMap;
use rusqlite::{Connection, Row};
use waybill_core::Item;
use waybill_core::store::Books;

use super::counters::{self, Counter};
use super::error::Outcome;
use super::line;
use super::read::{aside_item, history_item};

type Decode = fn(&Row) -> Outcome<Item>;

/// One long transaction, or live traffic would unbalance the books between two counts.
pub fn read(db: &Connection) -> Outcome<Books> {
    let _snapshot = db.unchecked_transaction()?;
    let mut books = Books {
        accepted: counters::read(db, Counter::Accepted)? as u64,
        purged: counters::read(db, Counter::Purged)? as u64,
        tallies: counters::tallies(db)?,
        ..Books::default()
    };
    let mut message = db.prepare_cached("SELECT 1 FROM messages WHERE key = ?")?;
    let mut counts = HashMap::default();
    let tables: [(&str, Decode); 3] =
        [("ready", line::item), ("aside", aside_item), ("history", history_item)];
    for (table, decode) in tables {
        let mut select = db.prepare(&format!("SELECT record, key FROM {table}"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let Ok(item) = decode(row) else {
                books.damaged += 1;
                continue;
            };
            *counts.entry(item.tally()).or_default() += 1;
            if item.holds_message() && !message.exists([item.message.key() as i64])? {
                books.orphans += 1;
            }
        }
    }
    books.rows = counts.into_iter().collect();
    Ok(books)
}
