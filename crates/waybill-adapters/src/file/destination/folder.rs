//! One batch: write under temporary names, sync, give the names, sync the folder.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use tempfile::NamedTempFile;
use waybill_config::{FileMode, FileTransport};
use waybill_core::{
    Body, Catalog, Class, ContextView, Delivery, Failure, Message, MessageId, code,
};

use super::whole;
use crate::body::Chunks;
use crate::failure;
use crate::file::{remove_if_present, sync_folder, system};

pub(super) struct Folder {
    pub settings: FileTransport,
    /// The folder that failures name: where a message chose this one, the allowed folder above it.
    pub shown: PathBuf,
    pub catalog: Arc<Catalog>,
}

pub(super) struct Job {
    pub name: String,
    pub delivery: Delivery,
    /// Drafts: files under temporary names, which are removed when dropped.
    pub body: Option<NamedTempFile>,
    pub context: Option<NamedTempFile>,
    pub outcome: Result<(), Failure>,
}

impl Job {
    pub fn new(name: String, delivery: Delivery) -> Self {
        Job { name, delivery, body: None, context: None, outcome: Ok(()) }
    }

    fn drafts(&self) -> impl Iterator<Item = &File> {
        self.body.iter().chain(&self.context).map(NamedTempFile::as_file)
    }

    /// Takes the next step, unless one has failed.
    pub fn step(&mut self, step: impl FnOnce(&mut Job) -> Result<(), Failure>) {
        if self.outcome.is_ok() {
            self.outcome = step(self);
        }
    }
}

impl Folder {
    pub fn write(&self, mut jobs: Vec<Job>) -> Vec<Result<(), Failure>> {
        jobs.iter_mut().for_each(|job| job.step(|job| self.draft(job)));
        self.sync_drafts(&mut jobs);
        jobs.iter_mut().for_each(|job| job.step(|job| self.place(job)));
        if self.settings.mode == FileMode::Append {
            self.append(&mut jobs);
        }
        let synced = sync_folder(&self.settings.folder)
            .map_err(|error| Failure { class: Class::InDoubt, ..self.fault(error) });
        jobs.into_iter().map(|job| job.outcome.and_then(|()| synced.clone())).collect()
    }

    pub fn draft_ahead(&self, mut job: Job) -> Result<Job, Failure> {
        self.draft(&mut job)?;
        job.drafts().try_for_each(File::sync_all).map_err(|error| self.fault(error))?;
        Ok(job)
    }

    fn draft(&self, job: &mut Job) -> Result<(), Failure> {
        let Delivery { message, .. } = &job.delivery;
        if self.settings.context && job.context.is_none() {
            let context = self.context_of(message)?;
            job.context = Some(self.new_draft(&job.delivery, "context", &context)?);
        }
        if self.settings.mode != FileMode::Append && job.body.is_none() {
            job.body = Some(self.new_draft(&job.delivery, "body", &message.body)?);
        }
        Ok(())
    }

    fn new_draft(
        &self,
        delivery: &Delivery,
        part: &str,
        body: &Body,
    ) -> Result<NamedTempFile, Failure> {
        let draft = self.create_draft(delivery, part).map_err(|error| self.fault(error))?;
        if self.settings.mode == FileMode::Create {
            whole::sign(draft.as_file(), delivery.message.id);
        }
        self.copy(body, draft.as_file())?;
        Ok(draft)
    }

    /// The name follows from the attempt, so that the next one can clear away what a crash left.
    fn create_draft(&self, delivery: &Delivery, part: &str) -> io::Result<NamedTempFile> {
        let (folder, key) = (&self.settings.folder, delivery.idempotency_key());
        let name = |attempt: u32| format!(".{key}.{attempt}.{part}.tmp");
        if delivery.attempt > 1 {
            remove_if_present(&folder.join(name(delivery.attempt - 1)))?;
        }
        let name = name(delivery.attempt);
        let mut builder = tempfile::Builder::new();
        builder.prefix(&name).rand_bytes(0).permissions(Permissions::from_mode(0o666));
        match builder.tempfile_in(folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                remove_if_present(&folder.join(&name))?;
                builder.tempfile_in(folder)
            }
            result => result,
        }
        // The library's text names the draft, which would make one cause look like many.
        .map_err(|error| error.kind().into())
    }

    fn context_of(&self, message: &Message) -> Result<Body, Failure> {
        #[derive(Serialize)]
        struct Shown<'a> {
            id: MessageId,
            context: ContextView<'a>,
        }
        let shown = Shown { id: message.id, context: message.context.discreet_view(&self.catalog) };
        let mut json = serde_json::to_vec(&shown).map_err(|error| self.fault(error.into()))?;
        json.push(b'\n');
        Ok(json.into())
    }

    fn sync_drafts(&self, jobs: &mut [Job]) {
        let (owners, drafts): (Vec<usize>, Vec<&File>) = (jobs.iter().enumerate())
            .flat_map(|(index, job)| job.drafts().map(move |draft| (index, draft)))
            .unzip();
        for (owner, synced) in owners.into_iter().zip(system::sync_together(&drafts)) {
            jobs[owner].step(|_| synced.map_err(|error| self.fault(error)));
        }
    }

    pub fn copy(&self, body: &Body, mut file: &File) -> Result<(), Failure> {
        Chunks::of(body)
            .try_for_each(|chunk| file.write_all(&chunk?).map_err(|error| self.fault(error)))
    }

    pub fn fault(&self, error: io::Error) -> Failure {
        folder_fault(&self.shown, &error)
    }
}

/// Names the folder alone: a file's name may hold values from the message.
pub(crate) fn folder_fault(folder: &Path, error: &io::Error) -> Failure {
    use ErrorKind::*;
    let (class, code) = match error.kind() {
        NotFound | NotADirectory | StaleNetworkFileHandle | HostUnreachable | NotConnected => {
            (Class::Down, code::UNREACHABLE)
        }
        StorageFull | QuotaExceeded | ReadOnlyFilesystem => (Class::Down, code::FILE_WRITE),
        InvalidFilename => (Class::Permanent, code::FILE_WRITE),
        _ => (Class::Transient, code::FILE_WRITE),
    };
    let folder = folder.display();
    failure(class, code, format!("cannot write to the folder {folder}: {error}"))
}
