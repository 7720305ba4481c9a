use std::time::Duration;

use waybill_config::*;

use crate::Project;

const EVERYTHING: &str = include_str!("everything.yaml");

#[test]
fn an_empty_file_gives_the_defaults() {
    for text in ["", "\n# nothing yet\n", "---\n", "{}", "send_ports:\nschemas:\nhistory:\n"] {
        let project = Project::new(text);
        let expected = Config {
            file: project.path("waybill.yaml"),
            data: project.path("data"),
            ..Config::default()
        };
        assert_eq!(project.config(), expected, "{text:?}");
    }
}

#[test]
fn durations_and_sizes_are_read_in_their_units() {
    let config = Project::new(EVERYTHING).config();
    assert_eq!(config.history, History { keep: Duration::from_secs(7200), max_size: 10_000_000 });
    assert_eq!(
        config.scripts,
        Scripts { timeout: Duration::from_millis(250), memory: 8 * 1024 * 1024 }
    );
    assert_eq!(config.disk_reserve, 4096);
}

#[test]
fn paths_are_relative_to_the_file_and_message_types_are_left_alone() {
    let project = Project::new(EVERYTHING);
    let config = project.config();
    assert_eq!(config.data, project.path("state"));
    assert_eq!(config.schemas, [project.path("schemas"), project.path("more/order.xsd")]);
    let drop = &config.receive_ports["orders"].locations["drop"];
    assert!(matches!(&drop.from, Source::File(file) if file.folder == project.path("in")));
    let ReceiveStep::Xml(xml) = &drop.pipeline[0] else { panic!("{drop:?}") };
    assert_eq!(
        xml.schemas,
        [project.path("schemas/Order.XSD").to_str().unwrap(), "urn:shop.xsd#Order"]
    );
    assert_eq!(
        config.applications["Bank"].components["Account"].to,
        Transport::Script(project.path("account.js"))
    );
}

#[test]
fn a_command_has_a_short_and_a_long_form() {
    let project = Project::new(EVERYTHING);
    let config = project.config();
    let run = vec![project.path("archive.sh").display().to_string(), "--level".into(), "9".into()];
    assert_eq!(
        config.send_ports["archive"].to,
        Transport::Command(CommandTransport::new(run, project.path("")))
    );
    let run = vec!["python3".into(), "failed.py".into()];
    let long =
        CommandTransport { run, timeout: Duration::from_secs(5), directory: project.path("") };
    assert_eq!(
        config.applications["Bank"].components["Account"].exception_class,
        Some(Transport::Command(long))
    );
}

#[test]
fn text_that_looks_like_a_number_stays_as_written_and_ports_keep_their_order() {
    let config = Project::new(EVERYTHING).config();
    assert!(
        matches!(&config.send_ports["billing"].to, Transport::Http(http) if http.headers["X-Version"] == "1.10")
    );
    assert!(config.send_ports.keys().eq(["billing", "archive", "workers"]));
}

#[test]
fn a_choice_without_settings_can_be_written_three_ways() {
    for (step, to) in [("lines", "pull"), ("lines:", "{ pull: }"), ("lines: {}", "{ pull: {} }")] {
        let config = Project::new(format!(
            "send_ports: {{ p: {{ to: {to} }} }}\nreceive_ports:\n r:\n  locations:\n   l:\n    \
             from: {{ http: {{ path: /a }} }}\n    pipeline:\n    - {step}\n"
        ))
        .config();
        assert_eq!(config.send_ports["p"], SendPort::new(Transport::Pull));
        assert_eq!(
            config.receive_ports["r"].locations["l"].pipeline,
            [ReceiveStep::Lines(LinesStep::default())]
        );
    }
}

#[test]
fn a_port_retries_three_times_five_minutes_apart() {
    let expected = ResolvedRetry {
        first_tries: 1,
        tries: 3,
        delays: vec![Duration::from_mins(5)],
        queues: vec![],
    };
    assert_eq!(Retry::default().for_port(), expected);
}

#[test]
fn an_application_makes_18_attempts_over_93_minutes() {
    let ladder = Retry::default().for_application();
    assert_eq!(ladder.queues, [0, 1, 2, 3, 4]);
    assert_eq!(ladder.first_tries + ladder.tries * 5, 18);
    assert_eq!(ladder.delays.iter().sum::<Duration>() * ladder.tries, Duration::from_mins(93));
}

#[test]
fn the_delay_of_a_retry_queue_goes_by_position() {
    let ladder = Project::new(EVERYTHING).config().applications["Bank"].retry.for_application();
    assert_eq!(ladder.queues, [0, 4]);
    assert_eq!(ladder.delays, [1, 2].map(Duration::from_mins));
}

#[test]
fn an_empty_list_of_delays_means_no_retry_but_a_blank_one_means_the_default() {
    let config =
        Project::new("applications:\n A: { retry: { delays: [] } }\n B:\n  retry:\n   delays:\n")
            .config();
    assert!(config.applications["A"].retry.for_application().queues.is_empty());
    assert_eq!(config.applications["B"].retry, Retry::default());
}

#[test]
fn anchors_and_merge_keys_share_settings() {
    let text = "send_ports:\n a: &a { to: pull, concurrency: 2 }\n b: *a\n c: { concurrency: 3, <<: *a }\n";
    let ports = Project::new(text).config().send_ports;
    assert_eq!(ports["b"], ports["a"]);
    assert_eq!(ports["c"], SendPort { concurrency: Some(3), ..ports["a"].clone() });
}

#[test]
fn ten_thousand_send_ports_load_and_each_can_be_located() {
    let port = |n| {
        format!(
            "  p{n}:\n    filter: Order.Id == \"{n}\"\n    to: {{ file: {{ folder: out/{n} }} }}\n"
        )
    };
    let project =
        Project::new(format!("send_ports:\n{}", (0..10_000).map(port).collect::<String>()));
    let Loaded { config, sources, .. } = project.load(Mode::Run).unwrap();
    let problems = config
        .send_ports
        .keys()
        .map(|name| Problem::error("bad").at(["send_ports", name, "filter"]));
    assert!(
        sources
            .locate(problems.collect())
            .iter()
            .map(|each| each.line)
            .eq((0..10_000).map(|n| 3 + 3 * n))
    );
}
