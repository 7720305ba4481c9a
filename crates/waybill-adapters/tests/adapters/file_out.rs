use std::fs;
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::json;
use tempfile::TempDir;
use waybill_config::{Config, FileMode, FileTransport, SendPort, Transport};
use waybill_core::{Catalog, Class, Definition, code};

use crate::support::*;

fn to(folder: &TempDir, name: &str, mode: FileMode, context: bool) -> Transport {
    Transport::File(FileTransport {
        folder: folder.path().into(),
        name: name.into(),
        mode,
        context,
    })
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[tokio::test]
async fn deliveries_in_flight_together_each_leave_one_whole_file() {
    let folder = TempDir::new().unwrap();
    let port = destination(Transport::File(FileTransport::new(folder.path())));
    let mut deliveries: Vec<_> = (0..150).map(|key| delivery(key, key.to_string(), &[])).collect();
    deliveries.push(delivery(150, blob(), &[]));
    let results = join_all(deliveries.iter().map(|each| port.deliver(each.clone()))).await;
    assert!(results.iter().all(Result::is_ok));
    assert_eq!(names(folder.path()).len(), deliveries.len());
    for message in deliveries.iter().map(|each| &each.message) {
        let written = fs::read(folder.path().join(message.id.to_string())).unwrap();
        assert!(written == message.body.load(u64::MAX).unwrap());
    }
}

#[tokio::test]
async fn a_retry_accepts_its_own_output_and_no_message_takes_anothers() {
    // FIL-7
    let folder = TempDir::new().unwrap();
    let port = destination(to(&folder, "a", FileMode::Create, true));
    let (first, twin) = (delivery(1, "same", &[]), delivery(2, "same", &[]));
    port.deliver(first.clone()).await.unwrap();
    port.deliver(again(&first)).await.unwrap();
    for other in [again(&twin), twin, again(&delivery(1, "edit", &[]))] {
        failed(port.deliver(other).await, Class::Transient, code::FILE_EXISTS);
    }
    assert_eq!(names(folder.path()), ["a", "a.context.json"]);
    assert_eq!(read(&folder, "a"), "same");
    assert!(read(&folder, "a.context.json").contains(&first.message.id.to_string()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_twin_is_told_apart_by_the_files_attribute_or_else_by_its_first_attempt() {
    let folder = TempDir::new().unwrap();
    let port = destination(to(&folder, "a", FileMode::Create, false));
    let twin = delivery(2, "same", &[]);
    port.deliver(delivery(1, "same", &[])).await.unwrap();
    failed(port.deliver(again(&twin)).await, Class::Transient, code::FILE_EXISTS);
    rustix::fs::removexattr(folder.path().join("a"), "user.waybill.id").unwrap();
    failed(port.deliver(twin.clone()).await, Class::Transient, code::FILE_EXISTS);
    port.deliver(again(&twin)).await.unwrap();
}

#[tokio::test]
async fn a_retry_clears_away_the_draft_that_a_crash_left() {
    let (folder, first) = (TempDir::new().unwrap(), delivery(1, "x", &[]));
    fs::write(folder.path().join(format!(".{}.1.body.tmp", first.idempotency_key())), "").unwrap();
    destination(to(&folder, "a", FileMode::Create, false)).deliver(again(&first)).await.unwrap();
    assert_eq!(names(folder.path()), ["a"]);
}

#[tokio::test]
async fn overwrite_keeps_the_last_and_append_every_whole_record() {
    // FIL-7
    for (mode, expected) in [(FileMode::Overwrite, "two"), (FileMode::Append, "one two")] {
        let folder = TempDir::new().unwrap();
        let port = destination(to(&folder, "a", mode, false));
        let bodies = ["one ".into(), damaged_blob(), "two".into()];
        let sends = (0..).zip(bodies).map(|(key, body)| port.deliver(delivery(key, body, &[])));
        let mut results = join_all(sends).await;
        failed(results.remove(1), Class::Permanent, code::DAMAGED);
        assert!(results.iter().all(Result::is_ok));
        assert_eq!(names(folder.path()), ["a"]);
        assert_eq!(read(&folder, "a"), expected);
    }
}

#[tokio::test]
async fn the_context_file_leaves_out_sensitive_properties() {
    let (folder, mut catalog) = (TempDir::new().unwrap(), Catalog::default());
    catalog.define("Order.Card".into(), Definition { sensitive: true, ..Definition::default() });
    let transport = to(&folder, "{Order.Id}", FileMode::Create, true);
    let port = waybill_adapters::destination(&transport, &Arc::new(catalog)).unwrap();
    let sent = delivery(1, "x", &[("Order.Id", "7"), ("Order.Card", "4111")]);
    port.deliver(sent.clone()).await.unwrap();
    let found: serde_json::Value = serde_json::from_str(&read(&folder, "7.context.json")).unwrap();
    let context = json!({ "Order.Id": { "value": "7", "promoted": true } });
    assert_eq!(found, json!({ "id": sent.message.id.to_string(), "context": context }));
}

#[tokio::test]
async fn a_value_never_takes_a_name_out_of_its_folder_or_hides_it() {
    // FIL-9
    let folder = TempDir::new().unwrap();
    let port = destination(to(&folder, "{A.b}%SourceFileName%", FileMode::Create, false));
    let send = |value: &str, source: &str| {
        port.deliver(delivery(1, "x", &[("A.b", value), ("FILE.ReceivedFileName", source)]))
    };
    for value in ["", "..", "../secret", "secret.TMP", "secret.context.json", &"secret".repeat(50)]
    {
        let failure = failed(send(value, "").await, Class::Permanent, code::TEMPLATE);
        assert!(failure.description.contains("A.b") && !failure.description.contains("secret"));
    }
    send("a/../b\n", "/in/50% ä:1.xml").await.unwrap();
    assert_eq!(names(folder.path()), ["a%2F..%2Fb%0A50% ä:1.xml"]);
}

#[test]
fn a_bad_name_is_refused_at_load() {
    let folder = TempDir::new().unwrap();
    for name in ["%MessageId%.xml", "50%.xml", "../{A.b}", "{A.b}.tmp", "{Id}", "{body:id}", ""] {
        assert_eq!(refused(to(&folder, name, FileMode::Create, false)), "file.name", "{name}");
    }
}

#[tokio::test]
async fn a_missing_folder_is_down_until_it_is_created() {
    let root = TempDir::new().unwrap();
    let transport = Transport::File(FileTransport::new(root.path().join("a/b")));
    let (port, mut config) = (destination(transport.clone()), Config::default());
    config.send_ports.insert("out".into(), SendPort::new(transport));
    failed(port.deliver(delivery(1, "x", &[])).await, Class::Down, code::UNREACHABLE);

    fs::write(root.path().join("a"), "in the way").unwrap();
    let problems = waybill_adapters::create_folders(&config);
    assert_eq!(problems[0].path, ["send_ports", "out", "to", "file", "folder"]);
    fs::remove_file(root.path().join("a")).unwrap();
    assert_eq!(waybill_adapters::create_folders(&config), []);
    port.deliver(delivery(1, "x", &[])).await.unwrap();
}
