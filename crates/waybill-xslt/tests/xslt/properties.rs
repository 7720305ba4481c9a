use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use waybill_xslt::{Limits, Node, Value, XPath, number_to_text, text_to_number};

use crate::{at_root, run};

const TOKENS: &str = "/ // . .. @ :: ( ) [ ] , | * - + = != <= div or a b p:* $v 'x' \" 1 .5 é child ancestor following preceding namespace text node last count substring";

fn evaluate(source: &str, xml: &str) -> Option<Value> {
    XPath::new(source, &[("p", "urn:p")])
        .ok()?
        .evaluate(&Node::parse(xml).unwrap(), Limits::default())
        .ok()
}

/// An expression with only the brackets that it needs, its precedence and its value.
fn arithmetic() -> impl Strategy<Value = (String, u8, f64)> {
    (0..9u8).prop_map(|digit| (digit.to_string(), 9, f64::from(digit))).prop_recursive(
        5,
        32,
        2,
        |operand| {
            (operand.clone(), 0..7usize, operand).prop_map(
                |((left, left_level, a), operator, (right, right_level, b))| {
                    let operators = [
                        ("=", 1, f64::from(a == b)),
                        ("<", 2, f64::from(a < b)),
                        ("+", 3, a + b),
                        ("-", 3, a - b),
                        ("*", 4, a * b),
                        ("div", 4, a / b),
                        ("mod", 4, a % b),
                    ];
                    let (sign, level, value) = operators[operator];
                    let bracket =
                        |text: String, needed| if needed { format!("({text})") } else { text };
                    // A boolean would turn the other side of `=` into one.
                    let is_boolean = |inner: u8| sign == "=" && inner < 3;
                    let left = if is_boolean(left_level) {
                        format!("number({left})")
                    } else {
                        bracket(left, left_level < level)
                    };
                    let right = if is_boolean(right_level) {
                        format!("number({right})")
                    } else {
                        bracket(right, right_level <= level)
                    };
                    (format!("{left} {sign} {right}"), level, value)
                },
            )
        },
    )
}

fn element() -> impl Strategy<Value = String> {
    let leaf = select(vec!["t", "&amp;", "<!--c-->", "<b />", "<b n=\"1\" xmlns:p=\"urn:p\" />"])
        .prop_map(String::from);
    let wrap = |children: Vec<String>| format!("<a k=\"v\">{}</a>", children.concat());
    let node = leaf
        .prop_recursive(4, 24, 4, move |child| prop::collection::vec(child, 1..4).prop_map(wrap));
    prop::collection::vec(node, 1..4).prop_map(wrap)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn operators_bind_by_precedence_and_from_the_left((source, _, expected) in arithmetic()) {
        prop_assert_eq!(number_to_text(evaluate(&source, "<a/>").unwrap().number()), number_to_text(expected));
    }

    #[test]
    fn any_tokens_are_refused_or_mean_the_same_in_brackets(tokens in prop::collection::vec(select(TOKENS.split(' ').collect::<Vec<_>>()), 1..6), gap in " ?") {
        let (source, xml) = (tokens.join(&gap), "<a>1<b>2</b></a>");
        if let Some(value) = evaluate(&source, xml) {
            prop_assert_eq!(evaluate(&format!("( {source} )"), xml).unwrap().text(), value.text());
        }
    }

    #[test]
    fn any_text_in_a_literal_is_kept(text in "[^']*") {
        prop_assert_eq!(evaluate(&format!("'{text}'"), "<a/>").unwrap().text(), text);
    }

    #[test]
    fn a_printed_number_reads_back_the_same(number in prop::num::f64::NORMAL | prop::num::f64::NEGATIVE | prop::num::f64::POSITIVE) {
        prop_assert_eq!(text_to_number(&number_to_text(number)), number);
    }

    #[test]
    fn the_axes_of_every_node_partition_the_document(xml in element()) {
        let parts = "count(ancestor::node()) + count(preceding::node()) + count(descendant::node()) + count(following::node())";
        let siblings = "count(preceding-sibling::node()) + count(following-sibling::node()) + 1";
        prop_assert!(!evaluate(&format!("//node()[{parts} != count(//node()) or {siblings} != count(../node())]"), &xml).unwrap().boolean(), "{}", xml);
    }

    #[test]
    fn a_copy_of_a_document_is_that_document(xml in element()) {
        prop_assert_eq!(run(&at_root("<xsl:copy-of select='.'/>"), &xml).unwrap(), xml);
    }
}
