//! What `.btm` maps give.

use crate::project::{ORDER, Project, btm, script};

fn invoice(functoids: &[(u32, &[&str], &str)], links: &[(&str, &str)]) -> String {
    Project::new().with_map(&btm(functoids, links)).invoice(ORDER)
}

fn refusal(map: &str) -> String {
    Project::new().with_map(map).load("maps/map.btm").err().unwrap().message
}

#[test]
fn links_repeat_a_record_skip_an_absent_field_and_keep_defaults() {
    let project = Project::new()
        .with_map(&btm(&[], &[("Id", "Number"), ("Note", "Note"), ("Line/Sku", "Row/Item")]));
    assert_eq!(
        project.invoice(ORDER),
        "<Number>7</Number><Row><Item>a</Item></Row><Row><Item>b</Item></Row>"
    );
    assert!(project.run("maps/map.btm", ORDER).contains(r#"currency="EUR""#));
    let nil = r#"<Note xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/><Id>"#;
    assert!(project.invoice(&ORDER.replace("<Id>", nil)).contains(r#"<Note xsi:nil="true""#));
}

#[test]
fn a_looping_functoid_takes_its_inputs_in_turn_or_in_the_documents_order() {
    let map = btm(
        &[(424, &["Line", "Fee"], "")],
        &[("#1", "Row"), ("Line/Price", "Row/Amount"), ("Fee", "Row/Amount")],
    );
    let rows = |amounts: [&str; 3]| {
        amounts.map(|amount| format!("<Row><Amount>{amount}</Amount></Row>")).concat()
    };
    assert_eq!(Project::new().with_map(&map).invoice(ORDER), rows(["0.1", "0.2", "5"]));
    let keeping_order = map.replace("\"No\"", "\"Yes\"");
    assert_eq!(Project::new().with_map(&keeping_order).invoice(ORDER), rows(["0.1", "5", "0.2"]));
}

#[test]
fn a_condition_drops_a_record_and_iteration_counts_the_source() {
    let functoids: &[(u32, &[&str], &str)] =
        &[(315, &["Line/Sku", "=b"], ""), (474, &["Line"], "")];
    assert_eq!(
        invoice(functoids, &[("#1", "Row"), ("#2", "Row/Item")]),
        "<Row><Item>2</Item></Row>"
    );
}

#[test]
fn functoids_gather_pick_and_count_what_repeats() {
    let number = |functoids: &[(u32, &[&str], &str)]| invoice(functoids, &[("#1", "Number")]);
    assert_eq!(number(&[(324, &["Line/Price"], "")]), "<Number>0.3</Number>");
    assert_eq!(number(&[(328, &["Line/Sku"], "")]), "<Number>ab</Number>");
    assert_eq!(number(&[(322, &["Line"], "")]), "<Number>2</Number>");
    assert_eq!(number(&[(323, &["Line/Sku", "=2"], "")]), "<Number>b</Number>");
    assert_eq!(
        number(&[(374, &["#2", "Line/Price"], ""), (315, &["Line/Sku", "=b"], "")]),
        "<Number>0.2</Number>"
    );
    assert_eq!(number(&[(107, &["=it's &quot;", "Id"], "")]), "<Number>it's \"7</Number>");
}

#[test]
fn a_table_writes_a_record_for_each_row() {
    let table = r#"<TableLoopingData><Row><Column Value="g2"/></Row><Row><Column Value="g3"/></Row></TableLoopingData>"#;
    let functoids: &[(u32, &[&str], &str)] =
        &[(703, &["Id", "=1", "=x", "Id"], table), (704, &["#1", "=1"], ""), (110, &["#2"], "")];
    assert_eq!(
        invoice(functoids, &[("#1", "Row"), ("#3", "Row/Item")]),
        "<Row><Item>X</Item></Row><Row><Item>7</Item></Row>"
    );
}

#[test]
fn a_mass_copy_takes_a_records_elements() {
    let copied = invoice(&[(802, &["Line"], "")], &[("#1", "Row")]);
    assert_eq!(copied.matches("<Row><Sku").count(), 2, "{copied}");
}

#[test]
fn inline_xslt_uses_the_prefixes_that_biztalk_would_choose() {
    let inline = script("Xslt", r#"<Number><xsl:value-of select="/s3:Order/Id"/></Number>"#);
    let template = r#"<xsl:template name="t"><xsl:param name="p"/><Note><xsl:value-of select="$p * 2"/></Note></xsl:template>"#;
    let functoids: &[(u32, &[&str], &str)] =
        &[(260, &[], &inline), (260, &["Id"], &script("XsltCallTemplate", template))];
    assert_eq!(
        invoice(functoids, &[("#1", "Number"), ("#2", "Note")]),
        "<Number>7</Number><Note>14</Note>"
    );
}

#[test]
fn what_cannot_be_run_is_refused_at_load() {
    let with = |fid, inputs| refusal(&btm(&[(fid, inputs, "")], &[("#1", "Number")]));
    assert!(with(524, &["Id"]).contains("functoid 1 on the page \"Main\" is a database functoid"));
    assert!(with(107, &["#1"]).contains("in a circle"));
    assert!(with(102, &["Id"]).contains("wrong number of inputs"));
    assert!(
        refusal(&btm(&[], &[("Gone", "Number")])).contains("/Order/Gone, which its schema lacks")
    );
    assert!(
        refusal(&btm(&[], &[]).replace("Schemas.Invoice", "Bill"))
            .contains("cannot find Shop.Bill")
    );
}

#[test]
fn a_document_of_another_type_fails() {
    let map = Project::new().with_map(&btm(&[], &[("Id", "Number")])).load("maps/map.btm").unwrap();
    assert_eq!(map.sources(), ["urn:order#Order"]);
    assert!(map.apply("<Order/>").err().unwrap().description.contains("takes urn:order#Order"));
}
