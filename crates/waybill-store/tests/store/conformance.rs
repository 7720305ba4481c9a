use waybill_core::store::{Change, Guard, Row, Shelf, StoreError, Transaction};
use waybill_core::{
    Body, Identity, Item, ItemId, Kind, Message, MessageId, Name, Origin, Place, QueueId, ReplyTo,
    State, Time, Uptime,
};

use crate::fixtures::*;

#[test]
fn a_message_reads_back_whole_after_a_reopen() {
    let store = Subject::new();
    let mut sent = Message {
        origin: Origin::Event,
        received: Time(5),
        original: Some("as received".into()),
        revision: 2,
        identity: Identity {
            caller: Some("ann".into()),
            signer: Some("AB12".into()),
            party: Some("acme".into()),
            certificates: vec!["finance".into()],
        },
        hops: 3,
        reply_to: Some(ReplyTo::Caller {
            port: QUEUE,
            request: MessageId::new(1, 9),
            remembered: true,
        }),
        deadline: Some(Time(6)),
        ..message(1, "as edited")
    };
    sent.context.promote(Name::new("Order.Total"), 12);
    let item = store.publish(sent.clone());
    let store = store.reopen();
    assert_eq!(store.scanner().message(1).unwrap(), Some(sent));
    assert_eq!(store.line(QUEUE, 0, ALL).unwrap(), [item]);
}

#[test]
fn a_delivered_message_leaves_only_its_history() {
    let store = Subject::new();
    let item = store.publish(message(1, ""));
    store.apply(moved(&item, item.place, State::Active, None));
    let claimed = store.item(item.id).unwrap().unwrap();
    assert_eq!((claimed.place, claimed.state), (item.place, State::Active));
    store.apply(delivery(&claimed));
    assert_eq!(store.message(1).unwrap(), None);
    assert_eq!(store.line(QUEUE, 0, ALL).unwrap(), []);
    assert_eq!(keys(store.history(ItemId(0), ALL).unwrap()), [1]);
    assert_eq!(store.counts(), [(State::Delivered, 1)]);
}

#[test]
fn a_line_emptied_after_a_reopen_goes_on_from_its_last_position() {
    let store = Subject::new();
    let first = store.publish(message(1, "a"));
    let store = store.reopen();
    store.apply(delivery(&first));
    store.publish(message(2, "b"));
    let Place::Line(position) = first.place else { panic!() };
    assert_eq!(keys(store.line(QUEUE, position, ALL).unwrap()), [2]);
}

#[test]
fn a_conflict_changes_nothing_and_spares_the_rest_of_its_batch() {
    let store = Subject::new();
    let item = store.publish(message(1, "a"));
    let once = |key| {
        let row = Some(Row { version: key, value: "seen".into(), retired: None });
        let mut changes = Vec::from(publication(message(key, "b")));
        changes.push(Change::Row { key: row_key("k"), row });
        Transaction { guards: vec![Guard { key: row_key("k"), version: None }], changes }
    };
    let late = transaction(publication(message(4, "c")).into_iter().chain(delivery(&item)));
    let mut batch = [once(2), once(3), transaction(delivery(&item)), late];
    assert_eq!(store.commit(&mut batch).unwrap(), [true, false, true, false]);
    assert_eq!(keys(store.line(QUEUE, 0, ALL).unwrap()), [2]);
    assert_eq!((store.message(3).unwrap(), store.message(4).unwrap()), (None, None));
    assert_eq!(store.row(&row_key("k")).unwrap().unwrap().version, 2);
}

#[test]
fn an_id_used_twice_fails_the_commit_and_leaves_no_trace() {
    let store = Subject::new();
    let item = Item { state: State::Suspended, ..Item::default() };
    let create = || Change::Item { from: None, to: Some(item.clone()) };
    store.apply([create()]);
    let mut batch = [transaction(publication(message(1, "a"))), transaction([create()])];
    assert!(matches!(store.commit(&mut batch), Err(StoreError::Damaged(_))));
    assert_eq!(store.counts(), [(State::Suspended, 1)]);

    store.publish(message(2, "b"));
    assert_eq!(store.commit(&mut batch[..1]).unwrap(), [true]);
    assert_eq!(keys(store.line(QUEUE, 0, ALL).unwrap()), [2, 1]);
}

#[test]
fn a_message_goes_with_its_last_holder_and_an_edit_does_not_bring_it_back() {
    let store = Subject::new();
    store.apply([put(message(1, "first"), 2)]);
    store.apply([put(message(1, "edited"), 0), Change::ReleaseMessage(1)]);
    assert_eq!(store.message(1).unwrap(), Some(message(1, "edited")));
    store.apply([Change::ReleaseMessage(1), put(message(1, "too late"), 0)]);
    assert_eq!(store.message(1).unwrap(), None);
}

