//! What became of a message, open or closed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use waybill_core::store::Reader;
use waybill_core::{Context, Filter, Happening, Item, ItemId, Kind, MessageId, State, Time};

use super::{ItemView, Pages, Selection, Sight};
use crate::plan::Plan;
use crate::{Engine, Error};

const DEFAULT_LIMIT: usize = 100;
const BATCH: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[serde(rename = "where")]
    pub filter: String,
    /// The newest this many messages.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub message_id: MessageId,
    pub received: Time,
    /// Its promoted properties.
    pub context: Box<RawValue>,
    /// One for each subscriber, and one for a failure on the way in.
    pub items: Vec<ItemView>,
    /// What became of the error messages that were published for it.
    pub error_items: Vec<ItemView>,
}

struct Scan<'a> {
    plan: &'a Plan,
    store: &'a dyn Reader,
    sight: &'a Sight,
    filter: Filter,
    /// Enough questions about a sensitive property would spell out its value.
    needs_sight: bool,
    limit: usize,
    /// By the key of the message's id.
    found: BTreeMap<u64, Context>,
}

impl Engine {
    /// Newest first.
    pub fn find(&self, search: &Search, sight: &Sight) -> Result<Vec<Found>, Error> {
        self.settle()?;
        let (plan, store) = (&*self.shared.plan(), &*self.shared.scanner);
        let selection = Selection { filter: Some(search.filter.clone()), ..Selection::default() };
        let filter = selection.parsed_filter(plan)?.expect("the selection has a filter");
        let needs_sight = filter.properties().iter().any(|name| plan.catalog.reveals_body(name));
        if needs_sight && *sight == Sight::Outline {
            return Err(Error::Denied("a viewer cannot search by a sensitive property".into()));
        }
        let limit = search.limit.unwrap_or(DEFAULT_LIMIT);
        let mut scan =
            Scan { plan, store, sight, filter, needs_sight, limit, found: BTreeMap::new() };
        let tallies = store.tallies()?.into_iter().map(|(tally, _)| (tally.queue, tally.state));
        let places: BTreeSet<_> = tallies.collect();
        let lines = places.iter().filter(|(_, state)| *state <= State::Active);
        let lines: BTreeSet<_> = lines.map(|(queue, _)| *queue).collect();
        // In the order that items move, so that one which closes meanwhile is still met.
        let mut items = (lines.iter().map(|&queue| Pages::line(store, queue)))
            .chain(places.iter().map(|&(queue, state)| Pages::aside(store, queue, state)))
            .chain([Pages::history(store)])
            .flatten()
            .peekable();
        while items.peek().is_some() {
            scan.sift(items.by_ref().take(BATCH).collect::<Result<_, _>>()?)?;
        }
        let told = scan.found.iter().rev().map(|(&key, context)| scan.tell(key, context));
        told.filter_map(Result::transpose).collect()
    }
}

impl Scan<'_> {
    fn sift(&mut self, mut items: Vec<Item>) -> Result<(), Error> {
        items.retain(|item| item.kind != Kind::Report);
        let unread = items.iter().filter(|item| item.context.is_none());
        let keys: Vec<u64> = unread.map(|item| item.message.key()).collect();
        let mut contexts = self.store.contexts(&keys)?.into_iter();
        for item in items {
            let Some(context) = item.context.or_else(|| contexts.next().flatten()) else {
                continue;
            };
            // Only the whole message tells of its repairs, and of the certificates that it needs.
            let is_special = item.sealed || item.message != item.message.as_shown();
            let message =
                is_special.then(|| self.store.message(item.message.key()).ok()?).flatten();
            let is_open = (message.as_ref())
                .map_or(self.sight.opens_any(item.sealed), |read| self.sight.opens(&read.identity));
            if let Some(repairs) = message.and_then(|read| read.repairs) {
                self.offer(item.id, &repairs.undone(&context), is_open);
            }
            self.offer(item.id, &context, is_open);
        }
        Ok(())
    }

    fn offer(&mut self, id: ItemId, context: &Context, is_open: bool) {
        if (is_open || !self.needs_sight) && self.filter.selects(context) {
            let mut shown = context.clone();
            shown.retain(|one| {
                one.promoted && (is_open || !self.plan.catalog.reveals_body(&one.name))
            });
            self.found.insert(id.message_key(), shown);
            if self.found.len() > self.limit {
                self.found.pop_first();
            }
        }
    }

    fn tell(&self, key: u64, context: &Context) -> Result<Option<Found>, Error> {
        let items = self.store.items(ItemId::of_message(key))?;
        let view = |item: &Item| ItemView::new(self.plan, item, self.sight.opens_any(item.sealed));
        let mut error_items = Vec::new();
        for entry in items.iter().flat_map(|item| item.trail.entries()) {
            if let Happening::RoutedAsError { error_message } = entry.what {
                let errors = self.store.items(ItemId::of_message(error_message.key()))?;
                error_items.extend(errors.iter().map(view));
            }
        }
        Ok(items.first().map(|first| Found {
            message_id: first.message,
            received: first.received,
            context: to_raw_value(&context.view()).expect("a context is plain data"),
            items: items.iter().map(view).collect(),
            error_items,
        }))
    }
}
