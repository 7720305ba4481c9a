//! Delivers to the address that each message names, provided that the port allows it.

mod folders;
mod urls;

use std::sync::Arc;

use waybill_config::{DynamicTransport, Problem};
use waybill_core::{
    BoxFuture, Catalog, Class, Delivered, Delivery, Destination, Failure, Name, code, names,
};

use crate::failure;
use folders::Folders;
use urls::UrlPrefix;

pub(crate) struct Dispatcher {
    prefixes: Vec<UrlPrefix>,
    folders: Arc<Folders>,
}

impl Dispatcher {
    pub fn new(settings: &DynamicTransport, catalog: &Arc<Catalog>) -> Result<Self, Problem> {
        let mut prefixes = Vec::new();
        for (index, entry) in settings.allow.iter().enumerate().filter(|(_, entry)| is_url(entry)) {
            let prefix = UrlPrefix::new(entry, settings.timeout);
            prefixes.push(prefix.map_err(|problem| problem.at(["allow", &index.to_string()]))?);
        }
        Ok(Dispatcher { prefixes, folders: Arc::new(Folders::new(settings, catalog)) })
    }

    async fn dispatch(&self, delivery: Delivery) -> Result<Delivered, Failure> {
        let message = Arc::clone(&delivery.message);
        let text =
            |name: &Name| message.context.text(name).map(str::trim).filter(|text| !text.is_empty());
        let address = text(&names::OUTBOUND_TRANSPORT_LOCATION)
            .ok_or_else(|| not_allowed("the message has none"))?;
        let named_type = text(&names::OUTBOUND_TRANSPORT_TYPE).map(str::to_ascii_lowercase);
        let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
        match (&*scheme.to_ascii_lowercase(), named_type.as_deref()) {
            ("http" | "https", None | Some("http")) | ("https", Some("https")) => {
                let url = urls::parse(address).map_err(not_allowed)?;
                let prefix = self.prefixes.iter().find(|prefix| prefix.covers(&url));
                prefix.ok_or_else(unlisted)?.endpoint.send_to(url, delivery).await
            }
            ("file", None | Some("file")) | ("", Some("file")) => match delivery.responses {
                Some(_) => Err(not_allowed("a file gives a two-way port no answer")),
                None => self.folders.write(rest, delivery).await,
            },
            ("http" | "https" | "file", Some(_)) => {
                Err(not_allowed("BTS.OutboundTransportType names another adapter"))
            }
            _ => Err(not_allowed("it does not start with http://, https:// or file://")),
        }
    }
}

/// The entries of `allow` that are not URLs.
pub(crate) fn allowed_folders(settings: &DynamicTransport) -> impl Iterator<Item = &String> {
    settings.allow.iter().filter(|entry| !is_url(entry))
}

fn is_url(entry: &str) -> bool {
    entry.contains("://")
}

/// The address is a value from the message, so `why` never quotes it.
fn not_allowed(why: &str) -> Failure {
    let description = format!("cannot deliver to BTS.OutboundTransportLocation: {why}");
    failure(Class::Permanent, code::DESTINATION_NOT_ALLOWED, description)
}

fn unlisted() -> Failure {
    not_allowed("it is outside what the port's `allow` lists")
}

impl Destination for Dispatcher {
    fn address(&self) -> String {
        "dynamic:".into()
    }

    fn adapter(&self) -> &'static str {
        waybill_core::error_report::DYNAMIC
    }

    fn deliver(&self, delivery: Delivery) -> BoxFuture<'_, Result<Delivered, Failure>> {
        Box::pin(self.dispatch(delivery))
    }
}
