//! Random batches, many of them stale, against the plainest store that could be written.

use std::collections::BTreeMap;

use fastrand::Rng;
use waybill_core::store::{Change, Guard, Reader, Row, Shelf, Transaction};
use waybill_core::{Item, ItemId, Message, Place, QueueId, State, Time, Uptime};

use crate::fixtures::*;

const QUEUES: [QueueId; 3] = [QueueId(0), QueueId(1), QueueId(u16::MAX)];
const ROWS: [&str; 3] = ["a", "b", "c"];

#[derive(Default)]
struct Model {
    messages: BTreeMap<u64, (Message, u32)>,
    items: BTreeMap<ItemId, Item>,
    /// Every item that ever joined a line, in order.
    arrivals: Vec<ItemId>,
    rows: BTreeMap<String, Row>,
    last_key: u64,
}

impl Model {
    fn allows(&self, transaction: &Transaction) -> bool {
        let row = |guard: &Guard| self.rows.get(guard.key.key.as_str()).map(|row| row.version);
        transaction.guards.iter().all(|guard| row(guard) == guard.version)
            && transaction.changes.iter().all(|change| match change {
                Change::Item { from: Some(slot), .. } => {
                    self.items.get(&slot.id).is_some_and(|item| item.slot() == *slot)
                }
                _ => true,
            })
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::PutMessage { message, holders } => {
                self.messages.insert(message.id.key(), ((*message).clone(), holders));
            }
            Change::ReleaseMessage(key) => {
                self.messages.get_mut(&key).unwrap().1 -= 1;
                self.messages.retain(|_, (_, holders)| *holders > 0);
            }
            Change::Item { from, to } => {
                match from {
                    Some(slot) => drop(self.items.remove(&slot.id)),
                    None => self.arrivals.extend(to.as_ref().map(|item| item.id)),
                }
                self.items.extend(to.map(|item| (item.id, item)));
            }
            Change::Row { key, row } => {
                self.rows.remove(key.key.as_str());
                self.rows.extend(row.map(|row| (key.key.to_string(), row)));
            }
            other => panic!("{other:?}"),
        }
    }

    fn invent(&mut self, rng: &mut Rng) -> Transaction {
        let mut transaction = Transaction::default();
        self.last_key += 1;
        if rng.bool() {
            let message = message(self.last_key, vec![rng.u8(..); rng.usize(..20_000)]);
            let queues = QUEUES[rng.usize(..3)..].iter();
            let items: Vec<_> = queues.map(|queue| Item::new(&message, *queue, Time(0))).collect();
            transaction.insert(message.into(), items.into_iter());
        }
        let count = rng.usize(..3);
        for item in rng.choose_multiple(self.items.values(), count) {
            let mut next = Item { label: ROWS[rng.usize(..2)].into(), ..item.clone() };
            next.retired = rng.bool().then_some(Uptime(1));
            match (item.place, rng.u8(..5)) {
                (Place::History, _) | (_, 0) => {
                    transaction.remove(item);
                    continue;
                }
                (Place::Line(_), 1) => next.state = State::Active,
                (_, 2) => (next.place, next.state) = (Place::History, State::Delivered),
                _ => {
                    next.queue = QUEUES[rng.usize(..3)];
                    next.set_aside(State::Waiting, Time(rng.i64(-1..2)));
                }
            }
            transaction.update(item.slot(), next);
        }
        if let Some(name) = ROWS.get(rng.usize(..8)) {
            let version = self.rows.get(*name).map(|row| row.version);
            transaction.guards.push(Guard { key: row_key(name), version });
            let row = Row { version: self.last_key, value: "v".into(), retired: None };
            let row = rng.bool().then_some(row);
            transaction.changes.push(Change::Row { key: row_key(name), row });
        }
        transaction
    }

    fn compare(&self, store: &dyn Reader) {
        let all: Vec<_> = self.items.values().cloned().collect();
        assert_eq!(store.items(ItemId(0)..=ItemId(u64::MAX)).unwrap(), all);
        let among = |keep: &dyn Fn(&Item) -> bool| -> Vec<_> {
            all.iter().filter(|item| keep(item)).cloned().collect()
        };
        let history = pages(|last| store.history(last.map_or(ItemId(0), |item| item.id), 3));
        assert_eq!(history, among(&|item| item.place == Place::History));
        for queue in QUEUES {
            let mut line = among(&|item| item.queue == queue && position(item).is_some());
            line.sort_by_key(|item| self.arrivals.iter().position(|id| *id == item.id));
            assert_eq!(
                pages(|last| store.line(queue, last.and_then(position).unwrap_or(0), 3)),
                line
            );

            let mut aside = among(&|item| (item.queue, item.place) == (queue, Place::Aside));
            aside.sort_by_key(|item| item.at);
            let cursor = |item: &Item| (item.at, item.id);
            assert_eq!(
                pages(|last| store.aside(queue, State::Waiting, last.map(cursor), 3)),
                aside
            );
        }
        for key in 1..=self.last_key {
            let expected = self.messages.get(&key).map(|(message, _)| message);
            assert_eq!(store.message(key).unwrap().as_ref(), expected);
        }
        for name in ROWS {
            assert_eq!(store.row(&row_key(name)).unwrap().as_ref(), self.rows.get(name));
        }
        let mut tallies = BTreeMap::new();
        all.iter().for_each(|item| *tallies.entry(item.tally()).or_insert(0) += 1);
        assert_eq!(BTreeMap::from_iter(store.tallies().unwrap()), tallies);
    }
}

fn position(item: &Item) -> Option<u64> {
    if let Place::Line(position) = item.place { Some(position) } else { None }
}

fn pages(page: impl Fn(Option<&Item>) -> waybill_core::store::Result<Vec<Item>>) -> Vec<Item> {
    let mut items = Vec::new();
    loop {
        match page(items.last()).unwrap() {
            next if next.is_empty() => return items,
            next => items.extend(next),
        }
    }
}

#[test]
fn random_batches_leave_the_store_as_they_leave_the_model() {
    for seed in 0..6 {
        println!("seed {seed}");
        let (mut rng, mut model, mut store) =
            (Rng::with_seed(seed), Model::default(), Subject::new());
        for _ in 0..25 {
            let mut batch: Vec<_> = (0..rng.usize(..12)).map(|_| model.invent(&mut rng)).collect();
            let outcomes = store.commit(&mut batch).unwrap();
            assert_eq!(outcomes.len(), batch.len());
            for (transaction, committed) in batch.into_iter().zip(outcomes) {
                assert_eq!(committed, model.allows(&transaction), "{transaction:?}");
                if committed {
                    transaction.changes.into_iter().for_each(|change| model.apply(change));
                }
            }
            match rng.u8(..8) {
                0 => store = store.reopen(),
                1..4 => model.compare(&*store),
                _ => model.compare(&*store.scanner()),
            }
        }
        for shelf in [Shelf::History, Shelf::Failed] {
            store.purge(shelf, Uptime(2), ALL).unwrap();
            assert_eq!(store.shelf_bytes(shelf).unwrap(), 0);
        }
    }
}
