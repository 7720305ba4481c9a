//! When the folder is listed, and when each candidate gets its turn.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use waybill_core::{INLINE_LIMIT, Intake};

use super::Inbox;
use super::candidate::{Candidate, Next};
use super::line::Line;
use super::listing::Known;
use super::take::Taker;
use crate::blocking;

const MAX_BATCHES: usize = 4;
const BATCH_FILES: usize = 256;
const BATCH_BYTES: u64 = 4 << 20;
/// A listing is followed by this many times its length of rest, which keeps a full folder from going quadratic.
const LISTING_REST: u32 = 9;
const LEAST_REST: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10);

pub(super) struct Patrol {
    taker: Taker,
    known: Known,
    /// By when they are due, then by order of arrival here.
    queue: BTreeMap<(Instant, u64), Candidate>,
    queued: u64,
    line: Line,
    batches: JoinSet<Vec<(Candidate, Next)>>,
    paused_until: Instant,
    next_listing: Instant,
    earliest_listing: Instant,
    /// Whether the receipts of earlier runs have been gone through.
    tidied: bool,
    hint: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
}

impl Patrol {
    pub fn new(inbox: Arc<Inbox>, intake: Arc<dyn Intake>) -> Self {
        let now = Instant::now();
        Patrol {
            taker: Taker { inbox, intake },
            known: Known::default(),
            queue: BTreeMap::new(),
            queued: 0,
            line: Line::default(),
            batches: JoinSet::new(),
            paused_until: now,
            next_listing: now,
            earliest_listing: now,
            tidied: false,
            hint: Arc::default(),
            watcher: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            if self.next_listing <= Instant::now() {
                self.list().await;
            }
            while self.next_turn().is_some_and(|turn| turn <= Instant::now()) {
                self.start_batch().await;
            }
            let wake =
                self.next_turn().map_or(self.next_listing, |turn| turn.min(self.next_listing));
            tokio::select! {
                () = sleep_until(wake) => {}
                () = self.hint.notified(), if self.next_listing > self.earliest_listing => {
                    self.next_listing = self.earliest_listing;
                }
                Some(ended) = self.batches.join_next() => match ended.map_err(|error| error.try_into_panic()) {
                    Ok(turns) => self.end_batch(turns),
                    Err(Ok(panic)) => std::panic::resume_unwind(panic),
                    Err(Err(_shutting_down)) => return,
                },
            }
        }
    }

    async fn list(&mut self) {
        let inbox = Arc::clone(&self.taker.inbox);
        if self.watcher.is_none() {
            let (inbox, hint) = (Arc::clone(&inbox), Arc::clone(&self.hint));
            self.watcher = blocking(move || watch(&inbox, hint).ok()).await;
        }
        let start = Instant::now();
        let found = self.find_new().await;
        let now = Instant::now();
        self.earliest_listing = now + LEAST_REST.max((now - start) * LISTING_REST);
        self.next_listing = self.earliest_listing.max(now + inbox.settings.poll);
        self.taker.intake.health(found.as_ref().err().cloned());
        // A watch ends with its folder.
        self.watcher.take_if(|_| found.is_err());
        let settle =
            if inbox.settings.marker.is_some() { Duration::ZERO } else { inbox.settings.settle };
        let Ok(found) = found else { return };
        self.line.listings += 1;
        if inbox.ordered && !found.is_empty() {
            self.next_listing = self.earliest_listing;
        }
        for candidate in found {
            self.enqueue(now + settle, Candidate { listing: self.line.listings, ..candidate });
        }
    }

    async fn find_new(&mut self) -> Result<Vec<Candidate>, String> {
        let Taker { inbox, intake } = self.taker.clone();
        let folder = inbox.settings.folder.clone();
        let unlisted = |error| format!("cannot list the folder {}: {error}", folder.display());
        if !self.tidied {
            let receipts = intake.receipts().await.map_err(|refusal| refusal.to_string())?;
            let inbox = Arc::clone(&inbox);
            let spent = blocking(move || inbox.spent(receipts)).await.map_err(unlisted)?;
            spent.iter().for_each(|key| intake.release(key));
            self.tidied = true;
        }
        let mut known = std::mem::take(&mut self.known);
        let (found, known) = blocking(move || (inbox.find_new(&mut known), known)).await;
        self.known = known;
        found.map_err(unlisted)
    }

