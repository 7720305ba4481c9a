use serde_json::json;
use waybill_config::{Mode, Problem};

use crate::{Project, assert_refused, position_of_mark};

#[test]
fn a_report_shows_the_place_the_line_and_the_cure() {
    let project = Project::new("send_ports:\n  billing:\n    fliter: exists A.B\n    to: pull\n");
    let file = project.path("waybill.yaml").display().to_string();
    let expected = "  \
  error: unknown key `fliter`
   ╭─[waybill.yaml:3:5]
 3 │     fliter: exists A.B
   ·     ──────
   ╰────
  help: did you mean `filter`?
";
    assert_eq!(project.problems().to_string().replace(&file, "waybill.yaml"), expected);
    let expected = json!([{ "severity": "error", "file": file, "line": 3, "column": 5,
        "message": "unknown key `fliter`", "help": "did you mean `filter`?" }]);
    assert_eq!(json!(project.problems()), expected);
}

#[test]
fn an_unknown_key_or_choice_gets_a_suggestion_or_the_list() {
    assert_refused("history: { »zzz: 1 }", "`keep`, `max_size`");
    assert_refused("»file: other.yaml", "unknown key `file`");
    assert_refused("send_ports: { p: { to: { »htp: {} } } }", "did you mean `http`?");
    assert_refused("send_ports: { p: { to: pull, state: »Stopped } }", "did you mean `stopped`?");
    assert_refused("send_ports: { p: { to: { pull: { »max: 1 } } } }", "no settings");
    assert_refused(
        "send_ports: { p: { to: { command: { run: [a], »directory: b } } } }",
        "unknown key",
    );
    assert_refused("send_ports:\n p:\n  to:\n   file:\n   »folder: out", "indent it under");
}

#[test]
fn a_value_of_the_wrong_kind_is_refused_where_it_stands() {
    assert_refused("history: { keep: »30 }", "30s");
    assert_refused("history: { max_size: »1.5GiB }", "10MB");
    assert_refused("listen: »localhost:80", "127.0.0.1:8740");
    assert_refused("schemas: »schemas", "expected a list");
    assert_refused("»send_ports:\n  - name: p", "no `- `");
    assert_refused("»data:", "found nothing");
    assert_refused("data: »''", "empty");
    assert_refused("»- a", "is a map");
    assert_refused("send_ports: { é: { to: pull, ignore_case: »yes } }", "`true` or `false`");
    assert_refused("send_ports: { p: { to: pull, concurrency: »-1 } }", "whole number");
    assert_refused(
        "send_ports: { p: { to: pull, retry: { delays: [1s, »2 weeks] } } }",
        "not a duration",
    );
    assert_refused("send_ports: { p: { to: { command: »ls -l } } }", "[PROGRAM, ARG…]");
    assert_refused(
        "send_ports: { p: { to: { file: { folder: o, »name: {Order.Id} } } } }",
        "in quotes",
    );
    assert_refused("send_ports: { p: { to: { pull: {}, »file: { folder: o } } } }", "keep one");
}

#[test]
fn a_missing_key_is_shown_at_its_owner() {
    assert_refused("send_ports:\n  »p:\n    filter: a", "`to` is missing");
    assert_refused("send_ports:\n  p:\n    to: »file", "`folder` is missing");
    assert_refused(
        "send_ports:\n  p:\n    to:\n      »http:\n        method: PUT",
        "`url` is missing",
    );
}

#[test]
fn common_slips_in_yaml_get_a_cure() {
    assert_refused("data: a\n»data: b", "waybill.yaml:1:1");
    assert_refused("data: »*.xml", "single quotes");
    assert_refused("data: »%MessageID%", "single quotes");
    assert_refused("data: !not »this", "single quotes");
    assert_refused("data: »\"C:\\data\"", "backslash");
    assert_refused("data: a\n---\n»data: b", "second YAML document");
    assert!(Project::new("history:\n\tkeep: 1d").problem().help.unwrap().contains("spaces"));
}

#[test]
fn each_faulty_port_is_reported_at_once() {
    let problems =
        Project::new("typo: 1\nsend_ports:\n a: {}\n b: { to: pull }\n c: { to: push }").problems();
    assert!(problems.iter().map(|each| each.line).eq([1, 3, 5]), "{problems}");
}

#[test]
fn endless_nesting_and_aliases_are_refused() {
    assert!(Project::new(format!("data: {}", "[".repeat(100_000))).problems().has_errors());
    let level = |n: usize| format!("k{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(9));
    let bomb =
        format!("k0: &a0 {}\n{}", "x".repeat(100_000), (0..20).map(level).collect::<String>());
    assert!(Project::new(bomb).problem().message.contains("aliases expand"));
}

#[test]
fn an_offset_is_found_through_quotes_escapes_folding_and_variables() {
    for marked in [
        "A == 1 and »bad",
        "»bad",
        "'»bad'",
        "'A == ''é'' and »bad'",
        r#""A == \"\\\" and »bad""#,
        ">\n    A == 1\n    and »bad\n",
        "| # why\n    A == 1\n    and »bad\n",
        "A == 1\n    and »bad",
        "A == ${LONG} and $${ »bad",
    ] {
        let marked = format!("prefixes:\n  P: {marked}");
        let loaded = Project::new(marked.replace('»', ""))
            .variable("LONG", "a long value")
            .load(Mode::Run)
            .unwrap();
        let offset = loaded.config.prefixes["P"].find("bad").unwrap();
        let problems =
            loaded.sources.locate(vec![Problem::error("x").at(["prefixes", "P"]).offset(offset)]);
        let problem = problems.iter().next().unwrap();
        assert_eq!((problem.line, problem.column), position_of_mark(&marked), "{marked}");
    }
}

#[test]
fn a_path_that_is_not_in_the_text_resolves_to_its_nearest_ancestor() {
    let sources = Project::new("schemas: [a, b]\nsend_ports:\n  p: { to: pull }")
        .load(Mode::Run)
        .unwrap()
        .sources;
    let paths = [&["schemas", "1"][..], &["send_ports", "p", "retry", "tries"], &["applications"]];
    let problems = sources.locate(paths.map(|path| Problem::error("x").at(path)).into());
    assert!(
        problems.iter().map(|each| (each.line, each.column)).eq([(1, 14), (3, 3), (1, 1)]),
        "{problems}"
    );
}
