//! One blob's file: the body's bytes and nothing else, checksummed on the way in and on the way out.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Take, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, OnceLock};

use waybill_core::{Blob, BlobWriter};
use xxhash_rust::xxh3::Xxh3Default;

use super::Claim;
use crate::record::message::BlobRef;

const BUFFER_BYTES: usize = 64 << 10;

pub struct NewBlob {
    file: BufWriter<File>,
    hasher: Xxh3Default,
    size: u64,
    claim: Claim,
}

impl NewBlob {
    pub(super) fn create(claim: Claim) -> io::Result<Self> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(claim.path())?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Ok(NewBlob { file, hasher: Xxh3Default::new(), size: 0, claim })
    }
}

impl Write for NewBlob {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl BlobWriter for NewBlob {
    fn finish(mut self: Box<Self>) -> io::Result<Arc<dyn Blob>> {
        self.flush()?;
        let blob =
            BlobRef { id: self.claim.id, size: self.size, checksum: self.hasher.digest128() };
        Ok(Arc::new(BlobFile { claim: self.claim, blob, synced: OnceLock::new() }))
    }
}

pub struct BlobFile {
    claim: Claim,
    blob: BlobRef,
    /// A failure is kept: the system reports it once, and a second sync would succeed with the data lost.
    synced: OnceLock<Result<(), Arc<io::Error>>>,
}

impl BlobFile {
    pub(super) fn durable(claim: Claim, blob: BlobRef) -> Self {
        BlobFile { claim, blob, synced: Ok(()).into() }
    }
}

impl Blob for BlobFile {
    fn id(&self) -> u128 {
        self.blob.id
    }

    fn size(&self) -> u64 {
        self.blob.size
    }

    fn checksum(&self) -> u128 {
        self.blob.checksum
    }

    fn open(&self) -> io::Result<Box<dyn BufRead + Send>> {
        let file = File::open(self.claim.path())?.take(self.blob.size);
        let verified = Verified { file, hasher: Xxh3Default::new(), blob: self.blob };
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, verified)))
    }

    fn sync(&self) -> io::Result<()> {
        if self.synced.get().is_none() {
            let file = File::open(self.claim.path())?;
            self.synced.get_or_init(|| {
                file.sync_data()?;
                Ok(self.claim.folder.0.directory.sync_all()?)
            });
        }
        self.synced.wait().clone().map_err(|error| io::Error::new(error.kind(), error))
    }
}

struct Verified {
    file: Take<File>,
    hasher: Xxh3Default,
    blob: BlobRef,
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        let ended = self.file.limit() == 0 || (count == 0 && !buffer.is_empty());
        if ended && self.hasher.digest128() != self.blob.checksum {
            let text = format!("blob {:032x} does not match its checksum", self.blob.id);
            return Err(io::Error::new(io::ErrorKind::InvalidData, text));
        }
        Ok(count)
    }
}
