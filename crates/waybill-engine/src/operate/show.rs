use waybill_core::store::Reader;
use waybill_core::{Body, Identity, Item, ItemId, Kind, Message, MessageId};

use super::{InstanceView, ItemDetail, Sight};
use crate::targets::Record;
use crate::{Engine, Error};

impl Engine {
    pub fn show(&self, id: &str, sight: &Sight) -> Result<ItemDetail, Error> {
        let (item, message) = self.item_and_message(id)?;
        let (plan, is_instance) = (self.shared.plan(), item.kind == Kind::Orchestration);
        let record =
            is_instance.then(|| Record::read(&*self.shared.scanner, item.id).ok()).flatten();
        // An instance's errors may quote any message that it has read, and not only its first.
        let is_open = !is_instance
            || record.as_ref().map_or_else(
                || sight.opens_any(item.sealed),
                |record| {
                    sight.opens(&Identity {
                        certificates: record.certificates.clone(),
                        ..Identity::default()
                    })
                },
            );
        let sight = if is_open { sight } else { &Sight::Outline };
        Ok(ItemDetail {
            instance: record.map(|record| InstanceView::new(&plan, &item, record)),
            ..ItemDetail::new(&plan, &item, message.ok().flatten().as_ref(), sight)
        })
    }

    /// The stored bytes, or with `original` the bytes as they were received.
    pub fn body(&self, id: &str, original: bool, sight: &Sight) -> Result<Body, Error> {
        let (_, message) = self.opened(id, sight)?;
        Ok(message.original.filter(|_| original).unwrap_or(message.body))
    }

    /// The item and its message, for one who may read the body.
    pub(super) fn opened(&self, id: &str, sight: &Sight) -> Result<(Item, Message), Error> {
        let (item, message) = self.item_and_message(id)?;
        let message = message?.ok_or_else(|| {
            Error::NotFound(format!(
                "{} is {}, and its body is no longer kept",
                item.id,
                item.state.as_str()
            ))
        })?;
        sight.require(&message.identity)?;
        Ok((item, message))
    }

    /// A message's id stands for its item, or else for its one open item.
    pub(super) fn item_and_message(
        &self,
        id: &str,
    ) -> Result<(Item, Result<Option<Message>, Error>), Error> {
        self.settle()?;
        let store = &*self.shared.scanner;
        let mut items = items_named(store, id)?;
        let all: Vec<String> = items
            .iter()
            .map(|item| {
                format!("{} ({})", item.id, self.shared.plan().queue_name(item.queue, &item.label))
            })
            .collect();
        if items.len() > 1 {
            items.retain(|item| item.state.is_open());
        }
        let [item] = <[Item; 1]>::try_from(items).map_err(|_| {
            Error::Conflict(format!(
                "that message has several items; name one of: {}",
                all.join(", ")
            ))
        })?;
        let message = if item.holds_message() {
            store.message(item.message.key()).map_err(Error::from)
        } else {
            Ok(None)
        };
        Ok((item, message))
    }
}

/// The item with this id, or all those of the message with this id. Never none.
pub(super) fn items_named(store: &dyn Reader, id: &str) -> Result<Vec<Item>, Error> {
    let items = if let Ok(message) = id.parse::<MessageId>() {
        store
            .items(ItemId::of_message(message.key()))?
            .into_iter()
            .filter(|item| item.message.as_shown() == message)
            .collect()
    } else {
        let id: ItemId = id.parse().map_err(|error| Error::NotFound(format!("{id:?}: {error}")))?;
        match store.item(id)? {
            Some(item) => vec![item],
            // A pulled component's items wait in a line beside their application's.
            None => store
                .items(ItemId::of_message(id.message_key()))?
                .into_iter()
                .filter(|item| item.id == id)
                .collect(),
        }
    };
    if items.is_empty() {
        return Err(Error::NotFound(format!(
            "there is no item or message {id}; its record may have passed out of history"
        )));
    }
    Ok(items)
}
