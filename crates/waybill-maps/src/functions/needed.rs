//! The functions that a user must write, as an error and as a file to fill in.

use std::path::Path;

use waybill_xslt::{Call, Draft};

use super::definition::{self, Definition, is_word};
use super::stock;
use crate::LoadError;

const HEADER: &str = "\
// Functions that the map calls. Arguments are strings, unless the XSLT passes a number or a boolean.
// Return a string, a number or a boolean. Variables declared here start anew for each message.
";

/// The call's own name, or `PREFIX_NAME` where the map calls that name in several namespaces.
pub(super) fn export_name(call: &Call, calls: &[Call]) -> String {
    let mut namesakes = calls.iter().filter(|other| other.name == call.name);
    let clashes = namesakes
        .any(|other| other.namespace != call.namespace && other.namespace != crate::btm::FUNCTOIDS);
    let name = if clashes { format!("{}_{}", call.prefix, call.name) } else { call.name.clone() };
    name.replace(|c| !is_word(c), "_")
}

pub(super) struct Needed<'a> {
    name: String,
    call: &'a Call,
    definitions: Vec<&'a Definition<'a>>,
}

impl<'a> Needed<'a> {
    pub fn list(missing: &'a [Call], calls: &[Call], known: &'a [Definition<'a>]) -> Vec<Self> {
        let mut list: Vec<Self> = Vec::new();
        for call in missing {
            let name = export_name(call, calls);
            if list.iter().all(|earlier| earlier.name != name) {
                let defines =
                    |each: &&Definition| each.name == call.name && each.namespace == call.namespace;
                list.push(Needed {
                    name,
                    call,
                    definitions: known.iter().filter(defines).collect(),
                });
            }
        }
        list
    }

    /// Its .NET source, or else where it comes from, with `margin` before each line.
    fn origin(&self, margin: &str) -> String {
        let sources: Vec<_> = self.definitions.iter().map(|each| each.source).collect();
        let text = match sources[..] {
            [] => format!("{} of {}", self.call, self.call.namespace),
            _ => sources.join("\n"),
        };
        // JavaScript also ends a comment at these.
        let lines =
            text.split(['\n', '\r', '\u{2028}', '\u{2029}']).filter(|line| !line.is_empty());
        lines.map(|line| format!("{margin}{}\n", line.trim_end().replace('\t', "    "))).collect()
    }

    fn signature(&self) -> String {
        let declared = self.definitions.iter().max_by_key(|each| each.parameters.len());
        let declared = declared.map_or(&[][..], |each| &each.parameters);
        let (mut names, mut conversions) = (Vec::new(), String::new());
        for index in 0..declared.len().max(self.call.arity.unwrap_or(0)) {
            let written = declared.get(index).copied().unwrap_or("");
            let mut words: Vec<_> = written.split(|c| !is_word(c)).collect();
            words.retain(|word| !["", "ByVal", "ByRef"].contains(word));
            let name_is_first = words.contains(&"As") || written.contains(':');
            let name = if name_is_first { words.first() } else { words.last() };
            let name = name.map_or_else(|| format!("argument{}", index + 1), ToString::to_string);
            let numeric = ["int", "integer", "long", "short", "float", "double", "decimal"];
            if words.iter().any(|word| *word != name && numeric.contains(&&*word.to_lowercase())) {
                conversions += &format!("  {name} = Number({name});\n");
            }
            names.push(name);
        }
        let (name, origin, names) = (&self.name, self.origin("// "), names.join(", "));
        format!(
            "\n{origin}export function {name}({names}) {{\n{conversions}  throw new Error(\"{name} is not written yet\");\n}}\n"
        )
    }
}

pub(crate) fn signatures(draft: &Draft) -> Option<String> {
    let definitions = definition::all(draft.scripts());
    let is_needed =
        |call: &&Call| call.arity.is_some() && stock::functoid(call, &definitions).is_none();
    let missing: Vec<_> = draft.calls().iter().filter(is_needed).cloned().collect();
    let needed = Needed::list(&missing, draft.calls(), &definitions);
    let text: String = needed.iter().map(Needed::signature).collect();
    (!text.is_empty()).then(|| format!("{HEADER}{text}"))
}

pub(super) fn error(needed: &[Needed], map: &Path, file: &Path) -> LoadError {
    let entry = |each: &Needed| format!("\n  {}\n{}", each.name, each.origin("      "));
    let list: String = needed.iter().map(entry).collect();
    let cause = format!("the map calls functions that are not built in:\n{}", list.trim_end());
    let help = if file.exists() {
        format!("export them from {}", file.display())
    } else {
        format!(
            "write them in JavaScript, in {}. `waybill map \"{}\" --write-functions` starts that file with their signatures",
            file.display(),
            map.display()
        )
    };
    LoadError { help: Some(help), ..LoadError::new(map, cause) }
}
