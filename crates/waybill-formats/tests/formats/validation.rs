use serde_json::json;
use waybill_core::{Stage, code};

use crate::harness::*;

// BET-13, BET-14
#[test]
fn an_invalid_document_is_told_by_place_and_rule_with_the_value_only_in_the_detail() {
    let step = Project::shop().xml();
    for (text, description) in [
        (
            order("\n <Id>secret</Id>"),
            "line 2, column 2, /Order/Id: the value does not match the schema's pattern",
        ),
        (
            order("<Id>A1</Id><Total>secret</Total>"),
            "/Order/Total: the value is not a valid `decimal`",
        ),
        (
            order("").replacen('>', " due='secret'>", 1),
            "/Order/@due: the value is not a valid `dateTime`",
        ),
    ] {
        let failure = step.run(text).rejection();
        assert_eq!(failure.code, code::INVALID_DOCUMENT);
        assert!(failure.description.contains(description), "{failure}");
        assert!(
            !failure.description.contains("secret") && failure.detail.unwrap().contains("secret")
        );
    }
}

#[test]
fn a_missing_or_misplaced_element_is_told_with_what_was_expected() {
    let step = Project::shop().xml();
    for (text, ending) in [
        (order(""), "expected `Id`"),
        (order("<Id>A1</Id><Currency/><Total>1</Total>"), "expected `Note`"),
        (order("<o:Id>A1</o:Id>"), "expected `Id` in no namespace"),
    ] {
        let failure = step.run(text).rejection();
        assert!(failure.description.ends_with(ending), "{failure}");
    }
}

#[test]
fn types_keys_and_required_attributes_are_enforced() {
    let content = r#"<xs:element name="Pets"><xs:complexType><xs:sequence>
          <xs:element name="Pet" type="Animal" maxOccurs="unbounded"/></xs:sequence></xs:complexType>
          <xs:unique name="tags"><xs:selector xpath="Pet"/><xs:field xpath="@tag"/></xs:unique></xs:element>
        <xs:complexType name="Animal" abstract="true"><xs:attribute name="tag" type="xs:ID" use="required"/>
          <xs:attribute name="mate" type="xs:IDREF"/></xs:complexType>
        <xs:complexType name="Cat"><xs:complexContent><xs:extension base="Animal"/></xs:complexContent></xs:complexType>"#;
    let step = Project::empty().with("pets.xsd", schema("urn:pets", content)).xml();
    let pets = |attributes: &str| {
        format!(
            "<p:Pets xmlns:p='urn:pets' xmlns:i='http://www.w3.org/2001/XMLSchema-instance' xml:lang='en'>\
             <Pet i:type='p:Cat' tag='secret'/><Pet xmlns:q='urn:pets' {attributes}/></p:Pets>"
        )
    };
    step.run(pets("i:type='q:Cat' tag='b' mate='secret'")).only();
    for (attributes, rule) in [
        ("tag='b'", "/Pets/Pet[2]: the element's type is abstract"),
        ("i:type='q:secret' tag='b'", "`xsi:type` names no type"),
        ("i:type='q:Cat'", "the required attribute `tag` is missing"),
        ("i:type='q:Cat' tag='secret'", "repeated"),
        ("i:type='q:Cat' tag='b' mate='secret2'", "an IDREF matches no ID"),
        ("i:type='q:Cat' tag='b' age='secret'", "/Pets/Pet[2]/@age: the attribute is not allowed"),
    ] {
        let description = step.run(pets(attributes)).rejection().description;
        assert!(description.contains(rule) && !description.contains("secret"), "{description}");
    }
}

#[test]
fn patterns_mean_what_xml_schema_says_and_take_anchors_as_dotnet_does() {
    for (pattern, good, bad) in [
        ("EU|US", "US", "EUR"),
        (r"^\d{3}$", "123", "1234"),
        ("(^a$|^b$)|^$", "", "ab"),
        (r"$\d+^2", "$1^2", "1"),
        (r"($|€)\d", "$1", "1"),
        ("[a-z-[aeiou]]+", "bcd", "bad"),
        ("[^a-c-[x-z-[y]]]+", "dy", "x"),
        (r"[\i-[:]][\c-[:]]*", "är-1", "a:b"),
        (r"\p{IsBasicLatin}+\P{IsGreek}", "abä", "abδ"),
        (r"[\p{IsLatin-1Supplement}\d\p{Lu}-]+", "ä1A-", "a"),
        (r"[+--][\w-.][a&amp;&amp;~~]\/\&gt;'", ",-&amp;/>'", ",-b/>'"),
    ] {
        let content = format!(
            r#"<xs:element name="a"><xs:simpleType><xs:restriction base="xs:string">
            <xs:pattern value="{pattern}"/></xs:restriction></xs:simpleType></xs:element>"#
        );
        let step = Project::empty().with("a.xsd", schema("", &content)).xml();
        let passes = |value| step.run(format!("<a>{value}</a>")).emitted.len() == 1;
        assert_eq!((passes(good), passes(bad)), (true, false), "{pattern}");
    }
}

#[test]
fn with_validation_off_an_invalid_document_is_still_promoted() {
    let step = Project::shop().step(json!({"xml": {"validate": false}}));
    assert_eq!(promoted(&step.run(order("<Id>bad</Id>")).only(), "Shop.Id").unwrap(), "bad");
}

// XML-12
#[test]
fn the_validate_step_finds_the_schema_by_type_and_changes_nothing() {
    let project = Project::shop();
    let step = project.step(json!({"validate": {}}));
    let saved = utf16(&order("<Id>A1</Id>"));
    let document = step.run(&saved).only();
    assert_eq!((document.body, document.context.iter().count()), (saved.into(), 0));

    let failure = step.run(order("<Id>bad</Id>")).rejection();
    assert_eq!((failure.code.as_str(), failure.stage), (code::VALIDATOR, Stage::Validate));
    assert_eq!(step.run("<Stray/>").rejection().code, code::UNKNOWN_MESSAGE_TYPE);
    assert_eq!(step.run("<a>").rejection().stage, Stage::Validate);

    let listed = project.step(json!({"validate": {"schemas": ["Batch"]}}));
    assert_eq!(listed.run(order("<Id>A1</Id>")).rejection().code, code::TYPE_NOT_LISTED);
}

#[test]
fn one_step_serves_several_threads() {
    let step = Project::shop().xml();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                step.run(order("<Id>bad</Id>")).rejection();
                step.run(order("<Id>A1</Id>")).only();
            });
        }
    });
}
