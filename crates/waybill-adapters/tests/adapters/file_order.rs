use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

use waybill_core::Refusal;

use crate::file_in::Location;
use crate::support::{large, until};

impl Location {
    fn start_ordered(&self) {
        let source = waybill_adapters::file_source(&self.settings, true).unwrap();
        tokio::spawn(source.run(self.intake.clone()));
    }

    /// The file stays locked, as by a writer, until the handle is dropped.
    fn put_at(&self, second: u64, name: &str, bytes: impl AsRef<[u8]>) -> File {
        let file = File::options().append(true).open(self.put(name, bytes)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        file.lock().unwrap();
        file
    }

    fn put_two(&self) {
        self.put_at(1, "z", "first");
        self.put_at(2, "a", "second");
    }
}

#[tokio::test]
async fn files_go_oldest_first_then_by_name_whatever_their_size() {
    let location = Location::new();
    location.put_at(2, "b", "b");
    location.put_at(2, "a", "a");
    location.put_at(1, "z", large());
    location.start_ordered();
    location.leaves(&[]).await;
    assert!(location.intake.bodies() == [large(), b"a".into(), b"b".into()]);
}

#[tokio::test]
async fn a_file_is_not_submitted_until_the_one_before_it_is_stored() {
    let location = Location::new();
    location.put_two();
    location.intake.0.lock().hang = true;
    location.start_ordered();
    until(|| location.intake.0.lock().offers > 0).await;
    location.some_polls().await;
    assert_eq!(location.intake.bodies(), [b"first"]);
}

#[tokio::test]
async fn a_file_that_is_still_being_written_keeps_its_place() {
    let location = Location::new();
    let mut writer = location.put_at(1, "z", "fir");
    location.put_at(2, "a", "second");
    location.start_ordered();
    location.some_polls().await;
    assert_eq!(location.intake.0.lock().offers, 0);
    writer.write_all(b"st").unwrap();
    drop(writer);
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [&b"first"[..], b"second"]);
}

#[tokio::test]
async fn a_file_that_cannot_be_stored_holds_back_the_rest() {
    let location = Location::new();
    location.put_two();
    location.intake.0.lock().refusal = Some(Refusal::Unavailable("the disk is full".into()));
    location.start_ordered();
    until(|| location.intake.0.lock().offers > 0).await;
    location.intake.0.lock().refusal = None;
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [&b"first"[..], b"second"]);
}

#[tokio::test]
async fn a_refused_file_holds_nothing_back() {
    let location = Location::new();
    location.put_at(1, "z", "first");
    location.intake.0.lock().refusal = Some(Refusal::Malformed("no".into()));
    location.start_ordered();
    until(|| location.intake.0.lock().offers > 0).await;
    location.intake.0.lock().refusal = None;
    location.put("a", "second");
    location.leaves(&["z"]).await;
    assert_eq!(location.intake.bodies(), [b"second"]);
}
