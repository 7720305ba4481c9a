//! Large bodies as files. The database counts the messages that refer to each; this counts the handles.

mod file;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use waybill_core::{Blob, BlobWriter, Blobs};

use crate::record::message::BlobRef;
use file::{BlobFile, NewBlob};

/// For each blob that a commit touched, whether a message still refers to it.
pub type References = HashMap<u128, bool>;

#[derive(Clone)]
pub struct BlobFolder(Arc<Shared>);

struct Shared {
    path: PathBuf,
    directory: File,
    in_use: Mutex<HashMap<u128, Use>>,
    /// Holds nothing for as long as it is here, so there is no cycle.
    pin: Mutex<Arc<Pin>>,
}

struct Use {
    claims: usize,
    /// A committed message refers to it.
    stored: bool,
}

/// Keeps one file in place.
struct Claim {
    folder: BlobFolder,
    id: u128,
}

/// Keeps every blob released after it was taken. A reader may see a message just before a commit
/// releases it, and must find the file still there when it makes its handle.
#[derive(Default)]
pub struct Pin(OnceLock<(Vec<Claim>, Arc<Pin>)>);

impl BlobFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (in_use, pin) = Default::default();
        Ok(BlobFolder(Arc::new(Shared {
            path: path.into(),
            directory: File::open(path)?,
            in_use,
            pin,
        })))
    }

    fn path(&self, id: u128) -> PathBuf {
        self.0.path.join(format!("{id:032x}"))
    }

    pub fn list(&self) -> io::Result<Vec<u128>> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(&self.0.path)? {
            let name = entry?.file_name();
            ids.extend(name.to_str().and_then(|name| u128::from_str_radix(name, 16).ok()));
        }
        Ok(ids)
    }

    /// A file that cannot be removed now is an orphan for the next opening.
    pub fn remove(&self, id: u128) {
        let path = self.path(id);
        if let Err(error) = fs::remove_file(&path)
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::warn!("cannot remove {}: {error}", path.display());
        }
    }

    /// `stored` counts only for a blob that is not in use already.
    fn claim(&self, id: u128, stored: bool) -> Claim {
        self.0.in_use.lock().entry(id).or_insert(Use { claims: 0, stored }).claims += 1;
        Claim { folder: self.clone(), id }
    }

    pub fn pin(&self) -> Arc<Pin> {
        self.0.pin.lock().clone()
    }

    /// A handle to a blob that was found in a message.
    pub fn stored(&self, blob: BlobRef) -> Arc<dyn Blob> {
        Arc::new(BlobFile::durable(self.claim(blob.id, true), blob))
    }

    pub fn make_durable(&self, blob: &dyn Blob) -> io::Result<()> {
        if !self.0.in_use.lock().contains_key(&blob.id()) {
            return Err(io::Error::other("it belongs to another store"));
        }
        blob.sync()
    }

    /// Takes note of a commit that is on disk.
    pub fn settle(&self, references: References) {
        if references.is_empty() {
            return;
        }
        let claims = references.keys().map(|id| self.claim(*id, true)).collect();
        for (id, stored) in references {
            self.0.in_use.lock().entry(id).and_modify(|blob| blob.stored = stored);
        }
        // Readers with an older pin reach the newer ones through it.
        let next = Arc::<Pin>::default();
        let previous = std::mem::replace(&mut *self.0.pin.lock(), next.clone());
        previous.0.get_or_init(|| (claims, next));
    }
}

impl Blobs for BlobFolder {
    fn create(&self) -> io::Result<Box<dyn BlobWriter>> {
        let claim = self.claim(uuid::Uuid::new_v4().as_u128(), false);
        Ok(Box::new(NewBlob::create(claim)?))
    }
}

impl Claim {
    fn path(&self) -> PathBuf {
        self.folder.path(self.id)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut in_use = self.folder.0.in_use.lock();
        let Some(blob) = in_use.get_mut(&self.id) else { return };
        blob.claims -= 1;
        if blob.claims == 0 && in_use.remove(&self.id).is_some_and(|blob| !blob.stored) {
            drop(in_use);
            self.folder.remove(self.id);
        }
    }
}
