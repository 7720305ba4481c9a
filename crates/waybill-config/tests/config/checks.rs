use crate::{Project, assert_refused};

pub fn locations(entries: &str) -> String {
    format!("receive_ports: {{ r: {{ locations: {{ {entries} }} }} }}")
}

pub fn port(settings: &str) -> String {
    format!("send_ports: {{ p: {{ {settings} }} }}")
}

#[test]
fn a_name_must_be_plain() {
    assert_refused("receive_ports: { »'': {} }", "empty");
    assert_refused("receive_ports: { »a/b: {} }", "`/`");
    assert_refused("receive_ports: { »\"a\\nb\": {} }", "`\\n`");
    assert_refused("applications: { »A.B: {} }", "`.`");
    assert_refused("applications: { A: { components: { »B.C: { to: pull } } } }", "`.`");
    assert!(
        Project::new("receive_ports: { Shop.Orders (old): {} }").config().receive_ports.len() == 1
    );
}

#[test]
fn ports_applications_and_queues_share_one_set_of_names() {
    assert_refused(
        "receive_ports: { a: {} }\nsend_ports: { »a: { to: pull } }",
        "waybill.yaml:1:18",
    );
    assert_refused(
        "applications: { Bank: {} }\nreceive_ports: { »Bank_DeadQueue: {} }",
        "applications.Bank",
    );
    assert_refused("applications: { Bank: {}, »Bank_4: {} }", "taken");
}

#[test]
fn a_former_name_has_one_heir_and_is_gone() {
    assert_refused("applications: { A: {}, B: { renamed_from: »A } }", "still exists");
    assert_refused(
        "applications: { B: { renamed_from: A }, C: { renamed_from: »A } }",
        "also renamed",
    );
}

#[test]
fn an_http_path_is_absolute_unreserved_and_unique() {
    for (path, words) in
        [("orders", "start with"), ("/pull/x", "own"), ("/apps/x", "own"), ("'/a?b'", "`?`")]
    {
        assert_refused(
            &locations(&format!("a: {{ from: {{ http: {{ path: »{path} }} }} }}")),
            words,
        );
    }
    assert_refused(
        &locations("a: { from: { http: { path: /x } } }, b: { from: { http: { path: »/x } } }"),
        "same path",
    );
}

#[test]
fn an_http_location_is_open_to_the_network_only_by_choice() {
    let exposed = |entry| format!("listen: 0.0.0.0:8740\n{}", locations(entry));
    assert_refused(&exposed("»a: { from: { http: { path: /x } } }"), "anonymous: true");
    let chosen =
        Project::new(exposed("a: { from: { http: { path: /x } }, anonymous: true }")).config();
    assert!(chosen.receive_ports["r"].locations["a"].anonymous);
}

#[test]
fn a_file_location_has_its_own_files() {
    let file = |settings: &str| locations(&format!("a: {{ from: {{ file: {{ {settings} }} }} }}"));
    assert_refused(&file("folder: in, mask: »sub/*.xml"), "path");
    assert_refused(&file("folder: in, poll: »0"), "cannot be 0");
    assert_refused(&file("folder: »."), "own files");
    assert_refused(&file("folder: »data, mask: '*.db'"), "own files");
    assert_eq!(Project::new(file("folder: ., mask: '*.xml'")).config().receive_ports.len(), 1);
    let two = "a: { from: { file: { folder: in } } }, b: { from: { file: { folder: »./in/ } } }";
    assert_refused(&locations(two), "same folder and mask");
}

#[test]
fn a_pipeline_has_one_disassembler_before_validate() {
    let pipeline = |steps| {
        locations(&format!("a: {{ from: {{ http: {{ path: /x }} }}, pipeline: [{steps}] }}"))
    };
    assert_refused(&pipeline("xml, »json"), "one disassembler");
    assert_refused(&pipeline("»validate, xml"), "must follow");
}

#[test]
fn each_transport_has_its_place() {
    assert_refused(&port("to: { script: »a.js }"), "script");
    assert_refused(&port("to: pull, backup: { to: »pull }"), "cannot be a backup");
    assert_refused(&port("to: { »command: [] }"), "no program");
    assert_refused(&port("to: pull, in_doubt: »backup"), "no backup");
    let component = "applications: { A: { components: { C: { to: pull, exception_class: { »file: { folder: o } } } } } }";
    assert_refused(component, "file");
}

#[test]
fn counts_start_at_one() {
    for settings in ["concurrency: »0", "retry: { tries: »0 }", "retry: { first_tries: »0 }"] {
        assert_refused(&port(&format!("to: pull, {settings}")), "cannot be 0");
        assert_refused(&format!("applications: {{ A: {{ {settings} }} }}"), "cannot be 0");
    }
}

#[test]
fn retry_queues_ascend_have_delays_and_belong_to_applications() {
    assert_refused(&port("to: pull, retry: { »queues: [0] }"), "only an application");
    assert_refused("applications: { A: { retry: { queues: [0, 2, »2] } } }", "ascend");
    assert_refused(
        "applications: { A: { retry: { delays: [1s], »queues: [0, 1] } } }",
        "more queues (2) than delays (1)",
    );
}

#[test]
fn listen_and_admin_differ_unless_their_ports_are_free_ones() {
    assert_refused("listen: »127.0.0.1:8741", "same address");
    assert_refused("listen: 0.0.0.0:9\nadmin: »127.0.0.1:9", "same address");
    assert_eq!(Project::new("listen: 127.0.0.1:0\nadmin: 127.0.0.1:0").config().admin.port(), 0);
}
