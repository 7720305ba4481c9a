//! What became of every message: none may be lost, and none doubled.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Default)]
struct Entry {
    confirmed: bool,
    delivered: bool,
}

#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    confirmed: u64,
    completed: u64,
    doubled: u64,
}

impl Ledger {
    /// Sequence numbers for `count` new messages.
    pub fn issue(&mut self, count: u64) -> Range<u64> {
        let first = self.issued();
        self.entries.resize((first + count) as usize, Entry::default());
        first..first + count
    }

    /// Confirmations may overlap, as AMQP's cumulative ones do.
    pub fn confirm(&mut self, sequences: Range<u64>) -> Result<()> {
        for sequence in sequences {
            let entry = self.entry(sequence)?;
            if !std::mem::replace(&mut entry.confirmed, true) {
                self.completed += u64::from(entry.delivered);
                self.confirmed += 1;
            }
        }
        Ok(())
    }

    pub fn deliver(&mut self, sequence: u64) -> Result<()> {
        let entry = self.entry(sequence)?;
        if std::mem::replace(&mut entry.delivered, true) {
            self.doubled += 1;
        } else {
            self.completed += u64::from(entry.confirmed);
        }
        Ok(())
    }

    pub fn issued(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    /// Messages both confirmed and delivered.
    pub fn completed(&self) -> u64 {
        self.completed
    }

    pub fn in_flight(&self) -> u64 {
        self.issued() - self.completed
    }

    pub fn audit(&self) -> Result<()> {
        let Self { confirmed, completed, doubled, .. } = *self;
        let (issued, lost) = (self.issued(), confirmed - completed);
        let unconfirmed = issued - confirmed;
        ensure!(
            lost + doubled + unconfirmed == 0,
            "of {issued} messages, {lost} lost, {doubled} doubled, {unconfirmed} never confirmed"
        );
        Ok(())
    }

    fn entry(&mut self, sequence: u64) -> Result<&mut Entry> {
        let entry = self.entries.get_mut(sequence as usize);
        entry.with_context(|| format!("message {sequence} was never published"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ledger(issued: u64, confirmed: Range<u64>, delivered: &[u64]) -> Ledger {
        let mut ledger = Ledger::default();
        ledger.issue(issued);
        ledger.confirm(confirmed).unwrap();
        delivered.iter().for_each(|sequence| ledger.deliver(*sequence).unwrap());
        ledger
    }

    #[test]
    fn a_message_is_in_flight_until_both_confirmed_and_delivered_in_either_order() {
        let mut ledger = ledger(2, 0..1, &[1]);
        assert_eq!(ledger.in_flight(), 2);
        ledger.deliver(0).unwrap();
        assert_eq!(ledger.in_flight(), 1);
        ledger.confirm(0..2).unwrap();
        assert_eq!((ledger.in_flight(), ledger.completed()), (0, 2));
        ledger.audit().unwrap();
    }

    #[test]
    fn a_doubled_message_does_not_make_up_for_a_lost_one() {
        let error = ledger(3, 0..3, &[0, 2, 2]).audit().unwrap_err();
        assert_eq!(error.to_string(), "of 3 messages, 1 lost, 1 doubled, 0 never confirmed");
    }

    #[test]
    fn any_one_fault_fails_the_audit() {
        assert!(ledger(2, 0..2, &[0]).audit().is_err());
        assert!(ledger(2, 0..2, &[0, 1, 1]).audit().is_err());
        assert!(ledger(2, 0..1, &[0, 1]).audit().is_err());
    }

    #[test]
    fn a_message_that_was_never_published_is_refused() {
        assert!(ledger(2, 0..2, &[]).deliver(2).is_err());
    }
}
