use serde_json::json;
use waybill_core::{Name, PropertyType, Value, code};

use crate::harness::*;

const XSI: &str = "xmlns:i='http://www.w3.org/2001/XMLSchema-instance'";

fn promoting(xpath: &str) -> Result<Pipeline, waybill_config::Problem> {
    let mut project = Project::empty();
    project.config.prefixes.insert("x".into(), "urn:x".into());
    project.try_step(json!({"xml": {"allow_unrecognized": true, "promote": {"A.B": xpath}}}))
}

// XML-7, CTX-4, CTX-5, CTX-15
#[test]
fn annotations_promote_fields_as_the_property_schema_types_them() {
    let text = order("<Id>A&#49;</Id><Total> 12.50 </Total>").replacen(
        '>',
        " due='2027-01-02T10:00:00+02:00'>",
        1,
    );
    let document = Project::shop().xml().run(text).only();
    let value = |name| document.context.promoted(&Name::new(name)).cloned();
    assert_eq!(value("BTS.MessageType"), Some("urn:order#Order".into()));
    assert_eq!(value("Shop.Id"), Some("A1".into()));
    assert_eq!(value("Shop.Total"), PropertyType::Decimal.parse("12.5"));
    assert_eq!(value("Shop.Due").unwrap().to_string(), "2027-01-02T08:00:00Z");
}

// XML-8
#[test]
fn a_default_fills_a_missing_or_self_closed_field_but_not_an_open_close_pair() {
    let step = Project::shop().xml();
    for (field, currency) in [
        ("", Some("EUR")),
        ("<Currency/>", Some("EUR")),
        ("<Currency></Currency>", None),
        ("<Currency>SEK</Currency>", Some("SEK")),
    ] {
        let document = step.run(order(&format!("<Id>A1</Id>{field}"))).only();
        assert_eq!(promoted(&document, "Shop.Currency").as_deref(), currency, "{field}");
        assert_eq!(promoted(&document, "Shop.Total"), None);
    }
    let nil = step.run(order(&format!("<Id>A1</Id><Total {XSI} i:nil='true'/>"))).only();
    assert_eq!(nil.context.get(&Name::new(TOTAL_XPATH)), None);
}

// XML-9, CTX-2
#[test]
fn a_distinguished_field_is_written_under_its_xpath_at_any_length() {
    let more = r#"<b:property distinguished="true" xpath="/Order/Note"/>"#;
    let step = Project::shop().with("Order.xsd", order_schema(more)).xml();
    let note = "n".repeat(300);
    let document =
        step.run(order(&format!("<Id>A1</Id><Total>7.0</Total><Note>{note}</Note>"))).only();
    let total = document.context.property(&Name::new(TOTAL_XPATH)).unwrap();
    assert_eq!((&total.value, total.promoted), (&Value::from("7.0"), false));
    assert_eq!(document.context.text(&Name::new("/Order/Note")), Some(note.as_str()));
}

#[test]
fn the_distinguished_twin_of_a_sensitive_property_is_sensitive() {
    let more = r#"<b:property name="p:Card" distinguished="true" xpath="/Order/Note[1]"/>"#;
    let schemas = Project::shop().with("Order.xsd", order_schema(more)).load();
    let sensitive = schemas.properties().filter(|(.., sensitive)| *sensitive);
    let names: Vec<_> = sensitive.map(|(name, ..)| name.to_string()).collect();
    assert_eq!(names, ["/Order/Note[1]", "Shop.Card"]);
}

