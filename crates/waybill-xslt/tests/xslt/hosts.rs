use waybill_xslt::{ErrorKind, Host, Options, Value};

use crate::{at_root, draft, load, run};

#[derive(Default)]
struct Sum(f64);

impl Host for Sum {
    fn call(&mut self, _function: usize, arguments: &[Value]) -> Result<Value, String> {
        self.0 += arguments[0].number();
        if self.0.is_nan() {
            Err(format!("cannot add {}", arguments[0].text()))
        } else {
            Ok(self.0.into())
        }
    }
}

const ADD_ALL: &str = "<xsl:output method='text'/><xsl:template match='i'><xsl:value-of select='user:Add(.)'/>,</xsl:template>";

#[test]
fn threads_share_a_stylesheet_and_keep_their_own_state() {
    let stylesheet = draft(ADD_ALL).unwrap().link(|_| Some(0)).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let output = stylesheet.transform(
                    b"<r><i>1</i><i>2</i></r>",
                    &mut Sum::default(),
                    &Options::default(),
                );
                assert_eq!(output.unwrap().bytes, b"1,3,");
            });
        }
    });
}

#[test]
fn a_failing_function_is_named_and_its_text_kept_apart() {
    let stylesheet = draft(ADD_ALL).unwrap().link(|_| Some(0)).unwrap();
    let error = stylesheet
        .transform(b"<i>secret</i>", &mut Sum::default(), &Options::default())
        .unwrap_err();
    assert_eq!(error.to_string(), "map.xsl:2: user:Add() failed");
    assert_eq!((error.kind(), error.detail()), (ErrorKind::Host, Some("cannot add secret")));
}

#[test]
fn every_missing_function_is_listed_with_its_line() {
    let error =
        load(&at_root("<a b='{user:One()}'/>\n<xsl:if test='user:Two(1, 2)'/>")).err().unwrap();
    let missing: Vec<_> = error
        .missing_functions()
        .iter()
        .map(|call| (&*call.name, call.arity, call.place.line))
        .collect();
    assert_eq!(missing, [("One", Some(0), 2), ("Two", Some(2), 3)]);
}

#[test]
fn a_function_that_the_stylesheet_tests_for_may_be_absent() {
    let body = "<xsl:if test=\"function-available('user:F')\"><xsl:value-of select='user:F()'/></xsl:if>done";
    assert_eq!(run(&at_root(body), "<r/>").unwrap(), "done");
}

#[test]
fn script_blocks_are_handed_to_the_caller() {
    let draft = draft("<msxsl:script language='C#' implements-prefix='user'><![CDATA[bool F() => 1 < 2;]]></msxsl:script>").unwrap();
    let [script] = draft.scripts() else { panic!("one script") };
    assert_eq!(
        [&script.language, &script.prefix, &script.namespace, &script.source],
        ["C#", "user", "urn:user", "bool F() => 1 < 2;"]
    );
}
