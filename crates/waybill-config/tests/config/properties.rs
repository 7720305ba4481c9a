use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use waybill_config::{Mode, Problem, format_duration, format_size, parse_duration, parse_size};

use crate::Project;

const SLIPS: &[&str] = &[
    "", "\n", "\r", "\t", " ", ":", "- ", "{", "}", "[", "]", "'", "\"", "\\", "é", "${", "${X}",
    "&a ", "*a", "|", "? ", "#",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_duration_or_size_reads_back_as_written(amount in 0..30_000u64, scale in select(&[1, 1000, 1024, 60_000, 86_400_000][..])) {
        let duration = Duration::from_millis(amount * scale);
        prop_assert_eq!(parse_duration(&format_duration(duration)), Some(duration));
        prop_assert_eq!(parse_size(&format_size(amount * scale)), Some(amount * scale));
    }

    #[test]
    fn a_mangled_file_loads_or_is_refused_with_a_line_and_a_cure(
        edits in prop::collection::vec((any::<Index>(), 0..8usize, select(SLIPS)), 1..4),
    ) {
        let mut text = include_str!("everything.yaml").to_owned();
        for (at, length, slip) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), slip);
        }
        let problems = Project::new(&text).load(Mode::Check).map_or_else(|problems| problems, |loaded| loaded.warnings);
        let report = problems.to_string();
        for problem in problems {
            prop_assert!(problem.help.is_some());
            prop_assert!(report.contains(&format!("waybill.yaml:{}:{}", problem.line, problem.column)), "{}", report);
        }
    }

    #[test]
    fn any_offset_in_any_text_is_shown_on_its_line(value in "\\PC{0,200}", offset in 0..900usize) {
        let project = Project::new("\nprefixes: { P: 'é ${VALUE} é' }").variable("VALUE", &value);
        let loaded = project.load(Mode::Run).unwrap();
        prop_assert_eq!(&loaded.config.prefixes["P"], &format!("é {value} é"));
        let problems = loaded.sources.locate(vec![Problem::error("x").at(["prefixes", "P"]).offset(offset)]);
        prop_assert!(problems.to_string().contains("waybill.yaml:2:"));
    }
}
