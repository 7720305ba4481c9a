//! `mode: append`: the records of one file go in one after another, and share a sync.

use std::fs::File;
use std::io;

use waybill_core::{Class, Failure};

use super::folder::{Folder, Job};
use crate::file::open_plain;

impl Folder {
    pub(super) fn append(&self, jobs: &mut [Job]) {
        let mut by_name: Vec<&mut Job> =
            jobs.iter_mut().filter(|job| job.outcome.is_ok()).collect();
        by_name.sort_by(|a, b| a.name.cmp(&b.name));
        for jobs in by_name.chunk_by_mut(|a, b| a.name == b.name) {
            let outcome = self.append_to_one_file(jobs);
            jobs.iter_mut().for_each(|job| job.step(|_| outcome.clone()));
        }
    }

    fn append_to_one_file(&self, jobs: &mut [&mut Job]) -> Result<(), Failure> {
        let (file, start) = self.open_locked(&jobs[0].name).map_err(|error| self.fault(error))?;
        let mut end = start;
        for job in jobs {
            let body = &job.delivery.message.body;
            job.outcome = self.copy(body, &file);
            match job.outcome {
                Ok(()) => end += body.size(),
                Err(_) => self.cut_back(&file, end)?,
            }
        }
        file.sync_data().or_else(|error| self.cut_back(&file, start).and(Err(self.fault(error))))
    }

    /// The file and its length. The lock keeps other ports, and other brokers, from appending meanwhile.
    fn open_locked(&self, name: &str) -> io::Result<(File, u64)> {
        let path = self.settings.folder.join(name);
        let file = open_plain(&path, File::options().append(true).create(true))?;
        file.lock()?;
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(io::Error::other("the name is not that of a regular file"));
        }
        Ok((file, found.len()))
    }

    fn cut_back(&self, file: &File, length: u64) -> Result<(), Failure> {
        file.set_len(length).map_err(|error| Failure { class: Class::InDoubt, ..self.fault(error) })
    }
}
