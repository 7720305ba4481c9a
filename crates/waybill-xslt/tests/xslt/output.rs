use waybill_xslt::{NoHost, Options};

use crate::{at_root, load, run};

fn written(output: &str, body: &str) -> String {
    run(&format!("<xsl:output {output}/>{}", at_root(body)), "<r>a&lt;b&amp;\"]]&gt;&#13;</r>")
        .unwrap()
}

#[test]
fn text_is_escaped_for_where_it_stands() {
    assert_eq!(
        written("", "<a b='{.}'><xsl:value-of select='.'/></a>"),
        r#"<a b="a&lt;b&amp;&quot;]]&gt;&#xD;">a&lt;b&amp;"]]&gt;&#xD;</a>"#
    );
    assert_eq!(
        written("cdata-section-elements='a'", "<a><xsl:value-of select='.'/></a>"),
        r#"<a><![CDATA[a<b&"]]]]><![CDATA[>]]>&#xD;</a>"#
    );
    assert_eq!(written("method='text'", "<a><xsl:value-of select='.'/></a>"), "a<b&\"]]>\r");
    assert_eq!(written("", "<xsl:text disable-output-escaping='yes'>&lt;i/></xsl:text>"), "<i/>");
}

#[test]
fn indenting_leaves_mixed_content_alone() {
    assert_eq!(
        written("indent='yes'", "<a><b>x<c/></b><d/></a>"),
        "\n<a>\n  <b>x<c /></b>\n  <d />\n</a>"
    );
}

#[test]
fn a_page_is_written_as_html() {
    assert_eq!(
        written("", "<html><br/><p/><input checked='checked'/><script>1&lt;2</script></html>"),
        "<html><br><p></p><input checked><script>1<2</script></html>"
    );
}

#[test]
fn names_get_the_declarations_that_they_need() {
    let body = "<p:a xmlns:p='urn:1' xmlns='urn:2'><xsl:attribute name='p:b' namespace='urn:3'/><xsl:element name='c' namespace=''/></p:a>";
    assert_eq!(
        written("", body),
        r#"<p:a xp_0:b="" xmlns:p="urn:1" xmlns="urn:2" xmlns:xp_0="urn:3"><c xmlns="" /></p:a>"#
    );
}

#[test]
fn aliases_and_attribute_sets_shape_literal_elements() {
    let map = "<xsl:namespace-alias xmlns:to='urn:to' stylesheet-prefix='user' result-prefix='to'/>
        <xsl:attribute-set name='s'><xsl:attribute name='x'>1</xsl:attribute><xsl:attribute name='y'>1</xsl:attribute></xsl:attribute-set>";
    let result =
        run(&format!("{map}{}", at_root("<user:a xsl:use-attribute-sets='s' y='2'/>")), "<r/>");
    assert_eq!(result.unwrap(), r#"<to:a x="1" y="2" xmlns:to="urn:to" />"#);
}

#[test]
fn a_character_that_the_encoding_lacks_becomes_a_reference_or_an_error() {
    let bytes = |output: &str| {
        let stylesheet =
            load(&format!("<xsl:output omit-xml-declaration='yes' {output}/>{}", at_root("é€")))
                .unwrap();
        stylesheet.transform(b"<r/>", &mut NoHost, &Options::default()).map(|output| output.bytes)
    };
    assert_eq!(bytes("encoding='ISO-8859-1'").unwrap(), b"\xE9&#x20AC;");
    assert_eq!(bytes("encoding='windows-1252'").unwrap(), b"\xE9\x80");
    assert_eq!(bytes("encoding='UTF-16'").unwrap(), b"\xFF\xFE\xE9\x00\xAC\x20");
    assert!(bytes("encoding='us-ascii' method='text'").is_err());
}
