//! An application's scripts play on one thread, one message after another, without waiting for commits.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::{Arc, OnceLock, mpsc};

use foldhash::HashMap;
use waybill_core::{Failure, Player, QueueId, Script, Stage};

use super::playback::with_playback;
use super::scope::Effects;
use super::state::Uncommitted;
use super::{Attempt, panicked};

const STACK: usize = 8 << 20;

/// The thread starts with the first message, and ends with its plan.
#[derive(Default)]
pub(crate) struct PlayerThread(OnceLock<mpsc::Sender<(Arc<dyn Script>, Attempt)>>);

impl PlayerThread {
    pub fn play(&self, application: QueueId, script: Arc<dyn Script>, attempt: Attempt) {
        let sender = self.0.get_or_init(|| {
            let (sender, jobs) = mpsc::channel();
            let thread = std::thread::Builder::new().name("player".into()).stack_size(STACK).spawn(
                move || {
                    let mut stage = Players {
                        application,
                        players: HashMap::default(),
                        uncommitted: Arc::default(),
                    };
                    jobs.into_iter().for_each(|(script, attempt)| stage.play(&script, attempt));
                },
            );
            thread
                .inspect_err(|error| tracing::error!("cannot start a thread for scripts: {error}"))
                .ok();
            sender
        });
        if let Err(mpsc::SendError((_, attempt))) = sender.send((script, attempt)) {
            attempt.end(Err(panicked(Stage::Play)));
        }
    }
}

struct Players {
    application: QueueId,
    /// By the address of their script, which the plan keeps alive for as long as it sends work here.
    players: HashMap<usize, Box<dyn Player>>,
    uncommitted: Arc<Uncommitted>,
}

impl Players {
    fn play(&mut self, script: &Arc<dyn Script>, attempt: Attempt) {
        let effects = Effects::new(&attempt.shared, self.application, self.uncommitted.clone());
        let effects = Rc::new(RefCell::new(effects));
        let key = Arc::as_ptr(script).addr();
        let outcome = catch_unwind(AssertUnwindSafe(|| -> Result<(), Failure> {
            let player = match self.players.entry(key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(script.player()?),
            };
            with_playback(&attempt.item, &attempt.message, |playback| {
                player.play(playback, effects.clone())
            })?
        }));
        let outcome = outcome.unwrap_or_else(|_| {
            self.players.remove(&key);
            Err(panicked(Stage::Play))
        });
        attempt.conclude(|draft, item, message| {
            let mut effects = effects.borrow_mut();
            let committing = outcome.is_ok();
            draft.settle(item, message, outcome)?;
            effects.submit(draft, message, committing)
        });
    }
}
