//! The reference page, made from the settings' schema.

use indexmap::IndexSet;
use serde_json::Value;

use crate::schema::plain_schema;

const INTRODUCTION: &str = "\
# Configuration reference

<!-- Generated from the settings' doc comments: UPDATE_DOCS=1 cargo test -p waybill-config -->

Every key of `waybill.yaml`. [Configuration](configuration.md) explains files, includes, variables, durations and sizes.
";

/// These keys, and so their sections, come first, in the order that a message meets them.
const LEADING: [&str; 5] =
    ["receive_ports", "send_ports", "send_port_groups", "applications", "orchestrations"];

/// The reference page, as Markdown.
pub fn reference() -> String {
    let schema = plain_schema();
    let mut page = Page {
        definitions: &schema["definitions"],
        linked: IndexSet::new(),
        text: INTRODUCTION.into(),
    };
    page.section("Top level", &schema);
    page.text
}

struct Page<'a> {
    definitions: &'a Value,
    /// The definitions that some table links to, each of which gets one section.
    linked: IndexSet<&'a str>,
    text: String,
}

impl<'a> Page<'a> {
    /// Writes a section, then those that it is the first to link to.
    fn section(&mut self, title: &str, schema: &'a Value) {
        let known = self.linked.len();
        let table = match schema["oneOf"].as_array() {
            Some(choices) => self.choices(choices),
            None => self.keys(schema),
        };
        self.text += &format!("\n## {title}\n\n{}\n\n{table}", description(schema));
        for index in known..self.linked.len() {
            let name = self.linked[index];
            self.section(&heading(name), &self.definitions[name]);
        }
    }

    fn keys(&mut self, schema: &'a Value) -> String {
        let is_required = |key: &str| {
            schema["required"].as_array().is_some_and(|keys| keys.iter().any(|each| each == key))
        };
        let mut keys: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        keys.sort_by_key(|(key, _)| {
            (!is_required(key), LEADING.iter().take_while(|each| each != key).count())
        });
        let mut table = String::from("| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
        for (key, setting) in keys {
            let default = match &setting["default"] {
                _ if is_required(key) => "required".into(),
                Value::Null => String::new(),
                Value::String(text) => format!("`{text}`"),
                other => format!("`{other}`"),
            };
            table += &format!(
                "| `{key}` | {} | {default} | {} |\n",
                self.type_of(setting),
                description(setting)
            );
        }
        table
    }

    fn choices(&mut self, choices: &'a [Value]) -> String {
        let mut table = String::from("| One of | Settings | Meaning |\n|---|---|---|\n");
        for choice in choices {
            let (name, settings) = match choice["required"][0].as_str() {
                Some(name) => (name, self.type_of(&choice["properties"][name])),
                None => (choice["const"].as_str().unwrap_or_default(), "none".into()),
            };
            table += &format!("| `{name}` | {settings} | {} |\n", description(choice));
        }
        table
    }

    fn type_of(&mut self, setting: &'a Value) -> String {
        if let Some(inner) = setting.pointer("/allOf/0").or(setting.pointer("/anyOf/0")) {
            return self.type_of(inner);
        }
        if let Some(name) = setting["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
            return self.named_type(name);
        }
        match setting["type"].as_str().or(setting["type"][0].as_str()).unwrap_or_default() {
            "array" => format!("list of {}", self.type_of(&setting["items"])),
            "object" => {
                let by_pattern =
                    setting["patternProperties"].as_object().and_then(|all| all.values().next());
                format!(
                    "map of {}",
                    self.type_of(by_pattern.unwrap_or(&setting["additionalProperties"]))
                )
            }
            "string" => "text".into(),
            other => other.into(),
        }
    }

    fn named_type(&mut self, name: &'a str) -> String {
        let definition = &self.definitions[name];
        if let Some(title) = definition["title"].as_str() {
            return title.into();
        }
        if let Some(names) = definition["enum"].as_array() {
            return names
                .iter()
                .filter_map(Value::as_str)
                .map(|name| format!("`{name}`"))
                .collect::<Vec<_>>()
                .join(", ");
        }
        self.linked.insert(name);
        let title = heading(name);
        format!("[{title}](#{})", title.to_lowercase().replace(' ', "-").replace('/', ""))
    }
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

/// `HttpSource` becomes "HTTP source".
fn heading(type_name: &str) -> String {
    let mut words = String::new();
    for c in type_name.chars() {
        if c.is_uppercase() && !words.is_empty() {
            words.extend([' ', c.to_ascii_lowercase()]);
        } else {
            words.push(c);
        }
    }
    words
        .replace("Http", "HTTP")
        .replace("Xml", "XML")
        .replace("Json", "JSON")
        .replace("Tls", "TLS")
        .replace("Smime", "S/MIME")
}
