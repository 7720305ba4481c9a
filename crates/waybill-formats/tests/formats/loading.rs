use serde_json::json;
use waybill_core::{PropertyType, code};

use crate::harness::*;

const CODE_TYPE: &str =
    r#"<xs:simpleType name="Code"><xs:restriction base="xs:int"/></xs:simpleType>"#;

fn importing(location: &str) -> String {
    let content = format!(
        r#"<xs:import namespace="urn:types" {location}/>
        <xs:element name="A" type="t:Code" xmlns:t="urn:types"/>"#
    );
    schema("", &content)
}

fn assert_a_holds_a_number(project: &Project) {
    let step = project.xml();
    step.run("<A>1</A>").only();
    assert_eq!(step.run("<A>x</A>").rejection().code, code::INVALID_DOCUMENT);
}

#[test]
fn an_import_is_found_however_its_location_is_written() {
    for location in [
        r#"schemaLocation="..\C# COMMON\base-types.XSD""#,
        r#"schemaLocation="../C%23%20Common/Base-Types.xsd""#,
        r#"schemaLocation="Company.Schemas.Base_Types""#,
        r#"schemaLocation="C:\build\Base-Types.xsd""#,
        r#"schemaLocation="http://types.invalid/?xsd=1""#,
        "",
    ] {
        let project = Project::empty()
            .with("app/a.xsd", importing(location))
            .with("C# Common/Base-Types.xsd", utf16(&schema("urn:types", CODE_TYPE)));
        assert_a_holds_a_number(&project);
    }
}

#[test]
fn a_listed_file_brings_its_imports_and_property_schemas() {
    let mut project = Project::shop();
    project.config.schemas = vec![project.folder.path().join("Order.xsd")];
    project.config.prefixes.insert("Sale".into(), "urn:shop".into());
    let schemas = project.load();
    let promoted: Vec<_> = schemas.promoted().map(|name| name.to_string()).collect();
    assert_eq!(promoted, ["Sale.Currency", "Sale.Due", "Sale.Id", "Sale.Total"]);
    assert!(
        schemas
            .properties()
            .any(|each| each == ("Sale.Total".into(), PropertyType::Decimal, false))
    );
}

#[test]
fn an_included_file_may_lean_on_its_includer_and_is_not_ambiguous() {
    let project = Project::empty()
        .with("part.xsd", schema("", r#"<xs:element name="A" type="Code"/>"#))
        .with("plain.xsd", schema("", r#"<xs:element name="B"/>"#))
        .with("whole.xsd", schema("", &format!(
            r#"<xs:include schemaLocation=".\Part.xsd"/><xs:include schemaLocation="App.plain"/>{CODE_TYPE}"#
        )));
    assert_eq!(project.load().warnings(), []);
    assert_a_holds_a_number(&project);
    project.xml().run("<B/>").only();
}

#[test]
fn a_redefinition_applies() {
    let wide = r#"<xs:simpleType name="Code"><xs:restriction base="xs:string"/></xs:simpleType>"#;
    let narrow = r#"<xs:redefine schemaLocation=".\BASE.xsd"><xs:simpleType name="Code">
        <xs:restriction base="Code"><xs:pattern value="\d"/></xs:restriction></xs:simpleType>
        </xs:redefine><xs:element name="A" type="Code"/>"#;
    let project =
        Project::empty().with("base.xsd", schema("", wide)).with("a.xsd", schema("", narrow));
    assert_a_holds_a_number(&project);
}

#[test]
fn an_import_of_the_xml_namespace_needs_no_file() {
    let content = r#"<xs:import namespace="http://www.w3.org/XML/1998/namespace" schemaLocation="http://w3.invalid/xml.xsd"/>
        <xs:element name="A"><xs:complexType><xs:attribute ref="xml:lang" use="required"/></xs:complexType></xs:element>"#;
    Project::empty().with("a.xsd", schema("", content)).xml().run("<A xml:lang='en'/>").only();
}

#[test]
fn a_type_in_two_files_is_ambiguous_until_the_step_picks_one() {
    let of_type = |name| schema("", &format!(r#"<xs:element name="A" type="xs:{name}"/>"#));
    let project =
        Project::empty().with("v1/a.xsd", of_type("int")).with("v2/a.xsd", of_type("string"));
    assert!(project.load().warnings()[0].message.contains("v2"));
    assert_eq!(project.xml().run("<A>x</A>").rejection().code, code::AMBIGUOUS_SCHEMA);
    let picking =
        |file| project.step(json!({"xml": {"schemas": [project.folder.path().join(file)]}}));
    picking("v2/a.xsd").run("<A>x</A>").only();
    assert_eq!(picking("v1/a.xsd").run("<A>x</A>").rejection().code, code::INVALID_DOCUMENT);
}

#[test]
fn a_root_reference_leaves_one_message_type() {
    let info = appinfo(r#"<b:schemaInfo root_reference="A"/>"#);
    let content = format!(r#"{info}<xs:element name="A"/><xs:element name="B"/>"#);
    let step = Project::empty().with("a.xsd", schema("", &content)).xml();
    step.run("<A/>").only();
    assert_eq!(step.run("<B/>").rejection().code, code::UNKNOWN_MESSAGE_TYPE);
}

#[test]
fn a_faulty_schema_is_reported_with_its_file_line_and_cure() {
    for (text, fault) in [
        (importing(r#"schemaLocation="gone.xsd""#), "gone.xsd"),
        (schema("", r#"<xs:element name="A" type="Missing"/>"#), "Missing"),
        (schema("", r#"<xs:element name="A" colour="red"/>"#), "colour"),
        (schema("", "<xs:element>"), "ill-formed"),
        ("\n<html/>".into(), "not an XML schema"),
    ] {
        let problem = Project::empty().with("a.xsd", text).problem();
        assert!(
            problem.message.contains("a.xsd, line 2: ") && problem.message.contains(fault),
            "{problem}"
        );
        assert_eq!(
            (problem.path, problem.help.is_some()),
            (vec!["schemas".into(), "0".into()], true)
        );
    }
}

#[test]
fn json_files_are_read_only_by_a_step_that_needs_them() {
    let mut project = Project::shop().with("order.json", "{}");
    assert_eq!(project.load().warnings(), []);
    project.config.schemas.push(project.folder.path().join("order.json"));
    assert_eq!(project.load().warnings(), []);
    project.config.schemas[1].set_file_name("gone");
    assert_eq!(project.problem().path, ["schemas", "1"]);
}

#[test]
fn a_step_cannot_list_a_schema_that_is_not_loaded() {
    let problem = Project::shop().try_step(json!({"xml": {"schemas": ["Batch", "Order"]}}));
    assert_eq!(problem.err().unwrap().path, ["xml", "schemas", "1"]);
}
