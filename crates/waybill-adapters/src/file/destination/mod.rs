//! Writes each message to a file. One writer takes all the deliveries that are waiting, so they share its syncs.

mod append;
mod folder;
mod whole;

use std::collections::VecDeque;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use waybill_config::{FileMode, FileTransport, Problem};
use waybill_core::{
    Body, BoxFuture, Catalog, Class, Delivered, Delivery, Destination, Failure, code,
};

use super::names::NameTemplate;
use crate::{blocking, failure};
pub(crate) use folder::folder_fault;
use folder::{Folder, Job};

/// Each delivery of a batch holds one or two files open.
const MAX_BATCH: usize = 64;
/// For a share that hangs. A delivery gets a second more for each MiB.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub(crate) struct Outbox {
    name: NameTemplate,
    writer: Arc<Writer>,
}

struct Writer {
    folder: Folder,
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    waiting: VecDeque<(Job, Reply)>,
    writing: bool,
}

type Reply = oneshot::Sender<Result<(), Failure>>;

impl Outbox {
    pub fn new(settings: &FileTransport, catalog: &Arc<Catalog>) -> Result<Self, Problem> {
        Self::under(&settings.folder, settings, catalog)
    }

    /// An outbox whose failures name `root` in place of its own folder.
    pub fn under(
        root: &Path,
        settings: &FileTransport,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, Problem> {
        let name = NameTemplate::new(&settings.name, settings.context)
            .map_err(|problem| problem.at(["name"]))?;
        let folder =
            Folder { settings: settings.clone(), shown: root.into(), catalog: Arc::clone(catalog) };
        Ok(Outbox { name, writer: Arc::new(Writer { folder, line: Mutex::default() }) })
    }

    /// `name` is one that a [`NameTemplate`] gave.
    pub async fn deliver_as(&self, name: String, delivery: Delivery) -> Result<Delivered, Failure> {
        let (size, place) = (delivery.message.body.size(), self.writer.folder.shown.display());
        let outcome = in_time(size, place, self.write(Job::new(name, delivery))).await;
        if outcome.as_ref().is_err_and(|failure| failure.code == code::TIMED_OUT) {
            self.writer.line.lock().waiting.retain(|(_, reply)| !reply.is_closed());
        }
        outcome
    }

    async fn write(&self, mut job: Job) -> Result<Delivered, Failure> {
        if matches!(job.delivery.message.body, Body::Blob(_))
            && self.writer.folder.settings.mode != FileMode::Append
        {
            // Written apart, so that a large body keeps no batch waiting.
            let writer = Arc::clone(&self.writer);
            job = blocking(move || writer.folder.draft_ahead(job)).await?;
        }
        match self.writer.enqueue(job).await {
            Ok(result) => result.map(|()| Delivered::default()),
            Err(_) => Err(failure(Class::InDoubt, code::INTERNAL, "the file writer stopped")),
        }
    }
}

impl Writer {
    fn enqueue(self: &Arc<Self>, job: Job) -> oneshot::Receiver<Result<(), Failure>> {
        let (reply, outcome) = oneshot::channel();
        let mut line = self.line.lock();
        line.waiting.push_back((job, reply));
        if !std::mem::replace(&mut line.writing, true) {
            let writer = Arc::clone(self);
            tokio::task::spawn_blocking(move || writer.work());
        }
        outcome
    }

    fn work(&self) {
        while let Some(batch) = self.next_batch() {
            let (jobs, replies): (Vec<Job>, Vec<Reply>) =
                batch.into_iter().filter(|(_, reply)| !reply.is_closed()).unzip();
            // A panic fails its batch alone, by dropping the replies.
            let outcomes = catch_unwind(AssertUnwindSafe(|| self.folder.write(jobs)));
            for (reply, outcome) in replies.into_iter().zip(outcomes.unwrap_or_default()) {
                let _ = reply.send(outcome);
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<(Job, Reply)>> {
        let mut line = self.line.lock();
        let count = line.waiting.len().min(MAX_BATCH);
        line.writing = count > 0;
        line.writing.then(|| line.waiting.drain(..count).collect())
    }
}

impl Destination for Outbox {
    fn address(&self) -> String {
        let settings = &self.writer.folder.settings;
        super::address(&settings.folder, &settings.name)
    }

    fn adapter(&self) -> &'static str {
        "FILE"
    }

    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<Delivered, Failure>> {
        Box::pin(async move {
            self.deliver_as(self.name.render(&delivery.message).await?, delivery).await
        })
    }
}

/// Gives up on work with a body of `size` bytes in a folder that hangs.
pub(crate) async fn in_time<T>(
    size: u64,
    place: impl Display,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let limit = TIME_LIMIT + Duration::from_secs(size >> 20);
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        Err(failure(Class::InDoubt, code::TIMED_OUT, format!("writing to {place} timed out")))
    })
}
