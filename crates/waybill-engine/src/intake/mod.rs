//! The way in: from a source's bytes to one transaction.

mod door;
mod interchange;
mod once;
mod pipeline;
mod recorder;
mod sources;
mod staging;
mod trial;

pub use door::Door;
pub(crate) use interchange::Interchange;
pub use recorder::Recorder;
pub(crate) use sources::Sources;
pub(crate) use staging::Staging;
pub use trial::{Trial, TrialDocument, trial};
