use std::io::Write;
use std::ops::Deref;
use std::sync::Arc;

use tempfile::TempDir;
use waybill_core::store::{Change, RowKey, Space, Store, Transaction};
use waybill_core::{Body, Item, Message, MessageId, Place, QueueId, State, Time, Uptime};
use waybill_store::SqliteStore;

pub const QUEUE: QueueId = QueueId(1);
pub const ALL: usize = usize::MAX;

/// The store under test. Only this knows which kind it is.
pub struct Subject {
    store: Box<dyn Store>,
    pub folder: TempDir,
}

impl Subject {
    pub fn new() -> Self {
        Subject::open(TempDir::new().unwrap())
    }

    pub fn open(folder: TempDir) -> Self {
        Subject { store: Box::new(SqliteStore::open(folder.path()).unwrap()), folder }
    }

    pub fn close(self) -> TempDir {
        self.folder
    }

    pub fn reopen(self) -> Self {
        Subject::open(self.close())
    }

    /// Commits one transaction that must not conflict.
    pub fn apply(&self, changes: impl IntoIterator<Item = Change>) {
        assert_eq!(self.commit(&mut [transaction(changes)]).unwrap(), [true]);
    }

    /// Gives the item as it was stored.
    pub fn publish(&self, message: Message) -> Item {
        let mut batch = [transaction(publication(message))];
        assert_eq!(self.commit(&mut batch).unwrap(), [true]);
        match batch[0].changes.pop() {
            Some(Change::Item { to: Some(item), .. }) => item,
            other => panic!("{other:?}"),
        }
    }

    pub fn blob(&self, bytes: &[u8]) -> Body {
        let mut writer = self.blobs().create().unwrap();
        writer.write_all(bytes).unwrap();
        Body::Blob(writer.finish().unwrap())
    }

    pub fn counts(&self) -> Vec<(State, u64)> {
        self.tallies().unwrap().into_iter().map(|(tally, count)| (tally.state, count)).collect()
    }
}

impl Deref for Subject {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

pub fn message(key: u64, body: impl Into<Body>) -> Message {
    Message { id: MessageId::new(7, key), body: body.into(), ..Message::default() }
}

pub fn put(message: Message, holders: u32) -> Change {
    Change::PutMessage { message: Arc::new(message), holders }
}

pub fn publication(message: Message) -> [Change; 2] {
    let item = Item::new(&message, QUEUE, Time(0));
    [put(message, 1), Change::Item { from: None, to: Some(item) }]
}

pub fn transaction(changes: impl IntoIterator<Item = Change>) -> Transaction {
    Transaction { guards: Vec::new(), changes: changes.into_iter().collect() }
}

pub fn moved(item: &Item, place: Place, state: State, retired: Option<Uptime>) -> Vec<Change> {
    let mut transaction = Transaction::default();
    transaction.update(item.slot(), Item { place, state, retired, ..item.clone() });
    transaction.changes
}

pub fn delivery(item: &Item) -> Vec<Change> {
    moved(item, Place::History, State::Delivered, Some(Uptime(0)))
}

pub fn row_key(key: &str) -> RowKey {
    RowKey { space: Space::Receipts, queue: QUEUE, key: key.into() }
}

pub fn log_entry(retired: i64, entry: &'static str) -> Change {
    Change::Log { retired: Uptime(retired), entry: entry.into() }
}

pub fn keys(items: Vec<Item>) -> Vec<u64> {
    items.iter().map(|item| item.message.key()).collect()
}
