//! Built-in functoids, and functions in JavaScript.

use crate::project::{ORDER, Project, btm, script};

fn stylesheet(expression: &str, code: &str) -> Project {
    let xslt = format!(
        r#"<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:ms="urn:schemas-microsoft-com:xslt"
            xmlns:u="http://schemas.microsoft.com/BizTalk/2003/userCSharp"><xsl:output method="text"/>
          <xsl:template match="/"><xsl:value-of select="{expression}"/></xsl:template>
          <ms:script language="C#" implements-prefix="u">{code}</ms:script></xsl:stylesheet>"#
    );
    Project::new().with("map.xsl", &xslt)
}

#[test]
fn functoids_compute_and_print_as_dot_net_does() {
    for (call, result) in [
        ("MathAdd('0.1', ' 0.2 ', '1,000')", "1000.3"),
        ("MathAdd('1', '')", ""),
        ("MathMultiply('1e8', '1e7')", "1E+15"),
        ("MathDivide('1', '100000')", "1E-05"),
        ("MathDivide('1', '0')", ""),
        ("MathRound('2.5')", "2"),
        ("MathInt('-1.5')", "-2"),
        ("LogicalEq('1.0', '1')", "true"),
        ("LogicalGt('a', 'B')", "true"),
        ("LogicalAnd('TRUE', '2')", "true"),
        ("LogicalIsDate('2023-02-29')", "false"),
        ("LogicalIsDate('12/31/2023 10:00')", "true"),
        ("LogicalIsDate('20231231')", "false"),
        ("DateAddDays('2024-02-28T10:00:00', '2')", "2024-03-01"),
        ("StringSubstring('waybill', '4', '99')", "bill"),
        ("StringRight('waybill', '4')", "bill"),
        ("StringFind('waybill', 'bill')", "4"),
        ("StringUpperCase('straße')", "STRAßE"),
        ("ConvertHex('-1')", "FFFFFFFF"),
    ] {
        assert_eq!(stylesheet(&format!("u:{call}"), "").run("map.xsl", "<a/>"), result, "{call}");
    }
}

#[test]
fn a_users_function_with_a_functoids_name_is_not_taken_for_it() {
    for (call, code) in [
        (
            "u:StringConcat('a', 'b')",
            "public string StringConcat(string param0, string param1)\n{\n\treturn param1 + param0;\n}",
        ),
        ("u:MathAbs('1')", "public string MathAbs(string val) { return val; }"),
    ] {
        let error = stylesheet(call, code).load("map.xsl").err().unwrap();
        assert!(error.message.contains(code.lines().next().unwrap()), "{error}");
    }
}

#[test]
fn a_missing_function_is_listed_and_its_signature_fails_until_it_is_filled_in() {
    let code = script("CSharp", "public int Next(string sku, int step) { return n += step; }");
    let project =
        Project::new().with_map(&btm(&[(260, &["Line/Sku", "=2"], &code)], &[("#1", "Row/Item")]));
    let error = project.load("maps/map.btm").err().unwrap();
    assert!(
        error.message.contains("return n += step;")
            && error.help.unwrap().contains("--write-functions")
    );

    let signatures = project.source("maps/map.btm").unwrap().signatures().unwrap();
    let project = project.with("maps/map.functions.js", &signatures);
    let failure = project.load("maps/map.btm").unwrap().apply(ORDER).err().unwrap();
    assert!(failure.detail.unwrap().contains("Next is not written yet"));

    let filled =
        format!("let n = 0;\n{}", signatures.replace("throw new", "return sku + (n += step); //"));
    let map = project.with("maps/map.functions.js", &filled).load("maps/map.btm").unwrap();
    for _ in 0..2 {
        let result = String::from_utf8(map.apply(ORDER).unwrap().bytes).unwrap();
        assert!(
            result.contains("<Row><Item>a2</Item></Row><Row><Item>b4</Item></Row>"),
            "{result}"
        );
    }
}

#[test]
fn what_a_function_throws_stays_out_of_the_description() {
    let project = stylesheet("u:Check(/a)", "")
        .with("map.functions.js", "export function Check(text) { throw new Error(text); }");
    let failure = project.load("map.xsl").unwrap().apply("<a>secret</a>").err().unwrap();
    assert!(
        failure.description.contains("map.functions.js:1")
            && !failure.description.contains("secret")
    );
}
