//! Messages, counted by the items that hold them, and blobs, counted by the messages that refer to them.

use std::sync::Arc;

use waybill_core::Message;

use super::Batch;
use crate::record;
use crate::sqlite::connection::Sql;
use crate::sqlite::error::Outcome;

/// Messages that wait for the end of the batch, where they fill the pages that its releases freed.
/// A page is then written once, and not once empty and once full.
#[derive(Default)]
pub struct Unwritten {
    messages: Vec<(Arc<Message>, u32)>,
    lowest_key: Option<u64>,
}

impl Batch<'_> {
    pub(super) fn put_message(&mut self, message: &Arc<Message>, holders: u32) {
        let key = message.id.key();
        let lowest = self.unwritten.lowest_key.get_or_insert(key);
        *lowest = key.min(*lowest);
        self.unwritten.messages.push((message.clone(), holders));
    }

    pub(super) fn write_messages(&mut self) -> Outcome<()> {
        let Unwritten { messages, .. } = std::mem::take(&mut self.unwritten);
        messages.iter().try_for_each(|(message, holders)| self.write_message(message, *holders))
    }

    /// A new message with no holder is not stored, since nothing would ever release it.
    fn write_message(&mut self, message: &Message, holders: u32) -> Outcome<()> {
        let key = message.id.key() as i64;
        let ids: Vec<u8> =
            record::message::blobs(message).flat_map(|blob| blob.id().to_be_bytes()).collect();
        let row = (key, holders, (!ids.is_empty()).then_some(&ids), self.encoder.message(message));
        if holders > 0 && self.happy.insert_message.execute(row)? == 1 {
            return self.refer(&ids, 1);
        }
        let Some(old_ids) = blob_ids(self.db, key)? else { return Ok(()) };
        self.db.run(
            "UPDATE messages SET holders = holders + ?2, blobs = ?3, record = ?4 WHERE key = ?1",
            row,
        )?;
        self.refer(&ids, 1)?;
        self.refer(&old_ids, -1)
    }

    pub(super) fn release_message(&mut self, key: u64, holders: u32) -> Outcome<()> {
        if self.unwritten.lowest_key.is_some_and(|lowest| lowest <= key) {
            self.write_messages()?;
        }
        let key = key as i64;
        let fewer = "UPDATE messages SET holders = holders - ?2 WHERE key = ?1 AND holders > ?2";
        if self.happy.delete_message.execute((key, holders))? == 1
            || self.db.run(fewer, (key, holders))? == 1
        {
            return Ok(());
        }
        let Some(ids) = blob_ids(self.db, key)? else { return Ok(()) };
        self.db.run("DELETE FROM messages WHERE key = ?", [key])?;
        self.refer(&ids, -1)
    }

    fn refer(&mut self, ids: &[u8], change: i64) -> Outcome<()> {
        for id in ids.as_chunks().0 {
            let refs = self.db.number("SELECT refs FROM blobs WHERE id = ?", [id])?;
            let refs = refs.unwrap_or(0) + change;
            if refs > 0 {
                self.db.run("REPLACE INTO blobs VALUES (?, ?)", (id, refs))?;
            } else {
                self.db.run("DELETE FROM blobs WHERE id = ?", [id])?;
            }
            self.blobs.insert(u128::from_be_bytes(*id), refs > 0);
        }
        Ok(())
    }
}

/// None if there is no such message.
fn blob_ids(db: &rusqlite::Connection, key: i64) -> Outcome<Option<Vec<u8>>> {
    db.first(
        "SELECT coalesce(blobs, x'') FROM messages WHERE key = ?",
        [key],
        |row| Ok(row.get(0)?),
    )
}
