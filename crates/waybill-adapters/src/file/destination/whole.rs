//! Giving a draft its name, and telling a delivery's own earlier output from another message's file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};
use tempfile::NamedTempFile;
use waybill_config::FileMode;
use waybill_core::{Class, Delivery, Failure, MessageId, code};

use super::folder::{Folder, Job};
use crate::failure;
use crate::file::names::CONTEXT_SUFFIX;
use crate::file::open_plain;

/// Two messages can have the same name and the same bytes, so a file says whose it is.
const SIGNATURE: &str = "user.waybill.id";

/// Not every file system has extended attributes.
pub(super) fn sign(file: &File, id: MessageId) {
    let _ = fsetxattr(file, SIGNATURE, id.to_string().as_bytes(), XattrFlags::empty());
}

impl Folder {
    pub(super) fn place(&self, job: &mut Job) -> Result<(), Failure> {
        let (name, delivery) = (&job.name, &job.delivery);
        if let Some(context) = job.context.take() {
            // Otherwise this message's context would describe another's file.
            if self.settings.mode == FileMode::Create
                && let Some(body) = &job.body
                && self.settings.folder.join(name).symlink_metadata().is_ok()
            {
                self.expect_own(body, name, delivery)?;
            }
            self.rename(context, &format!("{name}{CONTEXT_SUFFIX}"), delivery)?;
        }
        job.body.take().map_or(Ok(()), |body| self.rename(body, name, delivery))
    }

    fn rename(&self, draft: NamedTempFile, name: &str, delivery: &Delivery) -> Result<(), Failure> {
        let path = self.settings.folder.join(name);
        let creates = self.settings.mode == FileMode::Create;
        match if creates { draft.persist_noclobber(path) } else { draft.persist(path) } {
            Ok(_) => Ok(()),
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => {
                self.expect_own(&refused.file, name, delivery)
            }
            Err(refused) => Err(self.fault(refused.error)),
        }
    }

    fn expect_own(
        &self,
        draft: &NamedTempFile,
        name: &str,
        delivery: &Delivery,
    ) -> Result<(), Failure> {
        let folder = &self.settings.folder;
        if is_own(&folder.join(name), draft.as_file(), delivery).unwrap_or(false) {
            return Ok(());
        }
        let description = format!(
            "a file with this message's name already exists in {}, and `mode: create` replaces none",
            self.shown.display()
        );
        Err(failure(Class::Transient, code::FILE_EXISTS, description).with_detail(name))
    }
}

fn is_own(path: &Path, mut draft: &File, delivery: &Delivery) -> io::Result<bool> {
    let existing = open_plain(path, File::options().read(true))?;
    let mut signature = [0; 64];
    let signed_as_own = match fgetxattr(&existing, SIGNATURE, &mut signature) {
        Ok(length) => signature[..length] == *delivery.message.id.to_string().as_bytes(),
        // A first attempt can have left nothing.
        Err(_) => delivery.attempt > 1,
    };
    let found = existing.metadata()?;
    if !signed_as_own || !found.is_file() || found.len() != draft.metadata()?.len() {
        return Ok(false);
    }
    draft.rewind()?;
    Ok(same_bytes(draft, &existing)? && existing.sync_all().is_ok())
}

fn same_bytes(left: &File, mut right: &File) -> io::Result<bool> {
    let (mut left, mut theirs) = (BufReader::with_capacity(256 << 10, left), Vec::new());
    loop {
        let ours = left.fill_buf()?;
        theirs.resize(ours.len(), 0);
        right.read_exact(&mut theirs)?;
        if ours.is_empty() || ours != theirs {
            return Ok(ours.is_empty());
        }
        left.consume(theirs.len());
    }
}
