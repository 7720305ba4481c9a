use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use waybill_config::Transport;
use waybill_core::{
    Blob, Body, Class, Delivered, Delivery, Destination, Failure, ItemId, Message, MessageId,
    QueueId,
};

pub fn destination(transport: Transport) -> Arc<dyn Destination> {
    waybill_adapters::destination(&transport, &Arc::default()).unwrap()
}

/// The path of the setting that is refused.
pub fn refused(transport: Transport) -> String {
    waybill_adapters::destination(&transport, &Arc::default()).err().unwrap().path.join(".")
}

pub fn delivery(key: u64, body: impl Into<Body>, properties: &[(&str, &str)]) -> Delivery {
    let id = MessageId::new(7, key);
    let mut message = Message { id, body: body.into(), ..Message::default() };
    properties.iter().for_each(|&(name, value)| message.context.promote(name.into(), value));
    Delivery { item: ItemId::new(id, QueueId(1)), message: Arc::new(message), attempt: 1 }
}

pub fn again(delivery: &Delivery) -> Delivery {
    Delivery { attempt: delivery.attempt + 1, ..delivery.clone() }
}

#[track_caller]
pub fn failed(result: Result<Delivered, Failure>, class: Class, code: &str) -> Failure {
    let failure = result.unwrap_err();
    assert_eq!((failure.class, &*failure.code), (class, code), "{failure}");
    failure
}

pub fn names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into()).collect();
    names.sort();
    names
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap();
}

pub fn large() -> Vec<u8> {
    (0..3_000_000_u32).map(|index| (index % 251) as u8).collect()
}

pub fn blob() -> Body {
    Body::Blob(Arc::new(FakeBlob { damaged: false }))
}

pub fn damaged_blob() -> Body {
    Body::Blob(Arc::new(FakeBlob { damaged: true }))
}

struct FakeBlob {
    damaged: bool,
}

struct Damage;

impl Read for Damage {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::InvalidData.into())
    }
}

impl Blob for FakeBlob {
    fn id(&self) -> u128 {
        1
    }

    fn size(&self) -> u64 {
        3_000_000
    }

    fn checksum(&self) -> u128 {
        0
    }

    fn open(&self) -> io::Result<Box<dyn BufRead + Send>> {
        let bytes = Cursor::new(large());
        Ok(match self.damaged {
            true => Box::new(BufReader::new(bytes.take(1_000_000).chain(Damage))),
            false => Box::new(bytes),
        })
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
