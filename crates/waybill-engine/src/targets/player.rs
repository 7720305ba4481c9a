//! Playing a queued message on a script.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashMap;
use waybill_core::{Failure, Player, QueueId, Script, Stage};

use super::playback::with_playback;
use super::state::Uncommitted;
use super::{Attempt, Effects, panicked};

thread_local! {
    /// By the address of their script, which the plan keeps alive for as long as it sends work to this thread.
    static PLAYERS: RefCell<HashMap<usize, Box<dyn Player>>> = RefCell::default();
}

impl Attempt {
    pub(super) fn play(
        self,
        script: &Arc<dyn Script>,
        application: QueueId,
        uncommitted: Arc<Uncommitted>,
    ) {
        let effects = Effects::new(
            self.shared.plan(),
            Some(self.shared.scanner.clone()),
            application,
            uncommitted,
        );
        let key = Arc::as_ptr(script).addr();
        let outcome = PLAYERS.with_borrow_mut(|players| {
            let played = catch_unwind(AssertUnwindSafe(|| -> Result<(), Failure> {
                let player = match players.entry(key) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(script.player()?),
                };
                with_playback(&self.item, &self.message, |playback| {
                    player.play(playback, effects.clone())
                })?
            }));
            played.unwrap_or_else(|_| {
                players.remove(&key);
                Err(panicked(Stage::Play))
            })
        });
        self.conclude(|draft, item, message| {
            let committing = outcome.is_ok();
            draft.settle(item, message, outcome)?;
            effects.borrow_mut().add_to(draft, message, committing)?;
            Ok(draft.take())
        });
    }
}
