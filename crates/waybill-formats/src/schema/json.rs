//! JSON Schemas. A `$ref` may lead to another file, and never to the network.

use std::error::Error;
use std::path::{Path, PathBuf};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Retrieve, Uri, Validator};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use waybill_config::Problem;
use waybill_core::{Failure, code};

use super::Schemas;
use super::files::read_text;
use crate::plain::is_plain_name;
use crate::stop::{Stop, failure};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// Subschemas that refer to each other are followed no further than this.
const MAX_PARTS: usize = 256;

pub(crate) struct JsonSchema {
    validator: Validator,
    /// With its references replaced by what they lead to.
    whole: Value,
}

pub(crate) struct Broken {
    /// With `*` for a key that may be a value.
    pub pointer: String,
    /// The key of the outermost object that is at fault.
    pub key: Option<String>,
    /// Its description is the rule alone.
    pub failure: Failure,
}

impl Broken {
    pub fn at(&self, place: &str) -> Failure {
        let Failure { code, description, detail, .. } = &self.failure;
        failure(code, format!("{place}: {description}"))
            .with_detail(detail.as_deref().unwrap_or(""))
    }
}

impl Schemas {
    /// The schema in `file`, or else the loaded one whose file name or `title` is `message_type`.
    pub(crate) fn json(
        &self,
        file: Option<&Path>,
        message_type: Option<&str>,
        validate: Option<bool>,
    ) -> Result<Option<JsonSchema>, Problem> {
        let declares = |path: &&PathBuf, name: &str| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            stem.trim_end_matches(".schema").eq_ignore_ascii_case(name)
                || read(path).is_ok_and(|schema| schema["title"] == name)
        };
        let mut found: Vec<_> = self
            .json_files
            .iter()
            .filter(|path| message_type.is_some_and(|name| declares(path, name)))
            .collect();
        found.dedup();
        let (path, key) = match (file, &found[..]) {
            (Some(file), _) => (file, "schema"),
            (None, [one]) => (one.as_path(), "type"),
            (None, []) if validate == Some(true) => {
                return Err(Problem::error("there is no schema to validate by")
                    .help("name one in `schema`")
                    .at(["validate"]));
            }
            (None, []) => return Ok(None),
            (None, [one, other, ..]) => {
                let message =
                    format!("both {} and {} declare this type", one.display(), other.display());
                return Err(Problem::error(message).help("name one in `schema`").at(["type"]));
            }
        };
        JsonSchema::load(path, &self.json_files).map(Some).map_err(|why| {
            Problem::error(format!("{}: {why}", path.display()))
                .help("correct the JSON Schema")
                .at([key])
        })
    }
}

impl JsonSchema {
    fn load(path: &Path, loaded: &[PathBuf]) -> Result<JsonSchema, String> {
        let schema = read(path)?;
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let options = jsonschema::options()
            .should_validate_formats(true)
            .with_base_uri(format!(
                "file://{}",
                utf8_percent_encode(&path.to_string_lossy(), IN_PATH)
            ))
            .with_retriever(Files(loaded.to_vec()));
        let validator = options.build(&schema).map_err(|error| error.to_string())?;
        let whole = options.dereference(&schema).map_err(|error| error.to_string())?;
        Ok(JsonSchema { validator, whole })
    }

    pub fn check(&self, value: &Value) -> Result<(), Box<Broken>> {
        self.validator.validate(value).map_err(|error| {
            let unexpected = match error.kind() {
                Kind::AdditionalProperties { unexpected }
                | Kind::UnevaluatedProperties { unexpected } => unexpected.as_slice(),
                _ => &[],
            };
            let rule = match error.kind() {
                Kind::PropertyNames { .. } => "the name of a key is not allowed".into(),
                Kind::UnevaluatedItems { .. } => "an item is not allowed".into(),
                _ if unexpected.iter().all(|key| is_plain_name(key)) => {
                    error.masked_with("the value").to_string()
                }
                _ => format!("the schema does not allow {} of the keys", unexpected.len()),
            };
            let path = error.instance_path().to_string();
            let pointer = masked(&path, value, &error.schema_path().to_string());
            let detail =
                if pointer == path { error.to_string() } else { format!("{path}: {error}") };
            let rule = format!("{rule} ({})", error.kind().keyword());
            Box::new(Broken {
                pointer,
                key: path.split('/').nth(1).map(unescaped).or_else(|| unexpected.first().cloned()),
                failure: failure(code::INVALID_DOCUMENT, rule).with_detail(&detail),
            })
        })
    }

    /// The keys that the schema declares for an object.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        let objects = parts(&self.whole, &["allOf", "anyOf", "oneOf"])
            .into_iter()
            .filter_map(|part| part["properties"].as_object());
        objects.flat_map(|properties| properties.keys().cloned())
    }

    pub fn required(&self) -> impl Iterator<Item = String> {
        let lists = parts(&self.whole, &["allOf"])
            .into_iter()
            .filter_map(|part| part["required"].as_array());
        lists.flatten().filter_map(|key| key.as_str().map(Into::into))
    }

    /// The subschemas that speak of a key.
    pub fn property(&self, key: &str) -> Vec<&Value> {
        let all = |schema| parts(schema, &["allOf", "anyOf", "oneOf"]);
        let objects = all(&self.whole);
        let mut found: Vec<_> =
            objects.iter().filter_map(|part| part["properties"].get(key)).collect();
        if found.is_empty() && objects.iter().all(|part| part["patternProperties"].is_null()) {
            found.extend(objects.iter().filter_map(|part| part.get("additionalProperties")));
        }
        found.into_iter().flat_map(all).collect()
    }
}

fn unescaped(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

/// `pointer` into `value`, less the keys that are neither plain nor on the path to the broken rule.
fn masked(pointer: &str, mut value: &Value, rule_path: &str) -> String {
    let mut shown = String::new();
    for token in pointer.split('/').skip(1) {
        let key = unescaped(token);
        let is_safe = value.is_array()
            || is_plain_name(&key)
            || rule_path.contains(&format!("/properties/{token}/"));
        shown.extend(["/", if is_safe { token } else { "*" }]);
        value = match key.parse::<usize>() {
            Ok(index) if value.is_array() => &value[index],
            _ => &value[&key],
        };
    }
    shown
}

/// A schema, and those that it combines by these keywords.
fn parts<'a>(schema: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    let (mut parts, mut next) = (vec![schema], 0);
    while let Some(&part) = parts.get(next).filter(|_| next < MAX_PARTS) {
        parts.extend(keywords.iter().filter_map(|keyword| part[*keyword].as_array()).flatten());
        next += 1;
    }
    parts
}

fn read(path: &Path) -> Result<Value, String> {
    let text = read_text(path).map_err(|stop| match stop {
        Stop::Io(error) => error.to_string(),
        Stop::Failed(_) => "it is not in UTF-8".to_owned(),
    })?;
    serde_json::from_str(&text).map_err(|error| error.to_string())
}

/// Finds a reference as a file, or as the `$id` of one of these.
struct Files(Vec<PathBuf>);

impl Retrieve for Files {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        if uri.scheme().as_str() == "file" {
            return Ok(read(Path::new(&*percent_decode_str(uri.path().as_str()).decode_utf8()?))?);
        }
        let found = self
            .0
            .iter()
            .filter_map(|path| read(path).ok())
            .find(|schema| schema["$id"] == uri.as_str());
        Ok(found
            .ok_or("nothing is fetched; add a file with this `$id` to the top-level `schemas`")?)
    }
}
