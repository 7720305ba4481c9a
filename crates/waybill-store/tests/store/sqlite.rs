use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use waybill_core::Message;
use waybill_core::store::{Change, StoreError};
use waybill_store::{OpenError, SqliteStore};

use crate::fixtures::*;

const DATABASE: &str = "messagebox.db";
const WAL: &str = "messagebox.db-wal";
const MARK: &str = "high-water";

fn refusal(folder: &TempDir) -> OpenError {
    SqliteStore::open(folder.path()).err().unwrap()
}

fn read(folder: &TempDir, name: &str) -> Vec<u8> {
    fs::read(folder.path().join(name)).unwrap()
}

fn size(store: &Subject, name: &str) -> u64 {
    store.folder.path().join(name).metadata().unwrap().len()
}

fn blob_files(store: &Subject) -> Vec<PathBuf> {
    let entries = fs::read_dir(store.folder.path().join("blobs")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The folder as it would be if the process were killed now.
fn killed(store: &Subject) -> TempDir {
    let copy = TempDir::new().unwrap();
    fs::create_dir(copy.path().join("blobs")).unwrap();
    let from = store.folder.path();
    for file in
        [DATABASE, WAL, MARK].map(|name| from.join(name)).into_iter().chain(blob_files(store))
    {
        fs::copy(&file, copy.path().join(file.strip_prefix(from).unwrap())).unwrap();
    }
    copy
}

fn flip_a_bit_in(text: &str, path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_new_folder_and_its_files_are_private() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("new/data");
    let _store = SqliteStore::open(&folder).unwrap();
    let mode = |name| folder.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "blobs", DATABASE, WAL].map(mode), [0o700, 0o700, 0o600, 0o600]);
}

#[test]
fn a_folder_in_use_is_refused_and_its_user_named() {
    let store = Subject::new();
    let text = refusal(&store.folder).to_string();
    assert!(text.contains(&format!("in use by another Waybill process ({})", std::process::id())));
    store.publish(message(1, "still works"));
}

#[test]
fn a_newer_format_or_another_programs_database_is_refused_untouched() {
    for (change, cause) in [
        ("PRAGMA user_version = 2", "newer Waybill"),
        ("PRAGMA application_id = 1", "not a Waybill"),
    ] {
        let folder = Subject::new().close();
        let database = rusqlite::Connection::open(folder.path().join(DATABASE)).unwrap();
        database.execute_batch(change).unwrap();
        drop(database);
        let before = read(&folder, DATABASE);
        assert!(refusal(&folder).to_string().contains(cause));
        assert!(read(&folder, DATABASE) == before);
    }
}

#[test]
fn a_flipped_bit_in_a_message_spoils_only_that_message() {
    let store = Subject::new();
    store.publish(message(1, "pay 100 to Ann"));
    store.publish(message(2, "pay 200 to Bob"));
    let folder = store.close();
    flip_a_bit_in("100 to Ann", &folder.path().join(DATABASE));
    let answers = Subject::open(folder).messages(&[1, 2]).unwrap();
    assert!(matches!(answers[..], [Err(StoreError::Damaged(_)), Ok(Some(_))]), "{answers:?}");
}

#[test]
fn a_blob_that_is_flipped_or_cut_short_is_never_read_to_its_end() {
    let bytes = [&b"needle"[..], &[0; 200_000]].concat();
    let flip: fn(&Path) = |path| flip_a_bit_in("needle", path);
    for damage in [flip, |path| fs::write(path, "needle").unwrap()] {
        let store = Subject::new();
        let body = store.blob(&bytes);
        damage(&blob_files(&store)[0]);
        let mut given = Vec::new();
        let error = body.open().unwrap().read_to_end(&mut given).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!(given.len() < bytes.len());
    }
}