// CTX-3
#[test]
fn a_repeating_field_or_two_fields_cannot_feed_one_property() {
    for (property, fault) in [
        (r#"<b:property name="p:Card" xpath="/Order/Note"/>"#, "can repeat"),
        (r#"<b:property name="p:Id" xpath="/Order/Total"/>"#, "two fields"),
    ] {
        let problem = Project::shop().with("Order.xsd", order_schema(property)).problem();
        assert!(problem.message.contains(fault), "{problem}");
    }
    let step = promoting("//b").unwrap();
    for (text, fault) in
        [("<a><b>1</b><b>2</b></a>", "more than once"), ("<b><c/></b>", "holds elements")]
    {
        let failure = step.run(text).rejection();
        assert!(failure.description.contains(fault), "{failure}");
    }
}

// AMB-9
#[test]
fn an_overlong_value_fails_by_name_and_place() {
    let failure =
        promoting("/a/b").unwrap().run(format!("<a>\n<b>{}</b></a>", "x".repeat(257))).rejection();
    assert_eq!(failure.code, code::CONVERSION);
    assert!(
        failure.description.starts_with("line 2, column 1, /a/b: cannot promote A.B"),
        "{failure}"
    );
    assert!(!failure.description.contains("xx"));
}

#[test]
fn paths_find_what_their_author_expects() {
    let text = "<a xmlns='urn:d' xmlns:y='urn:x' id='t\r\nop'><b>1</b><y:b y:k='key'>2</y:b>\
                <c>x<d><d>deep</d></d>y</c><e>a\r\n<![CDATA[<]]>&amp;<!-- c -->z</e><f/></a>";
    for (xpath, value) in [
        ("/a/b[1]", Some("1")),
        ("/a/b[position()=2]", Some("2")),
        ("/a/x:b", Some("2")),
        ("/a/x:*/@x:k", Some("key")),
        ("/*/*[local-name()='b' and namespace-uri()=\"urn:d\"]", Some("1")),
        ("/*/*[local-name()='b'][namespace-uri()='']", None),
        ("/a/*[local-name()='e'][1]", Some("a\n<&z")),
        ("/a/*[1][local-name()='e']", None),
        ("/a/*[local-name()='e' and position()=4]", Some("a\n<&z")),
        ("/a/@*[local-name()='id']", Some("t op")),
        ("//@k", Some("key")),
        ("//d//d", Some("deep")),
        ("/a/c/text()", Some("xy")),
        ("/a/f", Some("")),
        ("/a/f/text()", None),
        ("/b", None),
    ] {
        let document = promoting(xpath).unwrap().run(text).only();
        assert_eq!(promoted(&document, "A.B").as_deref(), value, "{xpath}");
    }
}

#[test]
fn a_path_outside_the_subset_is_refused_at_load() {
    for xpath in [
        "",
        "/",
        "a/b",
        "/a/",
        "/a/..",
        "/a|/b",
        "count(/a)",
        "/a[@b='1']",
        "/a[last()]",
        "/a[0]",
        "/a/child::b",
        "/a/@b/c",
        "/a//@b",
        "/@b",
        "/q:a",
        "/a/node()",
        "/a[local-name()position()=1]",
    ] {
        let problem = promoting(xpath).err().unwrap_or_else(|| panic!("{xpath}"));
        assert_eq!(problem.path, ["xml", "promote", "A.B"]);
    }
}

#[test]
fn no_message_can_set_a_reserved_property() {
    for kind in ["xml", "json"] {
        let settings = json!({kind: {"promote": {"ErrorReport.ErrorType": "/a"}}});
        assert!(Project::empty().try_step(settings).is_err());
    }
    let more = r#"<b:property name="s:MessageType" xpath="/Order/Id"
        xmlns:s="http://schemas.microsoft.com/BizTalk/2003/system-properties"/>"#;
    let project = Project::shop().with("Order.xsd", order_schema(more));
    assert!(project.load().warnings()[0].message.contains("BTS.MessageType"));
    let document = project.xml().run(order("<Id>A1</Id>")).only();
    assert_eq!(promoted(&document, "BTS.MessageType").unwrap(), "urn:order#Order");
}

#[test]
fn the_steps_settings_win_over_the_schemas_and_reach_into_the_envelope() {
    let promote = json!({"Shop.Id": "/Order/Note", "Own.Tag": "/Batch/Tag"});
    let step = Project::shop().step(json!({"xml": {"type": "Sale", "promote": promote}}));
    let inner = order("<Id>A1</Id><Note>n</Note>");
    let document = step.run(format!("<Batch><Items>{inner}</Items><Tag>t</Tag></Batch>")).only();
    let values =
        ["Shop.Id", "Own.Tag", "BTS.MessageType"].map(|name| promoted(&document, name).unwrap());
    assert_eq!(values, ["n", "t", "Sale"]);
}
