use waybill_config::{Mode, Problem, Severity};

use crate::{Project, assert_refused};

fn prefix(value: &str) -> Project {
    Project::new(format!("prefixes:\n  P: '{value}'")).variable("SET", "yes").variable("EMPTY", "")
}

#[test]
fn variables_defaults_files_and_escapes_are_replaced() {
    for (written, expected) in [
        ("a${SET}b${SET}", "ayesbyes"),
        ("${SET:-no}", "yes"),
        ("${EMPTY}", ""),
        ("${EMPTY:-no}", "no"),
        ("${UNSET:-http://h/{Order.Id}}/x", "http://h/{Order.Id}/x"),
        ("${UNSET:-${SET}}", "yes"),
        ("${file:${SET}.token}", "s3cret"),
        ("$${SET} costs $5 or $$6", "${SET} costs $5 or $$6"),
    ] {
        assert_eq!(
            prefix(written).file("yes.token", "\u{feff}s3cret\r\n").config().prefixes["P"],
            expected
        );
    }
}

#[test]
fn a_value_can_add_neither_structure_nor_variables() {
    let value = "x'\ndata: ${SET} # }";
    let project = prefix("${VALUE}").variable("VALUE", value);
    assert_eq!(
        (&*project.config().prefixes["P"], project.config().data),
        (value, project.path("data"))
    );
}

const TYPED: &str = "\
listen: ${LISTEN}
send_ports:
  p:
    to:
      http:
        url: ${URL}
        timeout: ${TIMEOUT}
    concurrency: ${N}
    route_failed_messages: ${ROUTE}
    state: ${STATE}
";

#[test]
fn numbers_booleans_and_choices_can_be_variables() {
    let values = [
        ("LISTEN", "127.0.0.1:1"),
        ("URL", "u"),
        ("TIMEOUT", "1s"),
        ("N", "7"),
        ("ROUTE", "true"),
        ("STATE", "stopped"),
    ];
    let written = values
        .iter()
        .fold(TYPED.to_owned(), |text, (name, value)| text.replace(&format!("${{{name}}}"), value));
    let expected = Project::new(written).config();
    let config = values
        .iter()
        .fold(Project::new(TYPED), |project, (name, value)| project.variable(name, value))
        .config();
    assert_eq!((config.listen, config.send_ports), (expected.listen, expected.send_ports));
}

#[test]
fn an_unset_variable_is_a_warning_in_check_and_an_error_in_run() {
    let project = Project::new(format!("{TYPED}data: ${{file:absent}}"));
    let warnings = project.load(Mode::Check).unwrap().warnings;
    assert!(warnings.iter().map(|each| each.line).eq([1, 6, 7, 8, 9, 10, 11]), "{warnings}");
    assert!(project.problems().iter().map(|each| each.severity).eq([Severity::Error; 7]));
}

#[test]
fn a_later_problem_with_an_unset_value_is_only_a_warning() {
    let sources = Project::new(TYPED).load(Mode::Check).unwrap().sources;
    let problem = Problem::error("not a URL").at(["to", "http", "url"]).under(["send_ports", "p"]);
    assert!(!sources.locate(vec![problem]).has_errors());
}

#[test]
fn no_error_shows_a_substituted_value() {
    for setting in ["admin:", "disk_reserve:", "history:", "schemas:", "history:\n keep:"]
        .map(String::from)
        .into_iter()
        .chain(
            ["to", "state", "concurrency", "ignore_case", "to:\n   command"]
                .map(|key| format!("send_ports:\n p:\n  {key}:")),
        )
    {
        let report = Project::new(format!("{setting} ${{SECRET}}"))
            .variable("SECRET", "hunter2")
            .problems()
            .to_string();
        assert!(report.contains("${SECRET}") && !report.contains("hunter2"), "{report}");
    }
}

#[test]
fn a_substituted_value_is_taken_out_of_a_later_problem() {
    let sources = prefix("http://me:${SECRET}@host")
        .variable("SECRET", "hunter2")
        .load(Mode::Run)
        .unwrap()
        .sources;
    let problems =
        sources.locate(vec![Problem::error("bad http://me:hunter2@host").at(["prefixes"])]);
    assert_eq!(problems.iter().next().unwrap().message, "bad http://me:${SECRET}@host");
}

#[test]
fn a_malformed_variable_is_refused() {
    assert_refused("data: »${OPEN", "no closing");
    assert_refused("data: »${Order.Id}", "$${");
    assert_refused(&format!("data: »{}{}", "${A:-".repeat(99), "}".repeat(99)), "nested");
}