#[test]
fn a_flipped_bit_in_the_log_is_refused_with_the_evidence_kept_until_the_loss_is_accepted() {
    let store = Subject::new();
    for (key, body) in [(1, "first body"), (2, "second body"), (3, "third body")] {
        store.publish(message(key, body));
    }
    assert_eq!(keys(Subject::open(killed(&store)).line(QUEUE, 0, ALL).unwrap()), [1, 2, 3]);

    let folder = killed(&store);
    flip_a_bit_in("second body", &folder.path().join(WAL));
    let files = || [DATABASE, WAL, MARK].map(|name| read(&folder, name));
    let before = files();
    assert!(matches!(refusal(&folder), OpenError::LostCommits { reached: 3, found: 1, .. }));
    assert!(files() == before);

    fs::remove_file(folder.path().join(MARK)).unwrap();
    assert_eq!(keys(Subject::open(folder).line(QUEUE, 0, ALL).unwrap()), [1]);
}

#[test]
fn a_missing_database_or_log_is_not_taken_for_a_new_store() {
    let store = Subject::new();
    store.publish(message(1, "a"));
    for name in [DATABASE, WAL] {
        let folder = killed(&store);
        fs::remove_file(folder.path().join(name)).unwrap();
        assert!(matches!(refusal(&folder), OpenError::LostCommits { reached: 1, found: 0, .. }));
    }
}

#[test]
fn a_mark_spoiled_by_a_power_cut_does_not_keep_the_store_shut() {
    let store = Subject::new();
    store.publish(message(1, "a"));
    let folder = store.close();
    fs::write(folder.path().join(MARK), [0x55; 16]).unwrap();
    assert!(Subject::open(folder).message(1).unwrap().is_some());
}

#[test]
fn a_blob_goes_with_the_last_message_or_handle_that_refers_to_it() {
    let store = Subject::new();
    drop(store.blob(b"never committed"));
    let shared = store.blob(b"shared");
    let first = store.publish(message(1, shared.clone()));
    store.publish(Message { original: Some(shared), ..message(2, "edited") });
    store.apply(delivery(&first));
    assert_eq!(blob_files(&store).len(), 1);

    let handle = store.message(2).unwrap();
    store.apply([put(message(2, "edited again"), 0)]);
    assert_eq!(blob_files(&store).len(), 1);
    drop(handle);
    assert_eq!(blob_files(&store).len(), 0);
}

#[test]
fn a_failed_commit_neither_keeps_a_new_blob_nor_loses_an_old_one() {
    let store = Subject::new();
    let old = store.publish(message(1, store.blob(b"old")));
    let mut changes = delivery(&old);
    changes.extend(publication(message(2, store.blob(b"new"))));
    changes.push(Change::Stage { stage: 1, changes: vec![Change::ReleaseMessage(1)] });
    assert!(store.commit(&mut [transaction(changes)]).is_err());
    assert_eq!(blob_files(&store).len(), 1);
    assert_eq!(store.message(1).unwrap().unwrap().body.load(3).unwrap(), "old");
}

#[test]
fn blobs_that_a_kill_left_uncommitted_or_staged_are_removed() {
    let store = Subject::new();
    store.publish(message(1, store.blob(b"kept")));
    let changes = publication(message(2, store.blob(b"staged"))).into();
    store.apply([Change::Stage { stage: 1, changes }]);
    let _orphan = store.blob(b"orphan");
    let store = Subject::open(killed(&store));
    assert_eq!(blob_files(&store).iter().flat_map(fs::read).collect::<Vec<_>>(), [b"kept"]);
}

#[test]
fn a_batch_that_changes_nothing_writes_nothing() {
    let store = Subject::new();
    let item = store.publish(message(1, "a"));
    store.apply(delivery(&item));
    let before = size(&store, WAL);
    assert!(store.commit(&mut []).unwrap().is_empty());
    assert_eq!(store.commit(&mut [transaction(delivery(&item))]).unwrap(), [false]);
    assert_eq!(size(&store, WAL), before);
}

#[test]
fn the_log_stays_short_and_space_returns_after_a_backlog() {
    let store = Subject::new();
    let items: Vec<_> = (1..=40).map(|key| store.publish(message(key, vec![1; 1 << 20]))).collect();
    assert!(size(&store, WAL) < 20 << 20 && size(&store, DATABASE) > 30 << 20);
    store.apply(items.iter().flat_map(delivery));
    while store.reclaim().unwrap() {}
    assert!(size(&store, DATABASE) < 5 << 20);
    assert!(store.free_bytes().unwrap() > 0);
}
