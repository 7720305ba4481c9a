use waybill_xslt::{Limits, Node, XPath};

const DOCUMENT: &str = "<r xmlns:p='urn:p' xml:lang='en-GB'><a n='1'>x<b>2</b></a><a n='2'><b>3</b><b>4</b></a><p:c/><!--k--><div>6</div></r>";

fn check(cases: &[(&str, &str)]) {
    let root = Node::parse(DOCUMENT).unwrap();
    for (source, expected) in cases {
        let value = XPath::new(source, &[("q", "urn:p")])
            .unwrap()
            .evaluate(&root, Limits::default())
            .unwrap();
        assert_eq!(value.text(), *expected, "{source}");
    }
}

#[test]
fn numbers_print_in_full_with_no_exponent() {
    check(&[
        ("12345678901 + 1", "12345678902"),
        ("1000000 * 1000000 * 1000000 * 1000000", "1000000000000000000000000"),
        ("1 div 10000000", "0.0000001"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("-0", "0"),
        ("-1 div 0", "-Infinity"),
        ("number('1e3')", "NaN"),
        ("round(-2.5)", "-2"),
        ("-5 mod 2", "-1"),
    ]);
}

#[test]
fn format_number_rounds_as_dotnet_does() {
    check(&[
        ("format-number(1.005, '0.00')", "1.01"),
        ("format-number(2.5, '0')", "3"),
        ("format-number(999999.999, '#,##0.00')", "1,000,000.00"),
        ("format-number(-0.001, '0.00')", "0.00"),
        ("format-number(-3, '0.0;(0.0)')", "(3.0)"),
        ("format-number(0.256, '#.#%')", "25.6%"),
        ("format-number(0, '#.##')", ""),
        ("format-number('x', '0')", "NaN"),
    ]);
}

#[test]
fn positions_count_along_the_axis() {
    check(&[
        ("count(//b[1])", "2"),
        ("(//b)[last()]", "4"),
        ("//div/preceding::b[1]", "4"),
        ("//div/preceding-sibling::a[b = 2][1]/@n", "1"),
        ("name(//b/ancestor::*[2])", "r"),
        ("//@n[. = 1]/following::b", "2"),
        ("count(//q:c/namespace::*)", "2"),
        ("name(//q:*/namespace::p/..)", "p:c"),
        ("count(//b | //a/b | //comment())", "4"),
    ]);
}

#[test]
fn a_comparison_holds_if_any_node_satisfies_it() {
    check(&[
        ("//b = 3", "true"),
        ("//b != //b", "true"),
        ("//b < //@n", "false"),
        ("//z != 1", "false"),
        ("//z = false()", "true"),
        ("'2' < '10'", "true"),
    ]);
}

#[test]
fn string_functions_count_characters() {
    check(&[
        ("substring('åäö€', 1.5, 2)", "äö"),
        ("substring('abc', -1 div 0, 1 div 0)", ""),
        ("translate('ab-å', 'aå-a', 'AÅ')", "AbÅ"),
        ("normalize-space(' a \n b ')", "a b"),
        ("count(//b[lang('EN')])", "3"),
    ]);
}

#[test]
fn an_operator_word_is_a_name_where_an_operand_is_due() {
    check(&[("r/div div r/div", "1"), ("count(*/*) * 2", "8")]);
}
