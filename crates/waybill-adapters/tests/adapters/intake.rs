//! A receive location that keeps its messages and receipts in memory.

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;
use waybill_core::{
    Accepted, Arrival, BodyWriter, BoxFuture, Intake, MessageId, Once, Refusal, Status, names,
};

#[derive(Default)]
pub struct FakeIntake(pub Mutex<Record>);

#[derive(Default)]
pub struct Record {
    pub stored: Vec<Arrival>,
    pub receipts: HashMap<String, u128>,
    pub offers: usize,
    pub health: Vec<Option<String>>,
    pub refusal: Option<Refusal>,
    /// Stores, but never answers.
    pub hang: bool,
    /// Runs once, between a commit and its answer.
    pub after_commit: Option<Box<dyn FnOnce() + Send>>,
    /// Runs once, when a large file is about to be read.
    pub before_reading: Option<Box<dyn FnOnce() + Send>>,
}

impl FakeIntake {
    pub fn bodies(&self) -> Vec<Vec<u8>> {
        self.0
            .lock()
            .stored
            .iter()
            .map(|arrival| arrival.body.load(u64::MAX).unwrap().into())
            .collect()
    }

    fn commit(&self, arrival: Arrival) -> Result<(), Refusal> {
        let Some(Once::Receipt { key, fingerprint }) = arrival.once.clone() else {
            panic!("no receipt")
        };
        assert!(
            Path::new(arrival.context.text(&names::FILE_RECEIVED_FILE_NAME).unwrap()).is_absolute()
        );
        let mut record = self.0.lock();
        record.offers += 1;
        record.refusal.clone().map_or(Ok(()), Err)?;
        if record.receipts.insert(key, fingerprint) != Some(fingerprint) {
            record.stored.push(arrival);
        }
        record.after_commit.take().into_iter().for_each(|hook| hook());
        Ok(())
    }
}

impl Intake for FakeIntake {
    fn submit(&self, arrival: Arrival) -> BoxFuture<'_, Result<Accepted, Refusal>> {
        Box::pin(async move {
            self.commit(arrival)?;
            if self.0.lock().hang {
                std::future::pending::<()>().await;
            }
            Ok(Accepted { id: MessageId::default(), status: Status::Published, documents: 1 })
        })
    }

    fn body_writer(&self, _: u64) -> Result<BodyWriter, Refusal> {
        self.0.lock().before_reading.take().into_iter().for_each(|hook| hook());
        Ok(BodyWriter::default())
    }

    fn receipts(&self) -> BoxFuture<'_, Result<Vec<String>, Refusal>> {
        Box::pin(async { Ok(self.0.lock().receipts.keys().cloned().collect()) })
    }

    fn release(&self, receipt: &str) {
        self.0.lock().receipts.remove(receipt);
    }

    fn health(&self, fault: Option<String>) {
        self.0.lock().health.push(fault);
    }
}
