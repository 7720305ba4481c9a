//! Scripting functoids, and functoids from other makers.

use super::writer::escape;
use super::{Result, Xml, child, descendants, is_yes};
use crate::functions::first_function;

pub(super) enum Script {
    /// `function` is None where the source holds only declarations.
    Inline {
        language: &'static str,
        prefix: &'static str,
        source: String,
        function: Option<String>,
    },
    /// `home` says where the function is in .NET.
    External {
        home: String,
        function: String,
    },
    Xslt(String),
    Template {
        source: String,
        name: Option<String>,
        parameters: Vec<String>,
    },
}

/// A functoid can hold a script in each language. The map's order of preference picks one.
pub(super) fn read(map: Xml, functoid: Xml) -> Result<Script> {
    let preferences = child(map, "ScriptTypePrecedence").into_iter().flat_map(|all| all.children());
    let enabled = preferences.filter(|each| each.attribute("Enabled").is_some_and(is_yes));
    let order: Vec<_> = enabled.map(|each| each.tag_name().name()).collect();
    let rank = |script: &Xml| {
        order
            .iter()
            .position(|name| script.attribute("Language") == Some(name))
            .unwrap_or(usize::MAX)
    };
    let script = descendants(functoid, "Script").min_by_key(rank).ok_or("has no script")?;
    let source: String = script.children().filter_map(|node| node.text()).collect();
    let attribute = |name| script.attribute(name).unwrap_or("");
    let (language, prefix) = match attribute("Language") {
        "CSharp" => ("C#", "userCSharp"),
        "VbNet" => ("VB", "userVB"),
        "JScript" => ("JScript", "userJScript"),
        "Xslt" => return Ok(Script::Xslt(source)),
        "XsltCallTemplate" => return template(source),
        "ExternalAssembly" => {
            let assembly = attribute("Assembly").split(',').next().unwrap_or("");
            let home = format!("assembly:{assembly}/{}", attribute("Class"));
            return Ok(Script::External { home, function: attribute("Function").into() });
        }
        other => return Err(format!("has a script in the unknown language {other}")),
    };
    let function = first_function(language, &source).map(String::from);
    Ok(Script::Inline { language, prefix, source, function })
}

pub(super) fn custom_functoid(id: u32, functoid: Xml) -> Script {
    let name = functoid.attribute("Functoid-Name").or(functoid.attribute("Functoid-CLSID"));
    Script::External {
        home: format!("functoid:{}", name.unwrap_or("custom")),
        function: format!("functoid{id}"),
    }
}

/// Reads only the first template's name and parameters, since its prefixes are not yet bound.
fn template(source: String) -> Result<Script> {
    use xmlparser::{ElementEnd, Token, Tokenizer};
    let (mut name, mut parameters, mut element, mut depth) = (None, Vec::new(), "", 0);
    for token in Tokenizer::from_fragment(&source, 0..source.len()) {
        match token.map_err(|error| format!("has XSLT that is not well-formed: {error}"))? {
            Token::ElementStart { local, .. } => (element, depth) = (local.as_str(), depth + 1),
            Token::Attribute { local, value, .. } if local.as_str() == "name" => {
                match (element, depth) {
                    ("template", 1) => name = Some(value.to_string()),
                    ("param", 2) => parameters.push(value.to_string()),
                    _ => {}
                }
            }
            Token::ElementEnd { end: ElementEnd::Close(..) | ElementEnd::Empty, .. } => {
                depth -= 1;
                if depth == 0 && name.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    Ok(Script::Template { source, name, parameters })
}

impl Script {
    pub fn xslt(&self) -> Option<&str> {
        match self {
            Script::Xslt(source) | Script::Template { source, .. } => Some(source),
            _ => None,
        }
    }

    /// What it adds to the top level of the stylesheet.
    pub fn declaration(&self) -> Option<String> {
        match self {
            Script::Template { source, .. } => Some(source.trim().into()),
            Script::Inline { language, prefix, source, .. } => Some(format!(
                "<msxsl:script language=\"{language}\" implements-prefix=\"{prefix}\">\n{}\n</msxsl:script>",
                source
                    .lines()
                    .map(escape)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .replace("&#9;", "\t")
                    .replace("&quot;", "\"")
            )),
            _ => None,
        }
    }
}
