use std::time::Duration;

use jiff::civil::{Weekday, date, time};
use waybill_config::*;

use crate::checks::{locations, port};
use crate::{Project, assert_refused};

const HTTP: &str = "to: { http: { url: 'http://127.0.0.1/' } }";
const DYNAMIC: &str = "to: { dynamic: { allow: [out] } }";

fn load(settings: &str) -> SendPort {
    Project::new(port(settings)).config().send_ports["p"].clone()
}

#[test]
fn every_new_path_is_relative_to_the_file_that_holds_it() {
    let project = Project::new("include: [sub/more.yaml]").file(
        "sub/more.yaml",
        "
tls: { cert: x1, key: x2, client_ca: x3 }
certificates: { c: { cert: x4, key: x5 } }
parties: { a: { certificate: x6 } }
receive_ports:
  r:
    maps: [x7, { file: x8, from: A, to: B }]
    two_way: { maps: [x9], pipeline: [script: x10, xml: { envelope: x11.xsd }] }
    locations: { l: { from: { http: { path: /l } }, pipeline: [smime: { trust: [x12], crl: [x13] }, script: x14] } }
send_ports:
  p:
    to: { dynamic: { allow: [x15, 'http://127.0.0.1/a'] } }
    maps: [x16]
    pipeline: [script: x17]
    two_way: { maps: [x18], pipeline: [script: x19] }
orchestrations: { o: { script: x20, maps: [x21] } }",
    );
    let config = project.config();
    let shown = format!("{config:?}");
    assert_eq!(shown.matches(project.path("sub/x").to_str().unwrap()).count(), 21, "{shown}");
    let allow = vec![project.path("sub/x15").display().to_string(), "http://127.0.0.1/a".into()];
    assert_eq!(
        config.send_ports["p"].to,
        Transport::Dynamic(DynamicTransport::new(allow, project.path("sub")))
    );
    assert_eq!(config.receive_ports["r"].maps[1].from.as_deref(), Some("A"));
}

#[test]
fn a_feature_is_switched_on_by_true_or_by_its_key() {
    for value in ["true", "{}", ""] {
        let port = load(&format!("{HTTP}, ordered: {value}, two_way: {value}"));
        assert_eq!(port.ordered, Some(Ordered { key: None, on_failure: OrderFailure::Stop }));
        assert_eq!(port.two_way.unwrap().max_size, 2 << 30);
    }
    assert_eq!(load("to: pull, ordered: false").ordered, None);
    assert_refused(&port("to: pull, ordered: »yes"), "`true`");
    assert_refused(&port("to: pull, ordered: { »keys: A.B }"), "did you mean `key`?");
    assert_refused(&port("to: pull, maps: [{ file: a.js, »form: A }]"), "did you mean `from`?");
}

#[test]
fn a_two_way_port_that_routes_no_failures_refuses_them() {
    let mut port = ReceivePort::default();
    let mut location = Location::new(Source::File(FileSource::new("in")));
    assert_eq!(location.on_failure(&port), OnFailure::Suspend);
    port.two_way = Some(RequestResponse::default());
    assert_eq!(location.on_failure(&port), OnFailure::Refuse);
    assert_eq!(RequestResponse::default().timeout, Duration::from_mins(20));
    port.route_failed_messages = true;
    assert_eq!(location.on_failure(&port), OnFailure::Suspend);
    location.on_failure = Some(OnFailure::Refuse);
    assert_eq!(location.on_failure(&port), OnFailure::Refuse);
}

#[test]
fn a_window_has_times_days_dates_and_a_zone() {
    let window =
        |settings: &str| load(&format!("to: pull, window: {{ {settings} }}")).window.unwrap();
    let night = window(
        "from: 22:00, to: 6:00:30, zone: Europe/Oslo, days: [mon, sun], start_date: 2030-01-31",
    );
    assert_eq!((night.from, night.to), (time(22, 0, 0, 0), time(6, 0, 30, 0)));
    assert_eq!(night.zone.iana_name(), Some("Europe/Oslo"));
    assert_eq!(night.days, [Weekday::Monday, Weekday::Sunday]);
    assert_eq!((night.start_date, night.stop_date), (Some(date(2030, 1, 31)), None));
    assert_eq!(window(""), Window::default());
    for (settings, words) in [
        ("from: »25:00", "time of day"),
        ("zone: »Oslo", "IANA"),
        ("»days: []", "at least one day"),
        ("days: [»monday]", "`mon`"),
        ("stop_date: »31/01/2030", "not a date"),
        ("start_date: 2030-02-01, stop_date: »2030-01-31", "before"),
    ] {
        assert_refused(&port(&format!("to: pull, window: {{ {settings} }}")), words);
    }
}

