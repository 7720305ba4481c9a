//! The settings. Their doc comments become the reference page and the JSON Schema.

mod broker;
mod receive;
mod retry;
mod send;
mod steps;
mod transport;

pub use broker::*;
pub use receive::*;
pub use retry::*;
pub use send::*;
pub use steps::*;
pub use transport::*;
