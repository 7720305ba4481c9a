//! Validation errors in words that quote no value. The library's own messages do.

use xsd_schema::validation::{InstancePath, PathStep, ValidationError};
use xsd_schema::{SchemaSet, TypeKey};

use super::flaw;

pub(super) const CONTENT_MODEL: &str = "cvc-complex-type.2.4";

/// By the start of the constraint's name in the XML Schema specification. The first that fits is taken.
const RULES: &[(&str, &str)] = &[
    ("cvc-pattern", "the value does not match the schema's pattern"),
    ("cvc-enumeration", "the value is not one of those that the schema lists"),
    ("cvc-length", "the value does not have the required length"),
    ("cvc-minLength", "the value is too short"),
    ("cvc-maxLength", "the value is too long"),
    ("cvc-min", "the value is too low"),
    ("cvc-max", "the value is too high"),
    ("cvc-totalDigits", "the value has too many digits"),
    ("cvc-fractionDigits", "the value has too many decimal places"),
    ("cvc-complex-type.2.1", "the element must be empty"),
    ("cvc-complex-type.2.3", "the element holds only elements, not text"),
    (CONTENT_MODEL, "an element is missing or out of place"),
    ("cvc-complex-type.3", "the attribute is not allowed here"),
    ("cvc-assess-attr", "the schema does not declare the attribute"),
    ("cvc-attribute.4", "the value differs from the schema's fixed value"),
    ("cvc-elt.5", "the value differs from the schema's fixed value"),
    ("cvc-elt.1", "the schema does not declare the element"),
    ("cvc-elt.2", "the element is abstract"),
    ("cvc-elt.3.1", "the element is not nillable"),
    ("cvc-elt.3.2", "a nil element must be empty, and have no fixed value"),
    ("cvc-elt.4", "`xsi:type` names no type that is allowed here"),
    ("cvc-type.2", "the element's type is abstract, so it needs `xsi:type`"),
    ("cvc-identity-constraint.4.3", "a key reference matches no key"),
    ("cvc-identity-constraint", "a key or unique value is missing or repeated"),
    ("cvc-id.1", "an IDREF matches no ID"),
    ("cvc-id.2", "an ID is repeated"),
];

pub(super) fn describe(
    error: &ValidationError,
    value_type: Option<TypeKey>,
    set: &SchemaSet,
) -> String {
    let constraint = error.constraint;
    let rule = if constraint == "cvc-complex-type.4" {
        // This message holds only the attribute's name, which comes from the schema.
        error.message.replacen("Required", "the required", 1).replace('\'', "`")
    } else if constraint.starts_with("cvc-datatype") || constraint == "cvc-simple-type" {
        match value_type.and_then(|key| type_name(key, set)) {
            Some(name) => format!("the value is not a valid `{name}`"),
            None => "the value is not valid for its type".into(),
        }
    } else {
        let known = RULES.iter().find(|(start, _)| constraint.starts_with(start));
        known.map_or("the schema does not allow this", |(_, rule)| rule).into()
    };
    format!("{rule} ({constraint})")
}

/// The name of the type, or of the nearest named one that it is derived from.
fn type_name(key: TypeKey, set: &SchemaSet) -> Option<&str> {
    let (name, base) = match key {
        TypeKey::Simple(key) => {
            set.arenas.simple_types.get(key).map(|each| (each.name, each.resolved_base_type))?
        }
        TypeKey::Complex(key) => (None, set.arenas.complex_types.get(key)?.resolved_base_type),
    };
    match name {
        Some(name) => Some(set.name_table.resolve_ref(name)),
        None => type_name(base.filter(|base| *base != key)?, set),
    }
}

pub(super) fn path(path: &InstancePath) -> String {
    flaw::path(path.steps().map(|step| {
        let name = step.name().local_name();
        match step {
            PathStep::Attribute { .. } => format!("@{name}"),
            PathStep::Element { position: position @ 2.., .. } => format!("{name}[{position}]"),
            _ => name.into(),
        }
    }))
}
