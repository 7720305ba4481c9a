//! Selecting by a filter, which needs each item's message.

use std::sync::mpsc;

use waybill_core::store::{Reader, Result};
use waybill_core::{Filter, Item};

const BATCH: usize = 512;

/// Visits up to `limit` wanted items that the filter selects. A message that cannot be read matches no filter.
/// One thread reads the next items while this one reads the contexts of the last.
pub(super) fn sieve(
    mut items: impl Iterator<Item = Result<Item>> + Send,
    store: &dyn Reader,
    filter: &Filter,
    wanted: impl Fn(&Item) -> bool,
    mut limit: usize,
    mut visit: impl FnMut(Item),
) -> Result<()> {
    std::thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(2);
        scope.spawn(move || {
            loop {
                let batch: Result<Vec<Item>> = items.by_ref().take(BATCH).collect();
                if batch.as_ref().is_ok_and(Vec::is_empty) || sender.send(batch).is_err() {
                    return;
                }
            }
        });
        while limit > 0
            && let Ok(batch) = batches.recv()
        {
            let mut batch = batch?;
            batch.retain(&wanted);
            let unread = batch.iter().filter(|item| item.context.is_none());
            let keys: Vec<u64> = unread.map(|item| item.message.key()).collect();
            let mut contexts = store.contexts(&keys)?.into_iter();
            batch.retain(|item| match &item.context {
                Some(context) => filter.selects(context),
                None => contexts.next().flatten().is_some_and(|context| filter.selects(&context)),
            });
            batch.truncate(limit);
            limit -= batch.len();
            batch.into_iter().for_each(&mut visit);
        }
        Ok(())
    })
}
