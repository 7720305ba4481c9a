use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Catalog, Context, Definition, Filter, PropertyType, Subscriptions};

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    catalog
        .define("Order.Total".into(), Definition { kind: PropertyType::Decimal, sensitive: false });
    catalog
        .define("Order.Due".into(), Definition { kind: PropertyType::DateTime, sensitive: false });
    catalog
}

fn context(promoted: &[(&str, &str)]) -> Context {
    let mut context = Context::default();
    for (name, text) in promoted {
        catalog().promote(&mut context, &(*name).into(), text).unwrap();
    }
    context
}

fn filter(text: &str) -> Filter {
    Filter::parse(text, &catalog()).unwrap()
}

#[test]
fn constants_are_compared_as_the_propertys_type() {
    let order = context(&[
        ("Order.Total", "99.50"),
        ("Order.Id", "007"),
        ("Order.Due", "2027-01-02T01:00:00+02:00"),
    ]);
    for text in [
        "Order.Total < 100",
        "Order.Total == \"99.5\"",
        "Order.Id == 007",
        "Order.Due < '2027-01-02'",
    ] {
        assert!(filter(text).matches(&order), "{text}");
    }
    assert!(!filter("Order.Id == 7").matches(&order));
}

#[test]
fn an_absent_or_unpromoted_property_fails_every_comparison() {
    let mut order = Context::default();
    order.write("Order.Region".into(), "EU");
    for text in
        ["Order.Region == 'EU'", "Order.Region != 'US'", "exists Order.Region", "Order.Total != 1"]
    {
        assert!(!filter(text).matches(&order), "{text}");
    }
    assert!(filter("not exists Order.Region").matches(&order));
    assert!(filter("Order.Region == 'EU'").selects(&order));
}

#[test]
fn and_binds_tighter_than_or() {
    let order = context(&[("A.x", "1")]);
    assert!(filter("A.x == 1 or A.x == 2 and exists A.y").matches(&order));
    assert!(!filter("(A.x == 1 or A.x == 2) and exists A.y").matches(&order));
}

#[test]
fn case_matters_unless_it_is_ignored() {
    let (order, wanted) =
        (context(&[("Order.Region", "Öst")]), filter("Order.Region in ['öST', 'US']"));
    assert!(!wanted.matches(&order));
    assert!(wanted.ignoring_case(true).matches(&order));
}

#[test]
fn a_mistake_is_shown_with_its_place_and_cure() {
    for (text, offset, words) in [
        ("Order.Id = 1", 9, "`==`"),
        ("Order.Id == orders", 12, "quote it"),
        ("Order.Total > 'lots'", 14, "is a decimal"),
        ("Order.Count > 100", 14, "declare its type"),
        ("(exists Order.Id", 16, "`)`"),
        ("Order.Id == \"x", 12, "closing quote"),
    ] {
        let error = Filter::parse(text, &catalog()).unwrap_err();
        assert_eq!(error.offset, offset, "{text}");
        assert!(format!("{} {}", error.message, error.help).contains(words), "{error:?}");
    }
    assert!(
        Filter::parse(&"(".repeat(100_000), &catalog()).unwrap_err().message.contains("deeper")
    );
}

fn any_filter() -> impl Strategy<Value = String> {
    let clause =
        "P\\.[abc] (==|!=|<|>=) '[xyX]'|exists P\\.[abc]|P\\.[abc] in \\['[xy]', '[yz]'\\]";
    clause.prop_recursive(3, 12, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|a| format!("not {a}")),
            (inner.clone(), "and|or", inner).prop_map(|(a, join, b)| format!("({a} {join} {b})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_index_finds_what_trying_every_filter_finds(
        texts in prop::collection::vec((any_filter(), any::<bool>()), 0..12),
        values in prop::collection::vec(("P\\.[abc]", "[xyzX]"), 0..4),
    ) {
        let filters: Vec<_> = texts.iter().map(|(text, fold)| filter(text).ignoring_case(*fold)).collect();
        let message = context(&values.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect::<Vec<_>>());
        let expected: Vec<_> = (0..filters.len()).filter(|&index| filters[index].matches(&message)).collect();
        let index = Subscriptions::new(filters.into_iter().enumerate().collect());
        prop_assert_eq!(index.matching(&message), expected);
    }

    #[test]
    fn any_text_parses_or_fails_at_a_place_within_it(text in "[a-cä.()\\[\\],'\"\\\\=!<> 01]{0,20}") {
        if let Err(error) = Filter::parse(&text, &catalog()) {
            prop_assert!(text.is_char_boundary(error.offset));
        }
    }
}
