//! The MessageBox as the engine sees it. A store holds no policy: it commits guarded changes, and reads by key and by page.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use bytes::Bytes;
use smol_str::SmolStr;

use crate::{
    Blobs, Cause, Context, Item, ItemId, Kind, Message, Place, QueueId, State, Time, Uptime,
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written: the disk is full, or the database is away.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// A commit may or may not have been made.
    #[error("the store failed during a commit: {0}")]
    Unknown(String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
}

pub type Result<T> = std::result::Result<T, StoreError>;

pub trait Store: Reader {
    /// Commits the batch, in order, with one sync, and says of each transaction whether its guards held.
    /// A transaction sees those before it, and one that conflicts changes nothing.
    /// Items that joined a line are given their positions in place.
    fn commit(&self, batch: &mut [Transaction]) -> Result<Vec<bool>>;

    /// Message keys that are never given again, from 1 up.
    fn reserve_keys(&self, count: u64) -> Result<Range<u64>>;

    /// Removes up to `limit` of the shelf's oldest records that retired before `before`, and says how many.
    fn purge(&self, shelf: Shelf, before: Uptime, limit: usize) -> Result<usize>;

    /// Gives free space back to the system, a bounded amount at a time. True while more remains.
    fn reclaim(&self) -> Result<bool>;

    fn free_bytes(&self) -> Result<u64>;

    fn blobs(&self) -> Arc<dyn Blobs>;

    /// A reader that does not wait for commits, nor make them wait. It sees all that has been committed.
    fn scanner(&self) -> Arc<dyn Reader>;
}

pub trait Reader: Send + Sync {
    /// One answer for each key. A damaged message spoils only its own.
    fn messages(&self, keys: &[u64]) -> Result<Vec<Result<Option<Message>>>>;

    /// The contexts alone, for a search. None for a message that is missing or damaged.
    fn contexts(&self, keys: &[u64]) -> Result<Vec<Option<Context>>>;

    /// The items with these ids, in any place. Finding one in a line takes a scan of that line.
    /// A range of one id is looked for only in the line of its first queue.
    fn items(&self, ids: RangeInclusive<ItemId>) -> Result<Vec<Item>>;

    /// A queue's line from just after a position.
    fn line(&self, queue: QueueId, after: u64, limit: usize) -> Result<Vec<Item>>;

    /// Items set aside in one state, ordered by `at` and id, from just after such a pair.
    fn aside(
        &self,
        queue: QueueId,
        state: State,
        after: Option<(Time, ItemId)>,
        limit: usize,
    ) -> Result<Vec<Item>>;

    /// History in order of id.
    fn history(&self, after: ItemId, limit: usize) -> Result<Vec<Item>>;

    fn row(&self, key: &RowKey) -> Result<Option<Row>>;

    /// The rows of `after`'s space and queue, in order of key, from just after it.
    fn rows(&self, after: &RowKey, limit: usize) -> Result<Vec<(RowKey, Row)>>;

    /// Log entries with their numbers, which start at 1, follow commit order and are never reused.
    fn log(&self, after: u64, limit: usize) -> Result<Vec<(u64, Bytes)>>;

    /// How many items there are of each sort, zeros left out. Purging leaves the counts of closed states as they are.
    fn tallies(&self) -> Result<Vec<(Tally, u64)>>;

    /// The counts, and the rows counted one by one, all as of one commit. It reads every item.
    fn books(&self) -> Result<Books>;

    /// Roughly how much the shelf's retired records take, the bodies that they hold included.
    fn shelf_bytes(&self, shelf: Shelf) -> Result<u64>;

    fn message(&self, key: u64) -> Result<Option<Message>> {
        self.messages(&[key])?.pop().unwrap_or(Ok(None))
    }

    fn item(&self, id: ItemId) -> Result<Option<Item>> {
        Ok(self.items(id..=id)?.pop())
    }
}

#[derive(Debug, Default)]
pub struct Books {
    /// Items ever created, reports aside. Nothing that later befalls an item changes this.
    pub accepted: u64,
    /// Closed items that retention has removed.
    pub purged: u64,
    pub tallies: Vec<(Tally, u64)>,
    pub rows: Vec<(Tally, u64)>,
    /// Items that cannot be read.
    pub damaged: u64,
    /// Items that should hold a message, and whose message is gone.
    pub orphans: u64,
}

/// What retention applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shelf {
    /// Items in [`Place::History`], oldest by id. Purging stops at the first that is too young.
    History,
    /// Items set aside that have `retired` set. Purging one releases its message.
    Failed,
    Log,
    /// Rows that have `retired` set.
    Rows,
}