    fn enqueue(&mut self, due: Instant, candidate: Candidate) {
        // A file whose message is stored, and which only waits to be removed, holds nothing back.
        if self.taker.inbox.ordered && !candidate.accepted {
            return self.line.join(due, candidate);
        }
        self.queued += 1;
        self.queue.insert((due, self.queued), candidate);
    }

    fn next_turn(&self) -> Option<Instant> {
        let queued = self.queue.keys().next().map(|(due, _)| *due);
        let due = queued.into_iter().chain(self.line.next_turn()).min()?;
        let most = if self.taker.inbox.ordered { 1 } else { MAX_BATCHES };
        (self.batches.len() < most).then(|| self.paused_until.max(due))
    }

    /// Small files are read here, so that batches are submitted in order. A large one goes alone, and keeps none waiting.
    async fn start_batch(&mut self) {
        let is_large = |file: &Candidate| file.stamp.size > INLINE_LIMIT as u64;
        let (taker, now) = (self.taker.clone(), Instant::now());
        if let Some(file) = self.line.take_due(now) {
            return self.start_alone(file);
        }
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_FILES
            && bytes < BATCH_BYTES
            && let Some(first) = self.queue.first_entry().filter(|first| first.key().0 <= now)
        {
            if !is_large(first.get()) {
                bytes += first.get().stamp.size;
                batch.push(first.remove());
            } else if batch.is_empty() {
                let file = first.remove();
                return self.start_alone(file);
            } else {
                break;
            }
        }
        let reading = taker.clone().read(batch).await;
        self.batches.spawn(taker.finish(reading));
    }

    fn start_alone(&mut self, file: Candidate) {
        let taker = self.taker.clone();
        let reading = taker.clone().read(vec![file]);
        self.batches.spawn(async move { taker.finish(reading.await).await });
    }

    fn end_batch(&mut self, turns: Vec<(Candidate, Next)>) {
        let (inbox, now) = (Arc::clone(&self.taker.inbox), Instant::now());
        // While intake is closed, reading the rest of a full folder would be wasted.
        if turns.len() == BATCH_FILES
            && turns.iter().all(|(file, next)| !file.accepted && matches!(next, Next::BackOff(_)))
        {
            self.paused_until = now + PAUSE;
        }
        for (mut file, next) in turns {
            let path = || inbox.settings.folder.join(&file.name);
            file.claim.take_if(|_| !file.accepted);
            match next {
                Next::Forget => {
                    self.known.pending.remove(&file.name);
                    // The last listing passed over this name, which a new file may have by now.
                    self.next_listing = self.earliest_listing;
                }
                Next::Settle(stamp) => {
                    let due = now + inbox.settings.settle.max(LEAST_REST);
                    let age = if file.accepted { stamp.modified } else { file.age };
                    self.enqueue(
                        due,
                        Candidate { age, ..Candidate::new(file.name, file.marker, stamp) },
                    );
                }
                Next::Wait => self.enqueue(now + PAUSE, file),
                Next::BackOff(why) => {
                    if file.setbacks == 0 {
                        tracing::warn!(file = ?path(), "the file will be tried again: {why}");
                    }
                    let wait = PAUSE.saturating_mul(2_u32.saturating_pow(file.setbacks));
                    file.setbacks = file.setbacks.saturating_add(1);
                    self.enqueue(now + wait.min(LONGEST_BACK_OFF), file);
                }
                Next::Leave(why) => {
                    tracing::warn!(file = ?path(), "the file is left in place: {why}");
                    self.known.pending.remove(&file.name);
                    self.known.left.insert(file.name, file.stamp);
                }
            }
        }
    }
}

/// Events are only hints: without them, as on a network share, polling finds the files.
fn watch(inbox: &Inbox, hint: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    let kinds = EventKindMask::CREATE | EventKindMask::MODIFY_NAME | EventKindMask::ACCESS_CLOSE;
    let config = notify::Config::default().with_event_kinds(kinds);
    let mut watcher = RecommendedWatcher::new(move |_| hint.notify_one(), config)?;
    watcher.watch(&inbox.settings.folder, RecursiveMode::NonRecursive)?;
    Ok(watcher)
}
