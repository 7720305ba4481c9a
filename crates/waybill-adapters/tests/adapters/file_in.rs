use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use tokio::task::JoinHandle;
use waybill_config::FileSource;
use waybill_core::{Failure, Refusal, Stage, code};

use crate::intake::FakeIntake;
use crate::support::{large, names, until};

struct Location {
    folder: TempDir,
    settings: FileSource,
    intake: Arc<FakeIntake>,
}

impl Location {
    fn new() -> Self {
        let (folder, quick) = (TempDir::new().unwrap(), Duration::from_millis(20));
        let settings = FileSource { settle: quick, poll: quick, ..FileSource::new(folder.path()) };
        Location { folder, settings, intake: Arc::default() }
    }

    fn start(&self) -> JoinHandle<()> {
        tokio::spawn(
            waybill_adapters::file_source(&self.settings).unwrap().run(self.intake.clone()),
        )
    }

    fn put(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Waits until these are the only files, and every receipt is released.
    async fn leaves(&self, expected: &[&str]) {
        until(|| names(self.folder.path()) == expected && self.intake.0.lock().receipts.is_empty())
            .await;
    }

    /// Gives the source the chance to do something wrong.
    async fn some_polls(&self) {
        let polls = || self.intake.0.lock().health.len();
        let enough = polls() + 8;
        until(|| polls() >= enough).await;
    }
}

fn append(path: &Path, bytes: &[u8]) {
    File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
}

#[tokio::test]
async fn the_mask_ignores_case_and_never_takes_unfinished_files() {
    // FIL-1, FIL-4
    let mut location = Location::new();
    location.settings.mask = "*.xml*".into();
    let kept =
        [".a.xml", "a.txt", "a.xml.BTS-WIP", "a.xml.context.json", "a.xml.part", "a.xml.tmp"];
    kept.iter().for_each(|name| drop(location.put(name, "no")));
    let path = location.put("Order.XML", "");
    location.start();
    location.leaves(&kept).await;
    assert_eq!(location.intake.bodies(), [b""]);
    let context = &location.intake.0.lock().stored[0].context;
    assert_eq!(context.text(&"FILE.ReceivedFileName".into()), path.to_str());
    assert!(context.get(&"FILE.FileCreationTime".into()).is_some());
}

#[test]
fn a_mask_that_can_take_nothing_is_refused() {
    let settings = FileSource { mask: "*.tmp".into(), ..FileSource::new("/in") };
    assert_eq!(waybill_adapters::file_source(&settings).err().unwrap().path, ["file", "mask"]);
}

#[tokio::test]
async fn files_go_oldest_first_even_with_times_an_hour_ahead() {
    // Scenario 27
    let location = Location::new();
    let expected: Vec<Vec<u8>> = (0..600).map(|index| index.to_string().into()).collect();
    for (index, body) in (0..).zip(&expected) {
        let file = File::open(location.put(format!("{}", 9999 - index), body)).unwrap();
        file.set_modified(SystemTime::now() + Duration::from_secs(3600 + index)).unwrap();
    }
    location.start();
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), expected);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_is_not_taken_while_its_writer_stalls() {
    // FIL-2, scenario 26
    let location = Location::new();
    let mut writer = File::create(location.folder.path().join("slow")).unwrap();
    writer.write_all(b"half").unwrap();
    location.start();
    location.some_polls().await;
    writer.write_all(b" and half").unwrap();
    drop(writer);
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [b"half and half"]);
}

#[tokio::test]
async fn a_file_that_grows_while_it_is_read_is_taken_whole() {
    // Scenario 26
    let location = Location::new();
    let path = location.put("large", large());
    location.intake.0.lock().before_reading = Some(Box::new(move || append(&path, b"more")));
    location.start();
    location.leaves(&[]).await;
    assert!(location.intake.bodies() == [[large(), b"more".into()].concat()]);
}

#[tokio::test]
async fn a_file_that_changes_after_its_commit_is_not_removed_unread() {
    let location = Location::new();
    let path = location.put("a", "one");
    location.intake.0.lock().after_commit = Some(Box::new(move || append(&path, b" two")));
    location.start();
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [&b"one"[..], b"one two"]);
}

#[tokio::test]
async fn a_crash_after_the_commit_takes_nothing_twice() {
    // FIL-3, scenario 28
    let location = Location::new();
    let (kept, removed) = (location.put("a", "a"), location.put("b", "b"));
    location.intake.0.lock().hang = true;
    let source = location.start();
    until(|| location.intake.bodies().len() == 2).await;
    source.abort();
    assert!(source.await.is_err() && kept.exists());
    fs::remove_file(removed).unwrap();
    location.intake.0.lock().hang = false;
    location.start();
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies().len(), 2);

    location.put("a", "a");
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies().len(), 3, "the same file, dropped again, is a new message");
}

