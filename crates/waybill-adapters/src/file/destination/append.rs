//! `mode: append`: the records of one file go in one after another, and share a sync.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use waybill_core::{Class, Failure, Message, Name, Value, code, names};

use super::folder::{Folder, Job};
use crate::body::Chunks;
use crate::failure;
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
            match self.append_one(&job.delivery.message, &file, end) {
                Ok(length) => end += length,
                Err(failure) => {
                    job.outcome = Err(failure);
                    self.cut_back(&file, end)?;
                }
            }
        }
        file.sync_data().or_else(|error| self.cut_back(&file, start).and(Err(self.fault(error))))
    }

    /// Returns how much it added to a file of `length` bytes. A header that the file has is not added again.
    fn append_one(&self, message: &Message, mut file: &File, length: u64) -> Result<u64, Failure> {
        let mut header = match message.context.get(&Name::new(names::FILE_HEADER_LENGTH)) {
            Some(Value::Integer(bytes)) if length > 0 => usize::try_from(*bytes).unwrap_or(0),
            _ => 0,
        };
        let mut passed = 0;
        for chunk in Chunks::of(&message.body) {
            let chunk = chunk?;
            let (same, new) = chunk.split_at(header.min(chunk.len()));
            let mut found = vec![0; same.len()];
            let read = file.read_at(&mut found, passed).map_err(|error| self.fault(error))?;
            if found[..read] != *same {
                let why = format!(
                    "the file in {} starts with another header than this message's",
                    self.shown.display()
                );
                return Err(failure(Class::Permanent, code::FILE_WRITE, why));
            }
            (header, passed) = (header - same.len(), passed + same.len() as u64);
            file.write_all(new).map_err(|error| self.fault(error))?;
        }
        Ok(message.body.size() - passed)
    }

    /// The file and its length. The lock keeps other ports, and other brokers, from appending meanwhile.
    fn open_locked(&self, name: &str) -> io::Result<(File, u64)> {
        let path = self.settings.folder.join(name);
        let file = open_plain(&path, File::options().read(true).append(true).create(true))?;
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