#[test]
fn a_release_sees_a_message_put_earlier_in_its_batch() {
    let store = Subject::new();
    let changes = [
        put(message(2, "released"), 1),
        put(message(1, "held twice"), 2),
        Change::ReleaseMessage(1),
        Change::ReleaseMessage(2),
    ];
    store.commit(&mut changes.map(|change| transaction([change]))).unwrap();
    assert!(store.message(1).unwrap().is_some() && store.message(2).unwrap().is_none());
    store.apply([Change::ReleaseMessage(1)]);
    assert_eq!(store.message(1).unwrap(), None);
}

#[test]
fn items_are_found_at_the_far_end_of_long_lines() {
    let store = Subject::new();
    let create = |key, queue| Change::Item {
        from: None,
        to: Some(Item::new(&message(key, ""), queue, Time(0))),
    };
    store.apply((1..=20_000).map(|key| create(key, QUEUE)));
    store.apply([create(20_000, QueueId(u16::MAX))]);
    let found = store.scanner().items(ItemId::of_message(20_000)).unwrap();
    assert_eq!(found.len(), 2);
    for item in found {
        assert_eq!(store.item(item.id).unwrap(), Some(item));
    }
    assert_eq!(store.items(ItemId(0)..=ItemId(u64::MAX)).unwrap().len(), 20_001);
}

#[test]
fn keys_and_log_numbers_are_never_given_twice() {
    let store = Subject::new();
    assert_eq!(store.reserve_keys(10).unwrap(), 1..11);
    store.apply([log_entry(1, "a"), log_entry(2, "b")]);
    assert_eq!(store.purge(Shelf::Log, Uptime(3), ALL).unwrap(), 2);
    assert_eq!(store.shelf_bytes(Shelf::Log).unwrap(), 0);
    let store = store.reopen();
    assert!(store.reserve_keys(u64::MAX).is_err());
    assert_eq!(store.reserve_keys(5).unwrap(), 11..16);
    store.apply([log_entry(3, "c")]);
    assert_eq!(store.log(0, ALL).unwrap(), [(3, "c".into())]);
}

#[test]
fn purging_history_stops_at_the_first_that_is_too_young() {
    let store = Subject::new();
    for (key, retired) in [(1, 1), (2, 1), (3, 5), (4, 1)] {
        let item = store.publish(message(key, "a"));
        store.apply(moved(&item, Place::History, State::Delivered, Some(Uptime(retired))));
    }
    assert_eq!(store.purge(Shelf::History, Uptime(5), 1).unwrap(), 1);
    assert_eq!(store.purge(Shelf::History, Uptime(5), ALL).unwrap(), 1);
    assert_eq!(keys(store.history(ItemId(0), ALL).unwrap()), [3, 4]);
    assert_eq!(store.purge(Shelf::History, Uptime(6), ALL).unwrap(), 2);
    assert_eq!(store.shelf_bytes(Shelf::History).unwrap(), 0);
    assert_eq!(store.counts(), [(State::Delivered, 4)]);
}

#[test]
fn purging_failed_items_releases_their_messages_and_uncounts_only_the_open() {
    let store = Subject::new();
    let retired = Some(Uptime(1));
    for (key, kind, state, retired) in [
        (1, Kind::Message, State::Suspended, None),
        (2, Kind::Message, State::Terminated, retired),
        (3, Kind::Report, State::Suspended, retired),
    ] {
        let message = message(key, vec![0; 1000]);
        let item = Item::new(&message, QUEUE, Time(0));
        let item = Item { kind, state, retired, place: Place::Aside, ..item };
        store.apply([put(message, 1), Change::Item { from: None, to: Some(item) }]);
    }
    assert!((2000..3000).contains(&store.shelf_bytes(Shelf::Failed).unwrap()));
    assert_eq!(store.purge(Shelf::Failed, Uptime(1), ALL).unwrap(), 0);
    assert_eq!(store.purge(Shelf::Failed, Uptime(2), ALL).unwrap(), 2);
    assert_eq!(store.shelf_bytes(Shelf::Failed).unwrap(), 0);
    assert_eq!(store.counts(), [(State::Suspended, 1), (State::Terminated, 1)]);
    assert_eq!([1, 2, 3].map(|key| store.message(key).unwrap().is_some()), [true, false, false]);
}

