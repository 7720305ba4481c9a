//! XSLT maps on ports and from the command line.

use crate::support::*;

const MAP: &str = r#"<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output encoding="utf-16" omit-xml-declaration="yes"/>
  <xsl:template match="/Order">
    <xsl:if test="@bad"><xsl:message terminate="yes"><xsl:value-of select="@bad"/></xsl:message></xsl:if>
    <Bill xmlns="urn:bill"><xsl:value-of select="@id"/></Bill>
  </xsl:template>
</xsl:stylesheet>"#;

const BILL: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:bill"
    xmlns:b="http://schemas.microsoft.com/BizTalk/2003">
  <xs:element name="Bill" type="xs:string"><xs:annotation><xs:appinfo><b:properties>
    <b:property distinguished="true" xpath="/*[local-name()='Bill']"/>
  </b:properties></xs:appinfo></xs:annotation></xs:element>
</xs:schema>"#;

const CONFIG: &str = r#"
schemas: [bill.xsd]
receive_ports:
  orders:
    maps: [bill.xsl]
    locations: { web: { from: { http: { path: /in } }, pipeline: [{ xml: { allow_unrecognized: true } }] } }
send_ports:
  bills: { filter: 'BTS.MessageType == "urn:bill#Bill"', to: { pull: {} } }
"#;

fn tried(xml: &str) -> Value {
    let project = Project::empty()
        .with("waybill.yaml", CONFIG)
        .with("bill.xsl", MAP)
        .with("bill.xsd", BILL)
        .with("in.xml", xml);
    let output = project
        .command(&["try", "in.xml", "--port", "orders", "--json"])
        .output()
        .expect("it runs");
    serde_json::from_slice::<Value>(&output.stdout).expect("it prints JSON")["documents"][0].take()
}

#[test]
fn a_mapped_message_is_utf8_and_is_routed_by_its_new_type_and_schema() {
    let document = tried(r#"<Order id="é7"/>"#);
    assert_eq!(document["body"], r#"<Bill xmlns="urn:bill">é7</Bill>"#);
    assert_eq!(document["subscribers"], json!(["bills"]));
    assert_contains(&document["context"].to_string(), "é7");
    assert_eq!(tried("<Other/>")["body"], "<Other/>");
}

#[test]
fn a_map_that_fails_names_its_line_and_no_value() {
    let failure = &tried(r#"<Order bad="secret"/>"#)["failure"];
    assert_eq!(failure["stage"], "map");
    assert_contains(text(&failure["description"]), "bill.xsl:4");
    assert!(!text(&failure["description"]).contains("secret"));
}

#[test]
fn the_map_command_needs_no_configuration_and_starts_the_file_of_functions() {
    let calling = MAP.replace(r#"select="@id""#, r#"xmlns:my="urn:my" select="my:twice(@id)""#);
    let project = Project::empty().with("bill.xsl", calling).with("in.xml", r#"<Order id="7"/>"#);
    assert_contains(&project.fails(&["map", "bill.xsl", "in.xml"]), "--write-functions");
    project.ok(&["map", "bill.xsl", "--write-functions"]);
    assert_contains(&project.read("bill.functions.js"), "export function twice(");
    project.write("bill.functions.js", "export const twice = (id) => id * 2;");
    project.fails(&["map", "bill.xsl", "--write-functions"]);
    assert_contains(&project.ok(&["map", "bill.xsl", "in.xml"]), ">14</Bill>");
}
