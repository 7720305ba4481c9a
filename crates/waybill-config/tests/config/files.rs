use waybill_config::{Mode, Problem, Transport, load, load_node};

use crate::{Project, assert_refused};

#[test]
fn a_byte_order_mark_utf16_and_crlf_change_nothing() {
    let text = "send_ports:\n  Zürich:\n    filter: |\n      a\n      b\n    to: pull\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let little = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [windows.into_bytes(), little, big] {
        assert_eq!(Project::new(bytes).config().send_ports, Project::new(text).config().send_ports);
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_with_the_cause() {
    for bytes in [&b"data: Z\xfcrich"[..], b"d\0a\0t\0a\0:\0"] {
        assert!(Project::new(bytes).problem().message.contains("neither UTF-8 nor UTF-16"));
    }
}

#[test]
fn a_missing_file_is_named() {
    let report = load(Project::new("").path("absent.yaml"), Mode::Check).unwrap_err().to_string();
    assert!(report.contains("absent.yaml") && report.contains("waybill init"), "{report}");
}

#[test]
fn an_included_file_merges_and_keeps_its_own_folder() {
    let project = Project::new(
        "include: [team/ports.yaml]\nschemas: [a]\nsend_ports: { first: { to: pull } }",
    )
    .file(
        "team/ports.yaml",
        "schemas: [b]\nsend_ports: { second: { to: { command: [cat, '${file:arg}'] } } }",
    )
    .file("team/arg", "found");
    let config = project.config();
    assert_eq!(config.include, [project.path("team/ports.yaml")]);
    assert_eq!(config.schemas, [project.path("a"), project.path("team/b")]);
    assert_eq!(config.data, project.path("data"));
    assert!(config.send_ports.keys().eq(["first", "second"]));
    let Transport::Command(command) = &config.send_ports["second"].to else { panic!("{config:?}") };
    assert_eq!((&command.directory, &*command.run[1]), (&project.path("team"), "found"));
}

#[test]
fn a_problem_in_an_included_file_is_shown_there() {
    let project =
        Project::new("include: [more.yaml]").file("more.yaml", "\nsend_ports:\n  p: { to: pull }");
    let problems = project
        .load(Mode::Run)
        .unwrap()
        .sources
        .locate(vec![Problem::error("x").at(["send_ports", "p"])]);
    assert!(problems.to_string().contains("more.yaml:3:3"), "{problems}");
}

#[test]
fn a_clash_between_files_names_both_places() {
    for (text, place) in [("data: a", "1:1"), ("send_ports:\n  p: { to: pull }", "2:3")] {
        let message = Project::new(format!("{text}\ninclude: [more.yaml]"))
            .file("more.yaml", text)
            .problem()
            .message;
        assert!(message.contains(&format!("waybill.yaml:{place}")), "{message}");
        assert!(message.contains(&format!("more.yaml:{place}")), "{message}");
    }
}

#[test]
fn a_cycle_of_includes_is_refused_but_a_file_reached_twice_is_read_once() {
    let cycle =
        Project::new("include: [a.yaml]").file("a.yaml", "include: [./waybill.yaml]").problem();
    assert!(cycle.message.contains("cycle") && cycle.file.ends_with("a.yaml"), "{cycle:?}");
    let twice = Project::new("include: [a.yaml, b.yaml]")
        .file("a.yaml", "include: [b.yaml]")
        .file("b.yaml", "data: b");
    assert_eq!(twice.config().data, twice.path("b"));
}

#[test]
fn a_missing_include_is_shown_at_its_entry() {
    assert_refused("include: [»absent.yaml]", "cannot read");
}

#[test]
fn a_command_finds_the_broker_while_the_rest_is_half_edited() {
    for rest in [
        "send_ports: { p: { to: '${WAYBILL_TEST_UNSET}', typo: 1 } }",
        "send_ports:\n  p: { to: [\"é\n",
        "sen",
    ] {
        let project =
            Project::new(format!("data: state\n{rest}\ninclude: [node.yaml, absent.yaml]\n"))
                .file("node.yaml", "admin: 127.0.0.1:9741");
        let node = load_node(project.path("waybill.yaml")).unwrap();
        assert_eq!(
            (node.data, node.admin.port(), node.listen.port()),
            (project.path("state"), 9741, 8740)
        );
    }
}

#[test]
fn a_command_does_not_guess_when_the_brokers_own_settings_are_broken() {
    for text in
        ["admin: nowhere", "data: ${WAYBILL_TEST_UNSET}", "data: [", "{ \"data\": \"state\""]
    {
        assert!(load_node(Project::new(text).path("waybill.yaml")).is_err(), "{text}");
    }
}