#[test]
fn unset_variables_in_windows_and_switches_pass_a_check() {
    let settings = "to: pull, ordered: '${X}', window: { from: '${X}', zone: '${X}', start_date: '${X}', stop_date: 1999-01-01 }";
    assert!(!Project::new(port(settings)).load(Mode::Check).unwrap().warnings.has_errors());
}

#[test]
fn steps_keep_their_order_and_scripts_stand_anywhere() {
    let receive = |steps| {
        locations(&format!("a: {{ from: {{ http: {{ path: /x }} }}, pipeline: [{steps}] }}"))
    };
    let all = "script: a.js, smime, script: a.js, xml, validate, resolve_party, script: a.js";
    assert_eq!(
        Project::new(receive(all)).config().receive_ports["r"].locations["a"].pipeline.len(),
        7
    );
    assert_refused(&receive("»xml, script: a.js, smime"), "must follow `smime`");
    assert_refused(&receive("»resolve_party, validate"), "must follow `validate`");
    assert_refused(&receive("smime: { body_part: »0 }"), "counts from 1");
    assert_refused(&port("to: pull, pipeline: [»smime, xml]"), "must follow `xml`");
    assert_refused(&port("to: pull, pipeline: [xml, script: a.js, »xml]"), "one assembler");
    assert_refused(
        &port(&format!("{HTTP}, two_way: {{ pipeline: [xml, »json] }}")),
        "one disassembler",
    );
    assert_refused("receive_ports: { r: { two_way: { pipeline: [»smime, xml] } } }", "must follow");
}

#[test]
fn ordered_and_dynamic_ports_have_no_backup() {
    assert_refused(
        &port(&format!("{HTTP}, ordered: true, »backup: {{ {HTTP} }}")),
        "an ordered port",
    );
    assert_refused(&port(&format!("{DYNAMIC}, »backup: {{ {HTTP} }}")), "a dynamic port");
    assert_refused(
        &port("to: pull, backup: { to: { »dynamic: { allow: [out] } } }"),
        "cannot be a backup",
    );
    assert_refused(
        "applications: { A: { components: { C: { to: { »dynamic: { allow: [out] } } } } } }",
        "cannot be played",
    );
}

#[test]
fn a_dynamic_port_reaches_something_but_not_the_store() {
    assert_refused(&port("to: { dynamic: { »allow: [] } }"), "nowhere");
    assert_refused(&port("to: { dynamic: { allow: [out, ».] } }"), "own files");
}

#[test]
fn two_way_ports_need_a_transport_that_answers() {
    assert_refused(&port("to: »pull, two_way: {}"), "gives no answer");
    assert_refused(
        &port(&format!("{HTTP}, two_way: {{}}, backup: {{ »to: {{ file: {{ folder: o }} }} }}")),
        "gives no answer",
    );
    assert_refused(
        "receive_ports: { r: { two_way: {}, locations: { a: { »from: { file: { folder: in } } } } } }",
        "cannot answer",
    );
}

#[test]
fn only_a_two_way_port_takes_a_status_as_a_response() {
    let http = |statuses| format!("to: {{ http: {{ url: u, statuses: {{ {statuses} }} }} }}");
    let Transport::Http(loaded) = load(&(http("500: response") + ", two_way: {}")).to else {
        panic!()
    };
    assert_eq!(loaded.statuses[&500], StatusMeaning::Response);
    assert_refused(&port(&http("409: success, 500: »response")), "two_way");
    assert_refused(&port(&http("»5xx: retry")), "status code");
}

#[test]
fn priorities_run_from_one_to_ten() {
    assert_eq!(load("to: pull").priority, 5);
    assert_refused(&port("to: pull, priority: »0"), "1 to 10");
    assert_refused(&port("to: pull, priority: »11"), "1 to 10");
}

#[test]
fn a_group_holds_distinct_static_one_way_ports() {
    let group = |members| {
        format!(
            "send_port_groups: {{ g: {{ members: [{members}] }} }}\n\
             send_ports: {{ plain: {{ to: pull }}, any: {{ {DYNAMIC} }}, asks: {{ {HTTP}, two_way: true }} }}"
        )
    };
    assert_refused(&group("»plane"), "did you mean `plain`?");
    assert_refused(&group("plain, »plain"), "twice");
    assert_refused(&group("»any"), "dynamic");
    assert_refused(&group("»asks"), "two-way");
}

#[test]
fn groups_and_orchestrations_share_the_names_of_ports() {
    assert_refused(&(port("to: pull") + "\nsend_port_groups: { »p: { members: [p] } }"), "taken");
    assert_refused(&(port("to: pull") + "\norchestrations: { »p: { script: p.js } }"), "taken");
    assert_refused(
        "orchestrations: { o: { script: o.js, »correlate: [A.A, A.B, A.C, A.D] } }",
        "at most 3",
    );
}
