use futures_util::FutureExt;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use waybill_core::Time;

use super::*;

fn fill(text: &str, message: &Message) -> Result<String, Failure> {
    let plain = |text: &mut String, _: &Field, value: &str| {
        text.push_str(value);
        Ok(())
    };
    Template::with_macros(text).unwrap().render(message, plain).now_or_never().unwrap()
}

fn written(template: &Template) -> String {
    let pieces = template.0.iter().map(|part| match part {
        Part::Text(text) => text.replace('{', "{{").replace('}', "}}").replace('%', "%%"),
        Part::Field(field) => field.to_string(),
    });
    pieces.collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn any_text_reads_back_as_written_or_is_refused_at_a_mark(
        text in r"(\{|\}|%|\{\{|\}\}|%%|\{A\.b\}|\{body:/|%time%|~|[aä./ ]){0,8}"
    ) {
        match Template::with_macros(&text) {
            Ok(template) => prop_assert_eq!(written(&template), text),
            Err(problem) => {
                let points_at_a_mark = text[problem.offset.unwrap()..].starts_with(['{', '}', '%']);
                prop_assert!(points_at_a_mark);
            }
        }
    }

    #[test]
    fn doubled_marks_are_text_and_a_value_is_never_read_as_a_template(text in r"[{}%Aä.]{0,12}") {
        let mut message = Message::default();
        message.context.write("A.b".into(), &*text);
        let literal = written(&Template(vec![Part::Text(text.clone())]));
        prop_assert_eq!(fill(&format!("{literal}{{A.b}}{literal}"), &message).unwrap(), text.repeat(3));
    }
}

#[test]
fn time_macros_show_when_the_message_was_received() {
    // FIL-10
    let time: jiff::Timestamp = "2024-03-04T05:06:07.089Z".parse().unwrap();
    let message = Message { received: Time::from(time), ..Message::default() };
    let filled = fill("%datetime% %datetime_bts2000% %time%", &message).unwrap();
    assert_eq!(filled, "2024-03-04T050607 202403040506070 050607");
    for (zone, expected) in [("IST-5:30", "103607+530"), ("PST8", "210607-800")] {
        let local = time.to_zoned_datetime(jiff::tz::TimeZone::posix(zone).unwrap());
        assert_eq!(macros::with_offset(&local, "%H%M%S"), expected);
    }
}

#[test]
fn a_pointer_gives_a_value_as_the_sender_wrote_it() {
    let body = "\u{feff} {\"a/b\": [1, 12345678901234567890.10], \"s\": \"\\u00e4\", \"n\": null}";
    let message = Message { body: body.into(), ..Message::default() };
    assert_eq!(fill("{body:/a~1b/1} {body:/s}", &message).unwrap(), "12345678901234567890.10 ä");
    for field in ["{body:/n}", "{body:/a~1b}", "{body:/s/x}", "{body:/missing}", "{No.Such}"] {
        let failure = fill(field, &message).unwrap_err();
        assert_eq!((failure.class, &*failure.code), (Class::Permanent, code::TEMPLATE));
        assert!(failure.description.contains(field));
    }
}