#[derive(Debug, Default)]
pub struct Transaction {
    pub guards: Vec<Guard>,
    pub changes: Vec<Change>,
}

/// A row has this version, or is absent. A lease is a row whose version is its holder's.
#[derive(Clone, Debug)]
pub struct Guard {
    pub key: RowKey,
    pub version: Option<u64>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "the large one is also the commonest")]
pub enum Change {
    /// Stores a message, or replaces the one with its key, and adds to the count of items that hold it.
    PutMessage {
        message: Arc<Message>,
        holders: u32,
    },
    /// One holder fewer. The last takes the message, and any blob that only it refers to.
    ReleaseMessage(u64),
    /// Creates, replaces or removes an item. `from` is also a guard: the item must be there, at that version.
    Item {
        from: Option<Slot>,
        to: Option<Item>,
    },
    Row {
        key: RowKey,
        row: Option<Row>,
    },
    Log {
        retired: Uptime,
        entry: Bytes,
    },
    /// Keeps changes unseen until their stage is published: only new messages, new items and log entries.
    /// A stage that its owner left behind is discarded.
    Stage {
        stage: u64,
        changes: Vec<Change>,
    },
    PublishStage(u64),
    DiscardStage(u64),
}

/// An item as a transaction expects to find it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub id: ItemId,
    pub place: Place,
    pub version: u32,
    pub tally: Tally,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tally {
    pub queue: QueueId,
    pub label: SmolStr,
    pub kind: Kind,
    pub state: State,
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub space: Space,
    pub queue: QueueId,
    pub key: SmolStr,
}

/// The numbers are the stored form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Broker = 0,
    Actions = 20,
    Receipts = 1,
    IdempotencyKeys = 2,
    ScriptState = 3,
    Order = 4,
    Answers = 5,
    Orchestration = 6,
    Incidents = 10,
    Jobs = 11,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Chosen by the writer and never reused, so a transaction can guard on a write earlier in its batch.
    pub version: u64,
    pub value: Bytes,
    pub retired: Option<Uptime>,
}

impl Item {
    pub fn tally(&self) -> Tally {
        Tally {
            queue: self.queue,
            label: self.label.clone(),
            kind: self.kind,
            state: self.state,
            cause: self.cause,
        }
    }

    pub fn slot(&self) -> Slot {
        Slot { id: self.id, place: self.place, version: self.version, tally: self.tally() }
    }
}

impl Transaction {
    /// Stores a new message with its items.
    pub fn insert(&mut self, message: Arc<Message>, items: impl ExactSizeIterator<Item = Item>) {
        self.changes.push(Change::PutMessage { message, holders: items.len() as u32 });
        self.changes.extend(items.map(|item| Change::Item { from: None, to: Some(item) }));
    }

    /// Replaces an item that was read as `from`, releasing its message if it no longer holds it.
    pub fn update(&mut self, from: Slot, mut item: Item) {
        item.version = from.version.wrapping_add(1);
        let released =
            (from.place != Place::History && !item.holds_message()).then(|| item.message.key());
        self.changes.push(Change::Item { from: Some(from), to: Some(item) });
        self.changes.extend(released.map(Change::ReleaseMessage));
    }

    pub fn remove(&mut self, item: &Item) {
        self.changes.push(Change::Item { from: Some(item.slot()), to: None });
        if item.holds_message() {
            self.changes.push(Change::ReleaseMessage(item.message.key()));
        }
    }
}
