use waybill_xslt::{Draft, ErrorKind, Limits, Options};

use crate::{apply, at_root, load, module, run};

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

fn refusal(declarations: &str, limits: Limits) -> String {
    let error =
        apply(&load(declarations).unwrap(), "<r/>", &Options { limits, ..Options::default() })
            .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    error.to_string()
}

#[test]
fn endless_recursion_stops_at_the_depth_limit() {
    on_a_small_stack(|| {
        let map =
            at_root("<xsl:variable name='v'><xsl:apply-templates select='/'/></xsl:variable>");
        assert_eq!(
            refusal(&map, Limits::default()),
            "map.xsl:2: templates nest past the limit of 20000"
        );
    });
}

#[test]
fn a_very_deep_source_is_copied_whole() {
    on_a_small_stack(|| {
        let source = format!("{}x{}", "<a>".repeat(50_000), "</a>".repeat(50_000));
        assert!(run(&at_root("<xsl:copy-of select='.'/>"), &source).unwrap() == source);
    });
}

#[test]
fn a_deeply_nested_stylesheet_runs_or_is_refused() {
    on_a_small_stack(|| {
        let nested = |elements: usize, brackets: usize| {
            let select = format!("{}1{}", "-(1 + ".repeat(brackets), ")".repeat(brackets));
            at_root(&format!(
                "{}<xsl:value-of select='{select}'/>{}",
                "<xsl:if test='1'>".repeat(elements),
                "</xsl:if>".repeat(elements)
            ))
        };
        assert_eq!(run(&nested(490, 120), "<r/>").unwrap(), "1");
        assert!(run(&nested(5000, 1), "<r/>").unwrap_err().message().contains("nest"));
        assert!(run(&nested(1, 5000), "<r/>").unwrap_err().message().contains("nest"));
        assert_eq!(
            run(&at_root(&format!("<xsl:value-of select='0{}'/>", "+1".repeat(20_000))), "<r/>")
                .unwrap(),
            "20000"
        );
    });
}

#[test]
fn a_string_that_keeps_doubling_stops_at_the_output_limit() {
    let map = "<xsl:template match='/' name='t'><xsl:param name='s' select='1'/>
        <xsl:call-template name='t'><xsl:with-param name='s' select='concat($s, $s)'/></xsl:call-template></xsl:template>";
    assert!(
        refusal(map, Limits { output_bytes: 1000, ..Limits::default() }).contains("1000 bytes")
    );
}

#[test]
fn a_run_stops_at_its_steps_or_its_output() {
    let map = at_root("text<xsl:apply-templates select='/'/>");
    assert!(refusal(&map, Limits { steps: 100, ..Limits::default() }).contains("100 steps"));
    assert!(refusal(&map, Limits { output_bytes: 100, ..Limits::default() }).contains("100 bytes"));
}

#[test]
fn common_idioms_take_steps_in_proportion_to_the_source() {
    let map = "<xsl:template match='i[position() > 1]'><xsl:number/><xsl:number level='any'/>
        <xsl:value-of select='preceding-sibling::i[@k][1]'/><xsl:if test='following-sibling::i'/></xsl:template>";
    let options =
        Options { limits: Limits { steps: 200_000, ..Limits::default() }, ..Options::default() };
    let result =
        apply(&load(map).unwrap(), &format!("<r>{}</r>", "<i k=''/>".repeat(3000)), &options)
            .unwrap();
    assert!(result.ends_with("30003000"));
}

#[test]
fn an_entity_that_holds_itself_is_refused() {
    let text = format!("<!DOCTYPE s [<!ENTITY a '&a;&a;'>]>{}", module(&at_root("&a;")));
    assert!(
        Draft::from_text(&text, "map.xsl", None).err().unwrap().message().contains("entities nest")
    );
}
