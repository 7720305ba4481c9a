//! Waybill's JavaScript host.
//!
//! A script is compiled once, into a [`program`]. Each message evaluates that bytecode anew in a
//! long-lived [`realm`] whose built-ins are frozen, so it starts clean without the cost of a runtime.

mod component;
mod error;
mod fault;
mod functions;
mod heap;
mod host;
mod linker;
mod loaded;
mod log;
mod orchestration;
mod program;
mod realm;
mod sketch;
mod step;
mod watch;

pub use component::load;
pub use error::LoadError;
pub use functions::{Caller, Functions, Scalar};
pub use orchestration::orchestration;
pub use step::{map, patch, step};
pub use watch::Limits;

/// The text of `waybill.d.ts`, for editors.
pub const TYPES: &str = include_str!("../waybill.d.ts");
