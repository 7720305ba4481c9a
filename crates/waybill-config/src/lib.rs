//! Waybill's settings as plain types, and their loading.

mod problem;
mod settings;
mod units;

pub use indexmap::IndexMap;
pub use problem::{Problem, Severity};
pub use settings::*;
pub use units::{format_duration, format_size, parse_duration, parse_size};
