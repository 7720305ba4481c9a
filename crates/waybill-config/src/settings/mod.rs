//! The settings. Their doc comments become the reference page and the JSON Schema.

mod access;
mod broker;
mod formats;
mod forms;
mod map;
mod orchestration;
mod receive;
mod retry;
mod send;
mod send_steps;
mod smime;
mod steps;
mod transport;
mod window;

pub use access::*;
pub use broker::*;
pub use formats::*;
pub(crate) use forms::SWITCH;
pub use map::MapFile;
pub use orchestration::*;
pub use receive::*;
pub use retry::*;
pub use send::*;
pub use send_steps::*;
pub use smime::*;
pub use steps::*;
pub use transport::*;
pub use window::*;

/// The default for a message that comes in, whether as a request or as a response.
fn default_max_size() -> u64 {
    2 << 30
}

fn yes() -> bool {
    true
}
