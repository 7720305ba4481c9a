use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

/// A queue's number in the store. It outlives a change of name.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct QueueId(pub u16);

/// Reads as a UUID. The key is unique in its store; the salt, random for each run, keeps ids
/// apart between brokers and after a restore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MessageId {
    salt: u64,
    key: u64,
    /// Where a repaired copy is stored, or 0. Users never see it.
    copy: u64,
}

/// A message's key and the queue that it first reached, so one message's items lie side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub u64);

#[derive(Debug, thiserror::Error)]
#[error("this is no id: an item's looks like 42-1, and a message's is a UUID")]
pub struct IdError;

const KEY_MASK: u64 = (1 << 47) - 1;

impl MessageId {
    pub fn new(salt: u64, key: u64) -> Self {
        // These four bits are where a UUID keeps its version.
        MessageId { salt: (salt & !0xF000) | 0x8000, key, copy: 0 }
    }

    /// Where the message is stored.
    pub fn key(self) -> u64 {
        if self.copy == 0 { self.key } else { self.copy }
    }

    /// Reads the same, but is stored apart from the message that other subscribers hold.
    pub fn copied_to(self, copy: u64) -> Self {
        MessageId { copy, ..self }
    }

    /// The same for every copy.
    pub fn as_shown(self) -> Self {
        self.copied_to(0)
    }

    fn uuid(self) -> Uuid {
        Uuid::from_u64_pair(self.salt, self.key | (1 << 63))
    }
}

impl ItemId {
    pub fn new(message: MessageId, queue: QueueId) -> Self {
        ItemId((message.key << 16) | u64::from(queue.0))
    }

    pub fn of_message(key: u64) -> RangeInclusive<ItemId> {
        ItemId(key << 16)..=ItemId((key << 16) | 0xFFFF)
    }

    pub fn message_key(self) -> u64 {
        self.0 >> 16
    }

    pub fn first_queue(self) -> QueueId {
        QueueId(self.0 as u16)
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.uuid().fmt(f)
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.message_key(), self.first_queue().0)
    }
}

impl FromStr for MessageId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let (salt, key) = Uuid::try_parse(text).map_err(|_| IdError)?.as_u64_pair();
        Ok(MessageId { salt, key: key & KEY_MASK, copy: 0 })
    }
}

impl FromStr for ItemId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let (key, queue) = text.split_once('-').ok_or(IdError)?;
        let key = key.parse().ok().filter(|key| *key <= KEY_MASK).ok_or(IdError)?;
        Ok(ItemId::new(MessageId::new(0, key), QueueId(queue.parse().map_err(|_| IdError)?)))
    }
}

fn parsed<'de, T: FromStr<Err = IdError>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}

impl Serialize for MessageId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            (self.salt, self.key, self.copy).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for MessageId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return parsed(deserializer);
        }
        Deserialize::deserialize(deserializer).map(|(salt, key, copy)| MessageId {
            salt,
            key,
            copy,
        })
    }
}

impl Serialize for ItemId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for ItemId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            parsed(deserializer)
        } else {
            u64::deserialize(deserializer).map(ItemId)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_read_back_from_their_text() {
        let message = MessageId::new(0x1234_5678_9ABC_DEF0, 42);
        assert_eq!(message.to_string(), "12345678-9abc-8ef0-8000-00000000002a");
        assert_eq!(message.to_string().parse::<MessageId>().unwrap(), message);
        let item = ItemId::new(message, QueueId(7));
        assert_eq!(item.to_string(), "42-7");
        assert_eq!("42-7".parse::<ItemId>().unwrap(), item);
        assert!(message.to_string().parse::<ItemId>().is_err());
    }
}
