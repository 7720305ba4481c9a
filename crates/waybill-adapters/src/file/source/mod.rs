//! Takes the files of a folder as messages.
//!
//! A listing finds [candidates](candidate) and stamps them. Once one is due it is read, provided that it still matches
//! its stamp; then submitted, removed and released, in batches that share their syncs.

mod candidate;
mod line;
mod listing;
mod patrol;
mod take;

use std::sync::Arc;

use waybill_config::{FileSource, Problem};
use waybill_core::{BoxFuture, Intake, Source};
use wildmatch::WildMatch;

use super::names::{is_reserved, without_suffix};

pub(crate) struct Inbox {
    settings: FileSource,
    mask: WildMatch,
    ordered: bool,
}

impl Inbox {
    pub fn new(settings: &FileSource, ordered: bool) -> Result<Self, Problem> {
        let FileSource { mask, marker, .. } = settings;
        let is_marker = |suffix| without_suffix(mask.as_bytes(), suffix).is_some();
        if is_reserved(mask) || marker.as_deref().is_some_and(is_marker) {
            return Err(Problem::error("this mask matches only names that are never taken")
                .help("name the finished files, not hidden, temporary, context or marker files")
                .at(["mask"]));
        }
        // On Windows, where many masks come from, `*.*` also matches a name with no dot.
        let mask = WildMatch::new(&if mask == "*.*" { "*".into() } else { mask.to_lowercase() });
        Ok(Inbox { settings: settings.clone(), mask, ordered })
    }

    fn takes(&self, name: &str) -> bool {
        !is_reserved(name) && self.mask.matches(&name.to_lowercase())
    }
}

impl Source for Inbox {
    fn address(&self) -> String {
        super::address(&self.settings.folder, &self.settings.mask)
    }

    fn adapter(&self) -> &'static str {
        "FILE"
    }

    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, ()> {
        Box::pin(patrol::Patrol::new(self, intake).run())
    }
}
