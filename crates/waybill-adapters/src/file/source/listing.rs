//! Looking through the folder. Everything here blocks.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;

use super::Inbox;
use super::candidate::{Candidate, Stamp, receipt_key};
use crate::file::names::without_suffix;
use crate::file::{remove_if_present, sync_folder};

/// The names that a listing passes over.
#[derive(Default)]
pub(super) struct Known {
    /// Candidates, which are looked at when they are due.
    pub pending: HashSet<OsString>,
    /// Files that cannot be taken as they are.
    pub left: HashMap<OsString, Stamp>,
}

/// A name, and its marker's where the location uses markers.
type Offer = (OsString, Option<OsString>);

impl Inbox {
    /// The files that are new or have changed, oldest first. They become known.
    pub(super) fn find_new(&self, known: &mut Known) -> io::Result<Vec<Candidate>> {
        let offers = self.offers()?;
        let (left, mut found) = (std::mem::take(&mut known.left), Vec::new());
        for (name, marker) in offers {
            if known.pending.contains(&name) || !self.takes(&name.to_string_lossy()) {
                continue;
            }
            let file = match self.settings.folder.join(&name).symlink_metadata() {
                Err(error)
                    if error.kind() == io::ErrorKind::PermissionDenied && found.is_empty() =>
                {
                    return Err(error);
                }
                Ok(file) if !file.is_dir() => file,
                _ => continue,
            };
            let stamp = Stamp::from(&file);
            if left.get(&name) == Some(&stamp) {
                known.left.insert(name, stamp);
            } else {
                known.pending.insert(name.clone());
                found.push(Candidate::new(name, marker, stamp));
            }
        }
        found
            .sort_unstable_by(|a, b| (a.stamp.modified, &a.name).cmp(&(b.stamp.modified, &b.name)));
        Ok(found)
    }

    /// Of the receipts from an earlier run, those whose files are gone for good.
    pub(super) fn spent(&self, receipts: Vec<String>) -> io::Result<Vec<String>> {
        if receipts.is_empty() {
            return Ok(receipts);
        }
        let present: HashSet<String> = self.names()?.iter().map(|name| receipt_key(name)).collect();
        let spent: HashSet<String> =
            receipts.into_iter().filter(|key| !present.contains(key)).collect();
        // A marker that outlived its file would vouch for the next file of that name.
        for (name, marker) in self.offers()? {
            if let Some(marker) = marker.filter(|_| spent.contains(&receipt_key(&name))) {
                remove_if_present(&self.settings.folder.join(marker))?;
            }
        }
        sync_folder(&self.settings.folder)?;
        Ok(spent.into_iter().collect())
    }

    fn names(&self) -> io::Result<Vec<OsString>> {
        fs::read_dir(&self.settings.folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn offers(&self) -> io::Result<Vec<Offer>> {
        let offer = |name: OsString| {
            let Some(suffix) = &self.settings.marker else { return Some((name, None)) };
            let marked = without_suffix(name.as_bytes(), suffix)
                .filter(|marked| without_suffix(marked, suffix).is_none())?;
            Some((OsStr::from_bytes(marked).to_owned(), Some(name)))
        };
        Ok(self.names()?.into_iter().filter_map(offer).collect())
    }
}
