//! Balancing the books.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::store::{Books, Tally};
use waybill_core::{Kind, QueueId, State};

use crate::{Engine, Error};

/// It counts items: one for each subscriber of a message, and one for a failure on the way in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    pub balanced: bool,
    pub accepted: u64,
    pub open: u64,
    /// By state, purged ones included.
    pub closed: BTreeMap<State, u64>,
    /// Closed items whose records retention has removed.
    pub purged: u64,
    pub discrepancies: Vec<String>,
}

impl Engine {
    pub fn audit(&self) -> Result<Audit, Error> {
        self.settle()?;
        let plan = self.shared.plan();
        Ok(Audit::of(&self.shared.scanner.books()?, |queue| plan.queue_name(queue, "")))
    }
}

impl Audit {
    fn of(books: &Books, name: impl Fn(QueueId) -> SmolStr) -> Audit {
        let Books { accepted, purged, damaged, orphans, .. } = *books;
        let counted = |is_wanted: &dyn Fn(State) -> bool| -> u64 {
            let takes = |tally: &Tally| tally.kind != Kind::Report && is_wanted(tally.state);
            books.tallies.iter().filter(|(tally, _)| takes(tally)).map(|(_, count)| count).sum()
        };
        let closed = State::ALL.into_iter().filter(|state| !state.is_open());
        let closed = closed.map(|state| (state, counted(&|other| other == state))).collect();
        let mut discrepancies = Vec::new();
        let known = counted(&|_| true);
        if known != accepted {
            discrepancies.push(format!("{accepted} were accepted, but {known} are open or closed"));
        }
        let mut sides: BTreeMap<(QueueId, State), [u64; 2]> = BTreeMap::new();
        for (side, counts) in [&books.tallies, &books.rows].into_iter().enumerate() {
            for (tally, count) in counts {
                sides.entry((tally.queue, tally.state)).or_default()[side] += count;
            }
        }
        let mut gone = 0;
        for ((queue, state), [count, rows]) in sides {
            if !state.is_open() && count >= rows {
                gone += count - rows;
            } else if count != rows {
                let (queue, state) = (name(queue), state.as_str());
                discrepancies.push(format!("{queue} counts {count} {state}, but holds {rows}"));
            }
        }
        if gone != purged {
            discrepancies
                .push(format!("{gone} closed items are gone, but retention took {purged}"));
        }
        for (count, fault) in [(damaged, "cannot be read"), (orphans, "have lost their message")] {
            discrepancies.extend((count > 0).then(|| format!("{count} items {fault}")));
        }
        let (balanced, open) = (discrepancies.is_empty(), counted(&State::is_open));
        Audit { balanced, accepted, open, closed, purged, discrepancies }
    }
}

#[cfg(test)]
mod tests {
    use waybill_core::Item;

    use super::*;

    #[test]
    fn each_way_of_losing_an_item_unbalances_the_books() {
        let counts = |ready, delivered| {
            let tally = |state| Item { state, ..Item::default() }.tally();
            vec![(tally(State::Ready), ready), (tally(State::Delivered), delivered)]
        };
        let sound = || Books {
            accepted: 5,
            purged: 1,
            tallies: counts(2, 3),
            rows: counts(2, 2),
            ..Books::default()
        };
        let faults = |books| Audit::of(&books, |_| "out".into()).discrepancies.join("; ");
        assert_eq!(faults(sound()), "");
        for (books, fault) in [
            (Books { accepted: 6, ..sound() }, "6 were accepted, but 5 are open or closed"),
            (Books { rows: counts(1, 2), ..sound() }, "out counts 2 ready, but holds 1"),
            (
                Books { rows: counts(2, 1), ..sound() },
                "2 closed items are gone, but retention took 1",
            ),
            (Books { orphans: 2, ..sound() }, "2 items have lost their message"),
        ] {
            assert_eq!(faults(books), fault);
        }
    }
}
