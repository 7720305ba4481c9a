//! Tells BizTalk's own functoid code, which it copies into each stylesheet, from a user's function of the same name.

use waybill_xslt::Call;
use xxhash_rust::xxh3::xxh3_64;

use super::definition::Definition;
use crate::btm::{CSHARP, FUNCTOIDS};
use crate::functoids::Functoid;

/// The [`fingerprint`] of each function whose text is known.
const FINGERPRINTS: &[(&str, u64)] = &[
    ("AddToCumulativeConcat", 0x9caea53109c4682c),
    ("AddToCumulativeSum", 0xb61ea76b19ec57d3),
    ("DateAddDays", 0x6a8994b0d26ef17d),
    ("DateCurrentDate", 0x6e76c45b8b4aecd6),
    ("DateCurrentDateTime", 0x8250cee846f858b1),
    ("GetCumulativeConcat", 0x40c7ae390b354c1c),
    ("GetCumulativeSum", 0xa87621ff7ecb1c1c),
    ("InitCumulativeConcat", 0x8ee4b186028a9363),
    ("InitCumulativeSum", 0x71ac21042e529ae2),
    ("LogicalAnd", 0xa314633200f9f7f9),
    ("LogicalEq", 0x94e695c49a0f461a),
    ("LogicalExistence", 0xee91dfcb81edcf5a),
    ("LogicalGt", 0x2b304fcb55efca3b),
    ("LogicalGte", 0x257e94a04ee9405f),
    ("LogicalIsDate", 0x77878464bfb5febd),
    ("LogicalIsNumeric", 0x5a451c9513939b46),
    ("LogicalIsString", 0x58ad8c0f5179b0aa),
    ("LogicalLt", 0x098d77e5c6bc1e08),
    ("LogicalLte", 0x21158476392de942),
    ("LogicalNe", 0xbc6af90436337628),
    ("LogicalNot", 0x578f92484108df62),
    ("LogicalOr", 0xce08c1d7e5de1b6e),
    ("MathAdd", 0x84e47bbf9d465cf8),
    ("MathMultiply", 0x093d5c7e9d03e1f2),
    ("StringConcat", 0xbfefc1d377746e93),
    ("StringLeft", 0xc45b4ae419d08352),
    ("StringLowerCase", 0x000d83613faa4113),
    ("StringTrimLeft", 0xfbdbc8876a5eed19),
    ("StringTrimRight", 0xdf891a2f6b6d2f95),
    ("StringUpperCase", 0x99b8978b7eb484b6),
];

/// The built-in functoid that a call means, if it means one.
pub(super) fn functoid(call: &Call, definitions: &[Definition]) -> Option<&'static Functoid> {
    let functoid = Functoid::named(&call.name)?;
    let mut own = definitions.iter().filter(|each| {
        (each.name, each.namespace) == (&call.name, &call.namespace)
            && call.arity.is_none_or(|arity| arity == each.parameters.len())
    });
    let is_stock = call.namespace == FUNCTOIDS || call.namespace == CSHARP && own.all(is_stock);
    (is_stock && call.arity.is_none_or(|arity| functoid.arity.contains(&arity))).then_some(functoid)
}

fn is_stock(definition: &Definition) -> bool {
    match FINGERPRINTS.iter().find(|(name, _)| *name == definition.name) {
        Some((_, known)) => fingerprint(definition) == *known,
        None => has_stock_form(definition.source),
    }
}

/// A hash that ignores whitespace, and how many inputs a functoid such as concatenation was given.
fn fingerprint(definition: &Definition) -> u64 {
    let mut text: String = definition.source.split_whitespace().collect();
    for n in (1..definition.parameters.len()).rev() {
        for repeated in [
            ",stringparam#",
            "+param#",
            "&&ValToBool(param#)",
            "||ValToBool(param#)",
            "listValues.Add(param#);",
        ] {
            text = text.replace(&repeated.replace('#', &n.to_string()), "");
        }
    }
    xxh3_64(text.as_bytes())
}

/// BizTalk indents with tabs, leans on its own helpers, and writes no comment and no text of its own.
fn has_stock_form(source: &str) -> bool {
    let mut lines = source.lines().skip(1).map(str::trim_end);
    let marks = ["IsNumeric(", "== null", "myCumulative", "InvariantCulture", "MathRound("];
    source.starts_with("public ")
        && lines.next() == Some("{")
        && lines.all(|line| line.is_empty() || line == "}" || line.starts_with('\t'))
        && marks.iter().any(|mark| source.contains(mark))
        && !source.contains("//")
        && !source.contains("/*")
        && source.split('"').skip(1).step_by(2).all(|text| ["", "0", "T"].contains(&text))
}
