//! The commands, their output and their exit codes.

use crate::freight::{self, PARCELS, RECOVERABLE, parcel, shipment};
use crate::support::*;

/// One suspended on `in`, and two orders ready on `out`.
fn with_items() -> Broker {
    let config = Config::web("pipeline: [{ json: { promote: { Order.Id: /id } } }]");
    let broker = Broker::start(config.pull("out", ALL));
    for body in ["{oops", r#"{"id": "A1"}"#, r#"{"id": "B2"}"#] {
        broker.post("/in", body);
    }
    broker
}

#[test]
fn the_demo_runs_once_and_leaves_nothing_behind() {
    let project = Project::empty();
    assert_contains(&project.ok(&["demo", "--once"]), "Every message is accounted for");
    assert!(project.files("").is_empty());
}

#[test]
fn init_writes_a_configuration_that_checks_and_never_overwrites_one() {
    let project = Project::empty();
    project.ok(&["init", "new"]);
    project.ok(&["check", "-c", "new/waybill.yaml"]);
    project.write("new/waybill.yaml", "# mine");
    project.fails(&["init", "new"]);
    assert_eq!(project.read("new/waybill.yaml"), "# mine");
}

#[test]
fn check_and_run_name_the_file_the_line_and_the_cure() {
    let project = Project::new("send_ports:\n  out:\n    to: { pull: {} }\n    filtre: x");
    for command in ["check", "run"] {
        let report = project.fails(&[command]);
        assert_contains(&report, "waybill.yaml:4");
        assert_contains(&report, "filter");
    }
    assert_contains(&Project::empty().fails(&["check"]), "waybill.yaml");
}

