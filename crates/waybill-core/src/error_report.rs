//! The error message that failed message routing publishes.

use crate::{
    Context, Failure, Item, Message, MessageId, Name, Origin, Property, Time, Value, names,
};

/// The adapter of a port whose messages name their own destinations.
pub const DYNAMIC: &str = "DYNAMIC";

/// Where a message failed.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub inbound: bool,
    pub port: &'a str,
    /// The location's or the destination's URI.
    pub address: &'a str,
    pub adapter: &'a str,
}

impl<'a> Site<'a> {
    /// On a dynamic port, the destination that the message named.
    pub fn address_of(self, context: &'a Context) -> &'a str {
        context
            .text(&names::OUTBOUND_TRANSPORT_LOCATION)
            .filter(|_| self.adapter == DYNAMIC)
            .unwrap_or(self.address)
    }
}

/// A clone of `failed` that ordinary subscribers no longer match.
pub fn error_message(
    failed: &Message,
    item: &Item,
    failure: &Failure,
    site: Site,
    id: MessageId,
    now: Time,
) -> Message {
    let mut context = failed.context.clone();
    context.demote_all();
    context.retain(|property| !property.name.starts_with("ErrorReport."));
    let mut set = |name: Name, value: Option<Value>, promoted: bool| {
        if let Some(value) = value {
            context.set(Property { name, value, promoted });
        }
    };
    let own = |name: Name| failed.context.get(&name).cloned();
    set(names::ERROR_TYPE, Some("FailedMessage".into()), true);
    set(names::ERROR_FAILURE_CODE, Some(failure.code.clone().into()), true);
    set(names::ERROR_FAILURE_CATEGORY, Some(0.into()), true);
    set(names::ERROR_DESCRIPTION, Some(failure.description.as_str().into()), false);
    set(names::ERROR_MESSAGE_TYPE, own(names::MESSAGE_TYPE), true);
    if site.inbound {
        set(names::ERROR_RECEIVE_PORT_NAME, Some(site.port.into()), true);
        set(names::ERROR_INBOUND_TRANSPORT_LOCATION, Some(site.address.into()), true);
    } else {
        set(names::ERROR_RECEIVE_PORT_NAME, own(names::RECEIVE_PORT_NAME), false);
        set(names::ERROR_INBOUND_TRANSPORT_LOCATION, own(names::INBOUND_TRANSPORT_LOCATION), false);
        set(names::ERROR_SEND_PORT_NAME, Some(site.port.into()), true);
        set(
            names::ERROR_OUTBOUND_TRANSPORT_LOCATION,
            Some(site.address_of(&failed.context).into()),
            true,
        );
    }
    set(
        names::ERROR_ROUTING_FAILURE_REPORT_ID,
        item.report.map(|report| report.to_string().into()),
        true,
    );
    set(names::ERROR_FAILURE_TIME, Some(now.timestamp().into()), true);
    set(names::ERROR_FAILURE_MESSAGE_ID, Some(failed.id.to_string().into()), true);
    set(names::ERROR_FAILURE_INSTANCE_ID, Some(item.id.to_string().into()), true);
    set(names::ERROR_FAILURE_ADAPTER, Some(site.adapter.into()), true);
    set(names::ERROR_STAGE, Some(failure.stage.as_str().into()), true);
    set(names::ERROR_ATTEMPTS, Some(i64::from(item.attempts).into()), true);
    set(names::ERROR_LINE, failure.line.map(|line| (line as i64).into()), true);
    Message { origin: Origin::ErrorReport, ..failed.derive(id, now, context, failed.body.clone()) }
}
