use std::sync::Arc;

use serde_json::{Value, json};
use waybill_core::{Context, Document, Name, PropertyType, Stage, code, names};

use crate::harness::*;

const ORDER: &str =
    r#"<o:Order xmlns:o="urn:order" due=""><Id>A1</Id><Total/><Currency></Currency></o:Order>"#;
const BARE: &str = r#"{"declaration": false, "bom": false}"#;

fn project() -> Project {
    let root = appinfo(
        r#"<b:recordInfo body_xpath="/*[local-name()='Batch']/*[local-name()='Orders']"/>
        <b:properties><b:property name="p:Batch" xpath="/Batch/Trailer/@number"/>
        <b:property name="p:Due" xpath="/Batch/Day"/></b:properties>"#,
    );
    let imports = r#"<b:schemaInfo is_envelope="yes"/><b:imports><b:namespace prefix="p" uri="urn:shop" location="shop.xsd"/></b:imports>"#;
    let content = format!(
        r#"{}<xs:element name="Batch">{root}<xs:complexType><xs:sequence>
          <xs:element name="Day" type="xs:date" minOccurs="0"/><xs:element name="Remark" type="xs:string" minOccurs="0"/>
          <xs:element name="Orders"><xs:complexType><xs:sequence><xs:any maxOccurs="unbounded"/></xs:sequence></xs:complexType></xs:element>
          <xs:element name="Trailer"><xs:complexType><xs:attribute name="number" type="xs:string"/></xs:complexType></xs:element>
        </xs:sequence></xs:complexType></xs:element>"#,
        appinfo(imports)
    );
    Project::empty()
        .with("shop.xsd", shop_properties())
        .with("order.xsd", order_schema(""))
        .with("batch.xsd", schema("urn:batch", &content))
}

fn assemble(settings: Value, body: &str, context: Context) -> Outcome {
    let step = waybill_formats::send_step(
        &serde_json::from_value(json!({"xml": settings})).unwrap(),
        &Arc::new(project().load()),
    );
    Pipeline(step.unwrap()).run_document(Document {
        context,
        body: body.to_owned().into(),
        extracted: false,
    })
}

fn values() -> Context {
    let mut context = Context::default();
    context.write(Name::new("shop.Id"), "never used");
    context.write(Name::new("shop.Total"), PropertyType::Decimal.parse("12.50").unwrap());
    context.write(Name::new("shop.Currency"), "<&>");
    context.write(Name::new("shop.Batch"), "\"7\"");
    context.write(
        Name::new("shop.Due"),
        PropertyType::DateTime.parse("2027-01-02T04:30:00+01:00").unwrap(),
    );
    context
}

fn bare() -> Value {
    BARE.parse().unwrap()
}

// XML-13, XML-14
#[test]
fn empty_fields_are_filled_from_the_context_and_full_ones_left() {
    let filled = r#"<o:Order xmlns:o="urn:order" due="2027-01-02T03:30:00.0000000Z"><Id>A1</Id><Total>12.50</Total><Currency>&lt;&amp;&gt;</Currency></o:Order>"#;
    assert_eq!(text(&assemble(bare(), ORDER, values()).only()), filled);
    let without = r#"<o:Order xmlns:o="urn:order"><Id>A1</Id></o:Order>"#;
    assert_eq!(text(&assemble(bare(), without, values()).only()), without);
}

#[test]
fn an_envelope_is_written_in_its_schemas_order_and_takes_apart_again() {
    let settings = json!({"declaration": false, "bom": false, "envelope": "urn:batch#Batch"});
    let order = r#"<o:Order xmlns:o="urn:order"><Id>A1</Id></o:Order>"#;
    let wrapped =
        text(&assemble(settings, &format!("<?xml version=\"1.0\"?>{order}"), values()).only());
    let expected = format!(
        r#"<ns0:Batch xmlns:ns0="urn:batch"><Day>2027-01-02Z</Day><Orders>{order}</Orders><Trailer number="&quot;7&quot;"></Trailer></ns0:Batch>"#
    );
    assert_eq!(wrapped, expected);
    assert_eq!(promoted(&project().xml().run(wrapped).only(), "shop.Batch").unwrap(), "\"7\"");
}

// XML-15
#[test]
fn by_default_it_has_a_mark_and_a_true_declaration_and_new_instructions_come_last() {
    let settings = json!({"processing_instructions": ["<?second b?>"]});
    let assembled = assemble(
        settings,
        &format!("<?xml version='1.0' encoding='utf-16'?><?first a?>{ORDER}"),
        Context::default(),
    );
    assert_eq!(
        text(&assembled.only()),
        format!("\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-8\"?><?first a?><?second b?>{ORDER}")
    );
}

#[test]
fn the_target_charset_beats_the_setting_and_that_the_source_charset() {
    let bytes = |settings: Value, context: &Context| {
        assemble(settings, "<ä/>", context.clone()).only().body.load(u64::MAX).unwrap().to_vec()
    };
    let mut context = Context::default();
    context.write(names::SOURCE_CHARSET, "windows-1252");
    assert_eq!(
        bytes(json!({"allow_unrecognized": true, "declaration": false}), &context),
        b"<\xE4/>"
    );
    let wide = json!({"allow_unrecognized": true, "encoding": "utf-16"});
    assert_eq!(
        bytes(wide.clone(), &context),
        utf16(r#"<?xml version="1.0" encoding="utf-16"?><ä/>"#)
    );
    context.write(names::TARGET_CHARSET, "utf-8");
    assert!(bytes(wide, &context).ends_with("<ä/>".as_bytes()));
}

#[test]
fn a_character_that_the_encoding_lacks_fails_and_is_never_replaced() {
    let settings = json!({"allow_unrecognized": true, "encoding": "windows-1252"});
    assert_eq!(
        assemble(settings, "<a>→</a>", Context::default()).failure.unwrap().code,
        code::BAD_ENCODING
    );
}

// XML-16
#[test]
fn an_unknown_type_fails_unless_it_is_allowed() {
    let failure = assemble(bare(), "<Other/>", Context::default()).failure.unwrap();
    assert_eq!(
        (failure.code.as_str(), failure.stage),
        (code::NO_SCHEMA_TO_ASSEMBLE, Stage::Assemble)
    );
    let mut context = Context::default();
    context.write(names::ALLOW_UNRECOGNIZED_MESSAGE, PropertyType::Boolean.parse("true").unwrap());
    assert_eq!(text(&assemble(bare(), "<Other/>", context).only()), "<Other/>");
}
