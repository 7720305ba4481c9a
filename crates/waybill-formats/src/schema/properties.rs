//! Property schemas, and the `Prefix.Name` that each of their properties goes by.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};
use waybill_config::{IndexMap, Problem};
use waybill_core::{Definition, Name, PropertyType};

use super::declarations::Declarations;
use super::files::{File, Kind, XS, annotation, is_set, line_of};

pub(super) struct Properties<'a> {
    prefixes: &'a IndexMap<String, String>,
    /// The prefix of each property schema, by its index among the files.
    by_file: BTreeMap<usize, String>,
    /// Each property, with the namespace that first declared it.
    declared: BTreeMap<String, (Definition, &'a str)>,
}

pub(super) fn is_property_schema(schema: Node<'_, '_>) -> bool {
    annotation(schema, "schemaInfo", "schema_type") == Some("property")
}

impl<'a> Properties<'a> {
    pub fn read(
        files: &'a [File],
        trees: &[Document<'_>],
        prefixes: &'a IndexMap<String, String>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let mut all = Properties { prefixes, by_file: BTreeMap::new(), declared: BTreeMap::new() };
        for (index, (file, tree)) in files.iter().zip(trees).enumerate() {
            if !is_property_schema(tree.root_element()) {
                continue;
            }
            let stem = || file.path.file_stem().unwrap_or_default().to_string_lossy().into();
            let prefix = all.fixed_prefix(&file.namespace).unwrap_or_else(stem);
            let declarations = Declarations::new(files, trees, index);
            let top = tree.root_element().children();
            for element in top.filter(|child| child.has_tag_name((XS, "element"))) {
                let name = format!("{prefix}.{}", element.attribute("name").unwrap_or_default());
                let definition = Definition {
                    kind: declarations
                        .built_in_type(element)
                        .map(property_type)
                        .unwrap_or_default(),
                    sensitive: is_set(annotation(element, "fieldInfo", "isSensitive")),
                };
                if let Err(problem) = all.declare(name, definition, &file.namespace) {
                    problems.push(file.at_line(line_of(element), problem));
                }
            }
            all.by_file.insert(index, prefix);
        }
        all
    }

    fn declare(
        &mut self,
        name: String,
        new: Definition,
        namespace: &'a str,
    ) -> Result<(), Problem> {
        let (first, first_namespace) =
            self.declared.entry(name.clone()).or_insert((new, namespace));
        first.sensitive |= new.sensitive;
        let problem = if first.kind != new.kind {
            Problem::error(format!("{name} is {} here and {} elsewhere", new.kind, first.kind))
        } else if *first_namespace != namespace {
            Problem::warning(format!("{name} is also the name of a property in {first_namespace}"))
        } else {
            return Ok(());
        };
        Err(problem.help("give each property schema's namespace a name of its own in `prefixes`"))
    }

    /// The prefix that the configuration or BizTalk gives a namespace.
    fn fixed_prefix(&self, namespace: &str) -> Option<String> {
        let configured = self.prefixes.iter().find(|(_, each)| *each == namespace);
        configured.map(|(prefix, _)| prefix.clone()).or_else(|| system_prefix(namespace))
    }

    /// The property that an annotation in `file` calls `written`, as in `ns0:Total`.
    pub fn named(&self, written: &str, file: &File, at: Node<'_, '_>) -> Result<Name, Problem> {
        let (alias, local) = written.split_once(':').unwrap_or(("", written));
        let mut imports = file.references.iter().filter(|each| each.kind == Kind::Properties);
        let import = imports.find(|each| each.prefix == alias);
        let namespace = match import {
            Some(import) => &import.namespace,
            None => at.lookup_namespace_uri(Some(alias)).unwrap_or(alias),
        };
        let targets = import.into_iter().flat_map(|import| &import.targets);
        let prefixes: Vec<_> = targets.filter_map(|index| self.by_file.get(index)).collect();
        if prefixes.is_empty() {
            let prefix = self.fixed_prefix(namespace).ok_or_else(|| {
                Problem::error(format!(
                    "cannot find the property schema of `{written}`, {namespace}"
                ))
                .help("put it under `schemas`, or name its namespace in `prefixes`")
            })?;
            return Ok(Name::new(&format!("{prefix}.{local}")));
        }
        let mut names = prefixes.iter().map(|prefix| format!("{prefix}.{local}"));
        names.find(|name| self.declared.contains_key(name)).map(|name| Name::new(&name)).ok_or_else(
            || {
                Problem::error(format!(
                    "the property schema {namespace} does not declare `{local}`"
                ))
                .help("add the property to it, or remove the promotion")
            },
        )
    }

    /// Makes `copy` sensitive if `original` is.
    pub fn share_sensitivity(&mut self, original: &Name, copy: &Name) {
        if self.declared.get(original.as_str()).is_some_and(|(each, _)| each.sensitive) {
            let definition = Definition { kind: PropertyType::String, sensitive: true };
            self.declared.insert(copy.to_string(), (definition, ""));
        }
    }

    pub fn into_definitions(self) -> BTreeMap<String, Definition> {
        let own = self.declared.into_iter().filter(|(name, _)| !Name::new(name).is_reserved());
        own.map(|(name, (definition, _))| (name, definition)).collect()
    }
}

/// BizTalk's own namespaces end in `file-properties`, `WCF-properties` and so on.
fn system_prefix(namespace: &str) -> Option<String> {
    let last =
        namespace.strip_prefix("http://schemas.microsoft.com/BizTalk/")?.rsplit('/').next()?;
    match last {
        "system-properties" => Some("BTS".into()),
        "error-report" => Some("ErrorReport".into()),
        _ => last.strip_suffix("-properties").map(str::to_uppercase),
    }
}

/// Parts of dates (`gYear` and its kin) and durations are no point in time, so they stay text.
fn property_type(built_in: &str) -> PropertyType {
    match built_in {
        "boolean" => PropertyType::Boolean,
        "byte" | "short" | "int" | "long" | "unsignedByte" | "unsignedShort" | "unsignedInt" => {
            PropertyType::Integer
        }
        "decimal" | "integer" | "unsignedLong" => PropertyType::Decimal,
        kin if kin.ends_with("Integer") => PropertyType::Decimal,
        "float" | "double" => PropertyType::Double,
        "dateTime" | "date" | "time" => PropertyType::DateTime,
        _ => PropertyType::String,
    }
}
