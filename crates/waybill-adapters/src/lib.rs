//! Waybill's transports. An adapter moves bytes and classifies failures; it never retries a delivery or routes.
//!
//! The constructors have no effects and need no runtime. A [`Problem`]'s path starts at the transport's key, such as
//! `["file", "name"]`, so it belongs under `from`, `to` or `exception_class`.

mod body;
mod command;
mod dynamic;
mod file;
mod http;
mod response;
mod template;

use std::sync::Arc;

use waybill_config::{FileSource, Problem, Transport};
use waybill_core::{Catalog, Class, Destination, Failure, Source, Stage};

pub use file::create_folders;

/// An `ordered` source submits one file at a time, oldest first.
pub fn file_source(settings: &FileSource, ordered: bool) -> Result<Arc<dyn Source>, Problem> {
    Ok(Arc::new(file::Inbox::new(settings, ordered).map_err(|problem| problem.under(["file"]))?))
}

/// Makes a `file`, `http`, `command` or `dynamic` destination. The engine runs the other transports itself.
pub fn destination(
    transport: &Transport,
    catalog: &Arc<Catalog>,
) -> Result<Arc<dyn Destination>, Problem> {
    fn shared(destination: impl Destination + 'static) -> Arc<dyn Destination> {
        Arc::new(destination)
    }
    match transport {
        Transport::File(settings) => file::Outbox::new(settings, catalog).map(shared),
        Transport::Http(settings) => http::Endpoint::new(settings).map(shared),
        Transport::Command(settings) => command::Program::new(settings).map(shared),
        Transport::Dynamic(settings) => dynamic::Dispatcher::new(settings, catalog).map(shared),
        Transport::Pull | Transport::Script(_) => {
            Err(Problem::error(format!("`{}` cannot be used here", transport.key()))
                .help("use `file`, `http` or `command`"))
        }
    }
    .map_err(|problem| problem.under([transport.key()]))
}

fn failure(class: Class, code: &str, description: impl AsRef<str>) -> Failure {
    Failure::new(class, code, Stage::Transmit, description)
}

/// Runs work that blocks, away from the runtime's few workers.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}
