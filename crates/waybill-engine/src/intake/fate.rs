//! What becomes of a document on its way in.

use waybill_core::store::StoreError;
use waybill_core::{Context, Document, Failure, Identity, ResumePoint};

use crate::plan::Audience;

pub(super) struct Fate {
    pub document: Document,
    pub identity: Identity,
    pub outcome: Outcome,
}

pub(super) enum Outcome {
    Published(Audience),
    Consumed,
    Failed(Box<Failed>),
}

pub(super) struct Failed {
    pub failure: Failure,
    pub resume: ResumePoint,
    /// The context that found no subscriber.
    pub unrouted: Option<Context>,
    /// It failed at or before its inlet's decrypting.
    pub undecrypted: bool,
    /// A script suspended it, so the pipeline's transaction goes on.
    pub commits: bool,
}

pub(super) enum Halt {
    /// The whole interchange fails, and every fate given so far is void.
    Failed(Box<Fate>),
    Store(StoreError),
}

impl Failed {
    pub fn new(failure: Failure, resume: ResumePoint, decoded: bool) -> Self {
        Failed { failure, resume, unrouted: None, undecrypted: !decoded, commits: false }
    }
}

impl Fate {
    pub fn failed(&self) -> Option<&Failed> {
        if let Outcome::Failed(failed) = &self.outcome { Some(failed) } else { None }
    }
}
