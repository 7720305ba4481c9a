use waybill_core::store::{Reader, Result};
use waybill_core::{Item, ItemId, Place, QueueId, State, Time};

const PAGE: usize = 512;

/// Items read a page at a time, so that no scan holds the store or much memory.
pub(crate) struct Pages<'a> {
    store: &'a dyn Reader,
    next: Option<Cursor>,
    page: std::vec::IntoIter<Item>,
}

#[derive(Clone, Copy)]
enum Cursor {
    Line(QueueId, u64),
    Aside(QueueId, State, Option<(Time, ItemId)>),
    History(ItemId),
}

impl<'a> Pages<'a> {
    fn new(store: &'a dyn Reader, start: Cursor) -> Self {
        Pages { store, next: Some(start), page: Vec::new().into_iter() }
    }

    pub fn line(store: &'a dyn Reader, queue: QueueId) -> Self {
        Pages::new(store, Cursor::Line(queue, 0))
    }

    pub fn aside(store: &'a dyn Reader, queue: QueueId, state: State) -> Self {
        Pages::new(store, Cursor::Aside(queue, state, None))
    }

    pub fn history(store: &'a dyn Reader) -> Self {
        Pages::new(store, Cursor::History(ItemId(0)))
    }

    fn read(&mut self, cursor: Cursor) -> Result<()> {
        let page = match cursor {
            Cursor::Line(queue, after) => self.store.line(queue, after, PAGE),
            Cursor::Aside(queue, state, after) => self.store.aside(queue, state, after, PAGE),
            Cursor::History(after) => self.store.history(after, PAGE),
        }?;
        self.next = page.last().filter(|_| page.len() == PAGE).map(|last| match last.place {
            Place::Line(position) => Cursor::Line(last.queue, position),
            Place::Aside => Cursor::Aside(last.queue, last.state, Some((last.at, last.id))),
            Place::History => Cursor::History(last.id),
        });
        self.page = page.into_iter();
        Ok(())
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        if let Some(item) = self.page.next() {
            return Some(Ok(item));
        }
        let cursor = self.next.take()?;
        self.read(cursor).map(|()| self.page.next()).transpose()
    }
}
