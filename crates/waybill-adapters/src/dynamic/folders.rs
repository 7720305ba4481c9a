//! Files that messages name, kept under the allowed folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use waybill_config::{DynamicTransport, FileTransport};
use waybill_core::{Catalog, Delivered, Delivery, Failure};

use super::{allowed_folders, not_allowed, unlisted};
use crate::blocking;
use crate::file::{NameTemplate, Outbox, create_durably, folder_fault, in_time};

const MAX_PATH_BYTES: usize = 2048;

pub(super) struct Folders {
    allowed: Vec<PathBuf>,
    directory: PathBuf,
    catalog: Arc<Catalog>,
    /// By real folder, so that deliveries in flight together share their syncs.
    outboxes: Mutex<HashMap<PathBuf, Arc<Outbox>>>,
}

impl Folders {
    pub fn new(settings: &DynamicTransport, catalog: &Arc<Catalog>) -> Self {
        Folders {
            allowed: allowed_folders(settings).map(PathBuf::from).collect(),
            directory: settings.directory.clone(),
            catalog: Arc::clone(catalog),
            outboxes: Mutex::default(),
        }
    }

    pub async fn write(
        self: &Arc<Self>,
        path: &str,
        delivery: Delivery,
    ) -> Result<Delivered, Failure> {
        if path.len() > MAX_PATH_BYTES {
            return Err(not_allowed("the path is longer than 2KiB"));
        }
        if path.contains(|c: char| c.is_control() || c == '\\')
            || path.split('/').any(|part| part == "..")
        {
            return Err(not_allowed("the path holds `..`, `\\` or a control character"));
        }
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let name = name_template(name)?.render(&delivery.message).await?;
        // Going by components drops the trailing slash, with which a link would pass for its target.
        let folder: PathBuf = self.directory.join(folder).components().collect();
        let folders = Arc::clone(self);
        let outbox =
            in_time(0, "an allowed folder", blocking(move || folders.outbox(&folder))).await?;
        outbox.deliver_as(name, delivery).await
    }

    /// Blocks. Links are resolved before anything is compared or created.
    fn outbox(&self, folder: &Path) -> Result<Arc<Outbox>, Failure> {
        let existing =
            folder.ancestors().find(|each| each.symlink_metadata().is_ok()).ok_or_else(unlisted)?;
        let missing = folder.strip_prefix(existing).map_err(|_| unlisted())?;
        let real = existing.canonicalize().map_err(|_| unlisted())?;
        let root = self.root_of(folder, &real)?;
        if missing.to_string_lossy().contains('%') {
            return Err(not_allowed("only a file's name can hold macros"));
        }
        let real = real.join(missing);
        create_durably(&real).map_err(|error| folder_fault(root, &error))?;

        let mut outboxes = self.outboxes.lock();
        if let Some(outbox) = outboxes.get(&real) {
            return Ok(Arc::clone(outbox));
        }
        outboxes.retain(|_, outbox| Arc::strong_count(outbox) > 1);
        let outbox = Outbox::under(root, &FileTransport::new(&real), &self.catalog);
        let outbox = Arc::new(outbox.expect("the default name is valid"));
        outboxes.insert(real, Arc::clone(&outbox));
        Ok(outbox)
    }

    /// The allowed folder that holds `real`. One that is gone is an outage, and no fault of a message that names it.
    fn root_of(&self, written: &Path, real: &Path) -> Result<&Path, Failure> {
        let mut failure = unlisted();
        for root in &self.allowed {
            match root.canonicalize() {
                Ok(real_root) if real.starts_with(&real_root) => return Ok(root),
                Err(error) if written.starts_with(root) => failure = folder_fault(root, &error),
                _ => {}
            }
        }
        Err(failure)
    }
}

/// Braces stay text: an address cannot copy properties or the body into a name.
fn name_template(name: &str) -> Result<NameTemplate, Failure> {
    let name = if name.is_empty() { "%MessageID%" } else { name };
    NameTemplate::new(&name.replace('{', "{{").replace('}', "}}"), false).map_err(|_| {
        not_allowed("the file's name is hidden, temporary or too long, or has an unknown macro")
    })
}
