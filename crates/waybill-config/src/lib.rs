//! Waybill's settings as plain types, and their loading.
//!
//! [`load`] parses each file into a tree that remembers places, substitutes variables in its values, merges the
//! includes, reads the settings from the tree, makes their paths absolute and checks them. The tree stays in
//! [`Sources`], so that a [`Problem`] that another crate finds can be shown at its line.

mod checks;
mod data;
mod deserialize;
mod fault;
mod include;
mod load;
mod parse;
mod paths;
mod problem;
mod reference;
mod report;
mod schema;
mod settings;
mod sources;
mod text;
mod tree;
mod units;
mod variables;

pub use data::read_yaml;
pub use indexmap::IndexMap;
pub use load::{Loaded, Mode, load, load_node, load_with};
pub use problem::{Problem, Severity};
pub use reference::reference;
pub use report::{LocatedProblem, Problems};
pub use schema::json_schema;
pub use settings::*;
pub use sources::Sources;
pub use text::read_text;
pub use units::{format_duration, format_size, parse_duration, parse_size};