#[test]
fn rows_are_paged_within_their_queue_and_purged_once_retired() {
    let store = Subject::new();
    let set = |key, retired| Change::Row {
        key,
        row: Some(Row { version: u64::MAX, value: "v".into(), retired }),
    };
    let mut elsewhere = row_key("z");
    elsewhere.queue = QueueId(2);
    let retired = Some(Uptime(1));
    store.apply([set(row_key("c"), retired), set(row_key("a"), retired), set(elsewhere, None)]);
    store.apply([set(row_key("b"), retired), set(row_key("c"), None)]);
    let names = |after, limit| -> Vec<_> {
        store.rows(&row_key(after), limit).unwrap().into_iter().map(|(key, _)| key.key).collect()
    };
    assert_eq!(names("", 2), ["a", "b"]);
    assert_eq!(names("b", ALL), ["c"]);
    assert!(store.shelf_bytes(Shelf::Rows).unwrap() > 0);
    assert_eq!(store.purge(Shelf::Rows, Uptime(2), ALL).unwrap(), 2);
    assert_eq!(names("", ALL), ["c"]);
    assert_eq!(store.shelf_bytes(Shelf::Rows).unwrap(), 0);
}

fn stage(stage: u64, keys: impl Iterator<Item = u64>) -> Change {
    let documents = keys.flat_map(|key| publication(message(key, "document")));
    Change::Stage { stage, changes: documents.chain([log_entry(0, "staged")]).collect() }
}

#[test]
fn a_stage_is_unseen_until_it_is_published_and_then_keeps_its_order() {
    let store = Subject::new();
    store.apply([stage(1, 1..400), stage(2, 900..901)]);
    store.apply([stage(1, 400..500)]);
    assert_eq!((store.counts(), store.log(0, ALL).unwrap()), (vec![], vec![]));
    store.publish(message(800, "overtakes"));
    store.apply([Change::PublishStage(1)]);
    store.apply([Change::PublishStage(1), Change::DiscardStage(1)]);
    let expected: Vec<_> = [800].into_iter().chain(1..500).collect();
    assert_eq!(keys(store.line(QUEUE, 0, ALL).unwrap()), expected);
    assert!(store.message(499).unwrap().is_some());
    assert_eq!((store.counts(), store.log(0, ALL).unwrap().len()), (vec![(State::Ready, 500)], 2));
}

#[test]
fn a_stage_that_is_discarded_or_left_behind_takes_its_messages_with_it() {
    let store = Subject::new();
    store.apply([stage(1, 1..2), stage(2, 2..3)]);
    store.apply([Change::DiscardStage(1)]);
    assert_eq!(store.message(1).unwrap(), None);
    let store = store.reopen();
    store.apply([Change::PublishStage(1), Change::PublishStage(2)]);
    assert_eq!((store.message(2).unwrap(), store.counts()), (None, vec![]));
}

#[test]
fn a_large_body_outlasts_its_message_while_a_handle_is_held() {
    let store = Subject::new();
    let bytes: Vec<u8> = (0..200_000u32).map(|n| n as u8).collect();
    let item = store.publish(message(1, store.blob(&bytes)));
    let store = store.reopen();
    let body = store.scanner().message(1).unwrap().unwrap().body;
    store.apply(delivery(&item));
    assert!(matches!(body, Body::Blob(_)));
    assert_eq!(body.load(u64::MAX).unwrap(), bytes);

    store.publish(message(2, body));
    assert_eq!(store.message(2).unwrap().unwrap().body.load(u64::MAX).unwrap(), bytes);
}

#[test]
fn a_scanner_can_read_the_body_of_any_message_that_it_finds_while_commits_go_on() {
    let store = Subject::new();
    let (scanner, all): (_, Vec<u64>) = (store.scanner(), (1..=50).collect());
    let items: Vec<_> =
        all.iter().map(|key| store.publish(message(*key, store.blob(b"large")))).collect();
    std::thread::scope(|scope| {
        let deliveries = scope.spawn(|| items.iter().for_each(|item| store.apply(delivery(item))));
        while !deliveries.is_finished() {
            for message in scanner.messages(&all).unwrap().into_iter().filter_map(Result::unwrap) {
                assert_eq!(message.body.load(u64::MAX).unwrap(), "large");
            }
        }
    });
    assert_eq!(scanner.history(ItemId(0), ALL).unwrap().len(), 50);
}

#[test]
fn each_band_of_a_line_keeps_its_own_order_across_a_reopen() {
    let publish = |store: &Subject, key, band| {
        let message = message(key, "");
        let place = Place::Line(Place::band_start(band));
        let item = Item { place, ..Item::new(&message, QUEUE, Time(0)) };
        store.apply([put(message, 1), Change::Item { from: None, to: Some(item) }]);
    };
    let store = Subject::new();
    publish(&store, 1, 4);
    publish(&store, 2, 0);
    let store = store.reopen();
    publish(&store, 3, 4);
    publish(&store, 4, 0);
    assert_eq!(keys(store.line(QUEUE, 0, ALL).unwrap()), [2, 4, 1, 3]);
}