// FLT-5, FIL-11
#[test]
fn check_refuses_a_constant_of_the_wrong_type_and_an_unknown_macro() {
    let mistyped = Config::web("").pull("out", r#"ErrorReport.Attempts > "many""#);
    assert_contains(&Project::new(mistyped).fails(&["check"]), "ErrorReport.Attempts");
    let misspelt =
        Config::web("").port("out", ALL, "file: { folder: out, name: '%MesageID%' }", "");
    assert_contains(&Project::new(misspelt).fails(&["check"]), "%MessageID%");
}

#[test]
fn check_passes_with_warnings_and_changes_nothing() {
    let project =
        Project::new(Config::folder("").routing_failures().pull("out", "exists Order.Id"));
    let output = project.run(&["check"]);
    assert_eq!(output.code, 0);
    assert_contains(&output.all(), "nothing promotes Order.Id");
    assert_contains(&output.all(), "nobody subscribes");
    assert_eq!(project.files(""), ["waybill.yaml"]);
}

#[test]
fn an_unset_variable_is_a_warning_in_check_and_an_error_in_run() {
    let to = "file: { folder: '${WAYBILL_TEST_UNSET}' }";
    let project = Project::new(Config::web("").port("out", ALL, to, ""));
    project.ok(&["check"]);
    assert_contains(&project.fails(&["run"]), "WAYBILL_TEST_UNSET");
}

#[test]
fn try_shows_each_documents_fate_with_no_broker_and_no_effects() {
    let project = freight::project(Config::folder(RECOVERABLE).port(
        "out",
        PARCELS,
        "file: { folder: out }",
        "",
    ))
    .with("sample.xml", shipment(&[parcel("P1", "1"), parcel("P2", "heavy")]));
    let output = project.run(&["try", "sample.xml", "--port", "in", "--json"]);
    let tried: Value = serde_json::from_slice(&output.stdout).unwrap();
    let [good, bad] = &tried["documents"].as_array().unwrap()[..] else { panic!("{tried}") };
    assert_eq!((&good["subscribers"], &good["failure"]), (&json!(["out"]), &Value::Null));
    assert_eq!(promoted(good, "Freight.Label"), "P1");
    assert_contains(text(&good["body"]), "<Label>P1</Label>");
    assert_eq!((&bad["subscribers"], &bad["failure"]["code"]), (&json!([]), &json!("0xC0C01471")));
    assert_eq!(project.files(""), ["sample.xml", "schemas", "waybill.yaml"]);
    assert_contains(&project.fails(&["try", "sample.xml", "--port", "nowhere"]), "nowhere");
}

#[test]
fn send_submits_files_through_a_ports_pipeline_and_leaves_them() {
    let broker = Broker::start(Config::folder("pipeline: [lines]").pull("out", ALL));
    broker.write("a.txt", "1\n2");
    broker.write("b.txt", "3");
    broker.ok(&["send", "in", "a.txt", "b.txt"]);
    assert_eq!(bodies(&broker.take("out", 3)), ["1", "2", "3"]);
    assert_eq!(broker.read("b.txt"), "3");
    assert_contains(&broker.fails(&["send", "nowhere", "a.txt"]), "nowhere");
    assert_contains(&broker.fails(&["send", "in", "missing.txt"]), "missing.txt");
}

#[test]
fn list_selects_by_state_queue_code_filter_time_and_limit() {
    let broker = with_items();
    let cases: [(&[&str], usize); 8] = [
        (&[], 3),
        (&["--state", "ready"], 2),
        (&["--queue", "in"], 1),
        (&["--queue", "in", "--state", "ready"], 0),
        (&["--code", "0xE0B00010"], 1),
        (&["--where", r#"Order.Id == "B2""#], 1),
        (&["--since", "1h"], 3),
        (&["--limit", "2"], 2),
    ];
    for (selectors, count) in cases {
        assert_eq!(broker.list(selectors).len(), count, "{selectors:?}");
    }
    assert_contains(&broker.fails(&["list", "--queue", "nowhere"]), "nowhere");
}

#[test]
fn status_list_and_show_print_for_people() {
    let broker = with_items();
    let item = broker.await_item("in", "suspended");
    assert_contains(&broker.ok(&["status"]).to_lowercase(), "suspended");
    assert_contains(&broker.ok(&["list"]), text(&item["id"]));
    let shown = broker.ok(&["show", text(&item["id"])]);
    ["0xE0B00010", "BTS.ReceivePortName"].iter().for_each(|word| assert_contains(&shown, word));
    assert_contains(&broker.fails(&["show", "nonsense"]), "nonsense");
}

#[test]
fn a_selection_is_acted_on_only_with_yes() {
    let broker = with_items();
    let unconfirmed = broker.run(&["terminate", "--queue", "out"]);
    assert_ne!(unconfirmed.code, 0);
    assert_contains(&unconfirmed.all(), "--yes");
    assert_eq!(broker.count("out", "ready"), 2);
    assert_eq!(
        broker.json(&["terminate", "--queue", "out", "--yes", "--rate", "100"]),
        json!({"count": 2})
    );
    assert_eq!((broker.count("out", "terminated"), broker.list(&[]).len()), (2, 1));
    broker.assert_empty("out");
}

#[test]
fn a_verb_acts_on_one_item_and_fails_where_it_does_not_apply() {
    let broker = with_items();
    let ready = broker.list(&["--queue", "out"]);
    let id = text(&ready[0]["id"]);
    assert_contains(&broker.fails(&["resume", id]), id);
    assert_eq!(broker.json(&["terminate", id]), json!({"count": 1}));
    broker.fails(&["terminate", id]);
    assert_eq!(broker.take_one("out")["id"], ready[1]["message_id"]);
    assert_contains(&broker.fails(&["stop", "nowhere"]), "nowhere");
}

#[test]
fn a_broker_can_be_named_by_url_and_token() {
    let (broker, elsewhere) = (with_items(), Project::empty());
    let status = |token: &str| {
        Output::of(
            elsewhere.command(&["status", "--url", &broker.admin]).env("WAYBILL_TOKEN", token),
        )
    };
    assert_eq!((status(&broker.token).code, status("wrong").code), (0, 1));
}

#[test]
fn bad_usage_exits_with_two() {
    let project = Project::new(Config::web(""));
    let usages: [&[&str]; 6] =
        [&[], &["frobnicate"], &["show"], &["resume"], &["try", "x"], &["list", "--state", "lost"]];
    for usage in usages {
        assert_eq!(project.run(usage).code, 2, "{usage:?}");
    }
}
