use waybill_xslt::{ErrorKind, Options};

use crate::{apply, at_root, load, run};

const LIST: &str = "<r><i k='b' n='10'/><i k='A' n='9'/><i k='b' n='2'/><i k='a' n='1'/></r>";

#[test]
fn the_most_specific_rule_wins_and_then_the_last() {
    let rules = "<xsl:template match='i[2]'>2</xsl:template><xsl:template match='i'>x</xsl:template><xsl:template match='i'>i</xsl:template>
        <xsl:template match=\"r//i[@k='a']\">a</xsl:template><xsl:template match='i' mode='m' priority='9'>m</xsl:template>";
    assert_eq!(run(rules, LIST).unwrap(), "i2ia");
}

#[test]
fn records_are_grouped_by_key_and_sorted_as_words() {
    let body = "<xsl:for-each select=\"//i[generate-id() = generate-id(key('k', @k))]\"><xsl:sort select='@k'/>
        <xsl:value-of select=\"concat(@k, sum(key('k', @k)/@n))\"/></xsl:for-each>";
    assert_eq!(
        run(&format!("<xsl:key name='k' match='i' use='@k'/>{}", at_root(body)), LIST).unwrap(),
        "a1A9b12"
    );
}

#[test]
fn numbering_follows_the_source_whatever_the_order_of_output() {
    let body = "<xsl:for-each select='//i'><xsl:sort select='@n' data-type='number'/>
        <xsl:number level='multiple' count='*' format='A.i '/></xsl:for-each>";
    assert_eq!(run(&at_root(body), LIST).unwrap(), "A.iv A.iii A.ii A.i ");
}

#[test]
fn a_fragment_is_navigated_only_through_node_set() {
    let body = |select| {
        at_root(&format!(
            "<xsl:variable name='v'><a>1</a><a>2</a></xsl:variable><xsl:value-of select='{select}'/>"
        ))
    };
    assert_eq!(run(&body("sum(msxsl:node-set($v)/a)"), LIST).unwrap(), "3");
    assert!(run(&body("$v/a"), LIST).unwrap_err().message().contains("msxsl:node-set"));
}

#[test]
fn a_given_parameter_replaces_its_default() {
    let stylesheet = load(&format!(
        "<xsl:param name='a' select='1'/><xsl:param name='b' select='$a + 1'/>{}",
        at_root("<xsl:value-of select='$b'/>")
    ));
    let options = Options { parameters: &[("a", 4.0.into())], ..Options::default() };
    assert_eq!(apply(&stylesheet.unwrap(), LIST, &options).unwrap(), "5");
}

#[test]
fn stripped_whitespace_stays_where_the_source_preserves_it() {
    let map = format!(
        "<xsl:strip-space elements='*'/><xsl:preserve-space elements='p'/>{}",
        at_root("<xsl:copy-of select='.'/>")
    );
    let result = run(&map, "<r> <p> </p> <s xml:space='preserve'> </s> </r>").unwrap();
    assert_eq!(result, r#"<r><p> </p><s xml:space="preserve"> </s></r>"#);
}

#[test]
fn what_is_unsupported_fails_at_load_with_its_line() {
    for body in [
        "<xsl:for-each-group select='i'/>",
        "<xsl:value-of select='i' separator=','/>",
        "<xsl:value-of select='upper-case(.)'/>",
        "<xsl:value-of select='$absent'/>",
        "<xsl:call-template name='absent'/>",
        "<xsl:for-each select='i'><xsl:sort data-type='date'/></xsl:for-each>",
        "<user:send xsl:extension-element-prefixes='user'/>",
        "<a b='{'/>",
    ] {
        let error = load(&at_root(&format!("\r\n{body}"))).err().expect(body);
        assert_eq!(error.kind(), ErrorKind::Load, "{body}");
        assert!(error.to_string().starts_with("map.xsl:3: "), "{error}");
    }
}

#[test]
fn a_failure_gives_the_line_and_no_value_of_the_document() {
    for body in [
        "<xsl:element name='{.}'/>",
        "<a>x<xsl:attribute name='b'/></a>",
        "<xsl:copy-of select='document(r)'/>",
        "<xsl:copy-of select='key(r, 1)'/>",
    ] {
        let error = run(&at_root(&format!("\n{body}")), "<r>top secret</r>").unwrap_err();
        assert_eq!(error.place().unwrap().line, 3);
        assert!(!format!("{error} {error:?}").contains("secret"));
    }
}

#[test]
fn a_terminating_message_keeps_its_text_apart() {
    let error = run(
        &at_root("<xsl:message terminate='yes'>bad <xsl:value-of select='.'/></xsl:message>"),
        "<r>secret</r>",
    )
    .unwrap_err();
    assert_eq!((error.kind(), error.detail()), (ErrorKind::Terminated, Some("bad secret")));
    assert!(!format!("{error} {error:?}").contains("secret"));
}
