//! Where work runs that is too slow, or too deep, for the runtime's own threads.

use std::sync::{Arc, OnceLock, mpsc};

use super::state::Uncommitted;
use crate::shared::Shared;

pub(crate) const SCRIPT_STACK: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

/// A port's or application's scripts run on one thread, one after another, without waiting for commits.
/// So they seldom conflict over their state. The thread starts with its first job, and ends with its plan.
#[derive(Default)]
pub(crate) struct Worker {
    jobs: OnceLock<mpsc::Sender<Job>>,
    pub uncommitted: Arc<Uncommitted>,
}

impl Worker {
    /// Work with no scripts takes any thread that may block.
    pub fn run(&self, shared: &Shared, has_scripts: bool, job: impl FnOnce() + Send + 'static) {
        if !has_scripts {
            return drop(shared.runtime.spawn_blocking(job));
        }
        let jobs = self.jobs.get_or_init(|| {
            let (jobs, inbox) = mpsc::channel::<Job>();
            let builder =
                std::thread::Builder::new().name("scripts".into()).stack_size(SCRIPT_STACK);
            if let Err(error) = builder.spawn(move || inbox.into_iter().for_each(|job| job())) {
                shared
                    .fatal
                    .send_replace(Some(format!("cannot start a thread for scripts: {error}")));
            }
            jobs
        });
        jobs.send(Box::new(job)).ok();
    }
}
