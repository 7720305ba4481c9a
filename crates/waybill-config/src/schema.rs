//! The JSON Schema that editors use to complete and check `waybill.yaml`.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use crate::Config;

/// The JSON Schema of a configuration file.
pub fn json_schema() -> Value {
    generate(SchemaSettings::draft07().with_transform(RecursiveTransform(allow_other_spellings)))
}

/// The schema of the settings' types alone, without the other ways to write them.
pub(crate) fn plain_schema() -> Value {
    generate(SchemaSettings::draft07())
}

fn generate(settings: SchemaSettings) -> Value {
    let settings = settings.with_transform(RecursiveTransform(unwrap_description));
    let mut schema = settings.into_generator().into_root_schema_for::<Config>().to_value();
    schema["title"] = "Waybill configuration".into();
    // Key order must not depend on which features of serde_json other crates turn on.
    schema.sort_all_objects();
    schema
}

fn unwrap_description(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// The loader takes more than the types say: nothing for an empty map or list, a choice's name alone, the short forms of
/// `command`, of a map and of a switch, a number where text is wanted, and a variable anywhere.
fn allow_other_spellings(schema: &mut Schema) {
    const VARIABLE: &str = r"\$\{";
    let mut types = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        other => other.into_iter().cloned().collect(),
    };
    match types.first().and_then(Value::as_str) {
        Some("object" | "array") if schema.get("required").is_none() => types.push("null".into()),
        Some("object") if schema.pointer("/properties/run").is_some() => {
            types.push("array".into());
            schema.insert("minItems".into(), 1.into());
        }
        Some("object")
            if schema.pointer("/properties/file").is_some()
                && schema.pointer("/properties/from").is_some() =>
        {
            types.push("string".into());
        }
        Some("boolean" | "integer") => {
            types.push("string".into());
            schema.insert("pattern".into(), VARIABLE.into());
        }
        Some("string") if schema.get("enum").is_some() => {
            // The names go in a schema without a type, which this function then leaves alone.
            let names = schema.remove("enum");
            schema.insert("anyOf".into(), json!([{ "enum": names }, { "pattern": VARIABLE }]));
        }
        Some("string")
            if types.iter().all(|each| each != "integer") && schema.get("const").is_none() =>
        {
            types.extend(["number".into(), "boolean".into()]);
        }
        _ => {}
    }
    for switch in ["two_way", "ordered"] {
        if let Some(Value::Array(forms)) =
            schema.pointer_mut(&format!("/properties/{switch}/anyOf"))
        {
            forms.push(json!({ "type": "boolean" }));
        }
    }
    types.dedup();
    if types.len() > 1 {
        schema.insert("type".into(), types.into());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("oneOf") {
        let other_spellings: Vec<_> = choices.iter().filter_map(other_spelling_of_choice).collect();
        choices.extend(other_spellings.into_iter().map(Schema::to_value));
    }
}

fn other_spelling_of_choice(choice: &Value) -> Option<Schema> {
    if let Some(name) = choice["const"].as_str() {
        let settings = json!({ name: { "type": "object", "additionalProperties": false } });
        return Some(
            json_schema!({ "type": "object", "properties": settings, "required": [name], "additionalProperties": false }),
        );
    }
    let name = choice["required"][0].as_str()?;
    let is_step = choice["properties"][name]["$ref"].as_str()?.ends_with("Step");
    is_step.then(|| json_schema!({ "const": name }))
}