#[tokio::test]
async fn a_refused_delete_is_retried_without_a_second_offer() {
    // FIL-5, scenario 28
    let mut location = Location::new();
    location.settings.marker = Some(".done".into());
    location.put("a", "a");
    // Not even root can unlink a folder.
    let marker = location.folder.path().join("a.done");
    fs::create_dir(&marker).unwrap();
    location.start();
    until(|| names(location.folder.path()) == ["a.done"]).await;
    location.some_polls().await;
    assert_eq!(location.intake.0.lock().receipts.len(), 1);
    fs::remove_dir(marker).unwrap();
    location.leaves(&[]).await;
    assert_eq!(location.intake.0.lock().offers, 1);
}

#[tokio::test]
async fn only_a_marked_file_is_taken_and_its_marker_goes_with_it() {
    let mut location = Location::new();
    location.settings.marker = Some(".done".into());
    location.settings.settle = Duration::from_secs(3600);
    ["a", "a.DONE", "b"].iter().for_each(|name| drop(location.put(name, name)));
    location.start();
    location.leaves(&["b"]).await;
    assert_eq!(location.intake.bodies(), [b"a"]);
}

#[tokio::test]
async fn a_refused_file_stays_and_is_offered_again_only_once_it_changes() {
    let location = Location::new();
    let failure = Failure::permanent(code::ILL_FORMED_XML, Stage::Disassemble, "ill-formed");
    location.intake.0.lock().refusal = Some(Refusal::Failed(failure.into()));
    let path = location.put("a", "<a>");
    location.start();
    until(|| location.intake.0.lock().offers == 1).await;
    location.intake.0.lock().refusal = None;
    location.some_polls().await;
    append(&path, b"</a>");
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [b"<a></a>"]);
}

#[tokio::test]
async fn a_file_stays_until_it_can_be_stored() {
    // FIL-3
    let location = Location::new();
    location.intake.0.lock().refusal = Some(Refusal::Unavailable("the disk is full".into()));
    let path = location.put("a", "a");
    location.start();
    until(|| location.intake.0.lock().offers >= 2).await;
    assert!(path.exists());
    location.intake.0.lock().refusal = None;
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies(), [b"a"]);
}

#[tokio::test]
async fn a_missing_folder_is_reported_keeps_its_receipts_and_recovers() {
    // FIL-6, scenario 29
    let location = Location::new();
    fs::remove_dir(location.folder.path()).unwrap();
    location.intake.0.lock().receipts.insert("earlier".into(), 1);
    location.start();
    location.some_polls().await;
    assert!(location.intake.0.lock().health.iter().all(Option::is_some));
    assert_eq!(location.intake.0.lock().receipts.len(), 1);
    fs::create_dir(location.folder.path()).unwrap();
    location.put("a", "a");
    location.leaves(&[]).await;
    assert_eq!(location.intake.0.lock().health.last(), Some(&None));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn odd_entries_stall_nothing_and_events_find_a_file_between_polls() {
    use std::os::unix::ffi::OsStrExt;
    let mut location = Location::new();
    location.settings.poll = Duration::from_secs(3600);
    let folder = location.folder.path();
    fs::create_dir(folder.join("folder")).unwrap();
    std::os::unix::fs::symlink(location.put("folder/inner", "no"), folder.join("link")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, folder.join("fifo"), 0o600.into()).unwrap();
    location.start();
    until(|| !location.intake.0.lock().health.is_empty()).await;
    location.put(std::ffi::OsStr::from_bytes(b"\xE4"), "yes");
    location.put(std::ffi::OsStr::from_bytes(b"\xF6"), "yes");
    location.leaves(&["fifo", "folder", "link"]).await;
    assert_eq!(location.intake.bodies(), [b"yes"; 2]);
}

#[tokio::test]
async fn two_locations_on_one_folder_take_each_file_once() {
    let (location, other) = (Location::new(), Arc::new(FakeIntake::default()));
    (0..200).for_each(|index| drop(location.put(index.to_string(), "x")));
    location.start();
    tokio::spawn(waybill_adapters::file_source(&location.settings).unwrap().run(other.clone()));
    location.leaves(&[]).await;
    assert_eq!(location.intake.bodies().len() + other.bodies().len(), 200);
}
