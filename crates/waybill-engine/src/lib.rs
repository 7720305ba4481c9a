//! Running ports and queues. The folders follow the way of a message:
//! `plan`, `intake`, `publish`, `commit`, `dispatch`, `targets`, and `operate` for the operator's verbs.

mod caller;
mod clock;
mod commit;
mod dispatch;
mod engine;
mod error;
mod housekeeping;
mod ids;
mod intake;
mod operate;
mod plan;
mod publish;
mod records;
mod shared;
mod targets;

pub use caller::Caller;
pub use clock::{Clock, SystemClock};
pub use dispatch::{Ack, Nack, PullAnswer, PullRequest, Pulled, Receipt};
pub use engine::{Engine, Wiring};
pub use error::Error;
pub use intake::Sandbox;
pub use intake::{Answer, Door, Ending, Exchange, Recorder, Trial, TrialDocument, trial};
pub use operate::diagnosis;
pub use operate::{
    Action, Edit, FailureView, HistoryEntry, IncidentView, InstanceView, ItemDetail, ItemView,
    JobOptions, JobState, JobView, LocationView, PortView, Report, ScriptView, Selection, Sight,
    StatusView, StepView, SwitchVerb,
};
pub use operate::{RetryLayout, SubscriberLayout};
pub use plan::{Formats, Parts, Position, check};
