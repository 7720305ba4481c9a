//! The way in: from a source's bytes to one transaction.

mod callers;
mod door;
mod dry_run;
mod fate;
mod interchange;
mod once;
mod pipeline;
mod recorder;
mod request;
mod sources;
mod staging;
mod trial;

pub use callers::Answer;
pub(crate) use callers::Callers;
pub use door::Door;
pub(crate) use dry_run::{DryRun, on_script_stack};
pub(crate) use interchange::Interchange;
pub use recorder::Recorder;
pub use request::{Ending, Exchange};
pub(crate) use sources::Sources;
pub(crate) use staging::Staging;
pub use trial::{Sandbox, Trial, TrialDocument, trial};
