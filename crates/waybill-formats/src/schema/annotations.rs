//! The message types of a schema, with what BizTalk's annotations say of them.

use std::sync::Arc;

use roxmltree::{Document, Node};
use waybill_config::{IndexMap, Problem};
use waybill_core::Name;

use super::Root;
use super::blank::blank;
use super::declarations::{Declarations, Facts};
use super::files::{self, File, XS, annotation, annotations, is_set, line_of};
use super::properties::{Properties, is_property_schema};
use super::unit::Unit;
use crate::xml::{Field, Target, XPath, message_type};

pub(super) struct Annotations<'a, 'files> {
    pub files: &'a [File],
    pub trees: &'a [Document<'a>],
    pub declarations: Declarations<'a>,
    pub prefixes: &'a IndexMap<String, String>,
    pub properties: &'a mut Properties<'files>,
    pub problems: &'a mut Vec<Problem>,
}

impl<'a> Annotations<'a, '_> {
    /// The message types of file `index` and of those that it includes.
    pub fn roots(&mut self, index: usize, unit: &Arc<Unit>) -> Vec<Root> {
        let mut roots = Vec::new();
        let namespace = &self.files[index].namespace;
        for part in files::included(self.files, index) {
            let (file, schema) = (&self.files[part], self.trees[part].root_element());
            for element in root_elements(schema) {
                let name = element.attribute("name").unwrap_or_default();
                let (body, fields) = (self.body(file, schema, element), self.fields(file, element));
                let wanted: Vec<_> = fields.iter().map(|field| &field.path).chain(&body).collect();
                let blank = if body.is_some() {
                    blank(&self.declarations, element, &wanted)
                } else {
                    String::new()
                };
                let message_type = message_type(namespace, name);
                roots.push(Root {
                    message_type,
                    file: file.path.clone(),
                    unit: unit.clone(),
                    body,
                    fields,
                    blank,
                });
            }
        }
        roots
    }

    fn body(&mut self, file: &File, schema: Node<'_, '_>, root: Node<'_, '_>) -> Option<XPath> {
        if !is_set(annotation(schema, "schemaInfo", "is_envelope")) {
            return None;
        }
        let body_xpath =
            |root| annotation(root, "recordInfo", "body_xpath").filter(|x| !x.is_empty());
        let problem = match body_xpath(root).map(|text| XPath::parse(text, self.prefixes)) {
            Some(Ok(path)) if path.target == Target::Element => return Some(path),
            Some(Ok(_)) => Problem::error("`body_xpath` must lead to an element")
                .help("name the element whose children are the documents"),
            Some(Err(problem)) => problem,
            None if schema.children().any(|other| body_xpath(other).is_some()) => return None,
            None => Problem::warning("this envelope has no `body_xpath`, so it is not unwrapped")
                .help("add one to the root's `recordInfo`"),
        };
        self.problems.push(file.at_line(line_of(root), problem));
        None
    }

    fn fields(&mut self, file: &File, root: Node<'a, 'a>) -> Vec<Field> {
        let mut fields = Vec::new();
        for property in annotations(root, "property") {
            if let Err(problem) = self.add_field(&mut fields, file, root, property) {
                self.problems.push(file.at_line(line_of(property), problem));
            }
        }
        for distinguished in fields.iter().filter(|field| !field.promoted) {
            for twin in fields.iter().filter(|field| field.path == distinguished.path) {
                self.properties.share_sensitivity(&twin.name, &distinguished.name);
            }
        }
        fields
    }

    fn add_field(
        &self,
        fields: &mut Vec<Field>,
        file: &File,
        root: Node<'a, 'a>,
        property: Node<'_, '_>,
    ) -> Result<(), Problem> {
        let xpath = property.attribute("xpath").unwrap_or_default();
        let path = XPath::parse(xpath, self.prefixes)?;
        let Facts { default, repeats, built_in_type } =
            self.declarations.facts(root, &path).unwrap_or_default();
        let field = |name, promoted| Field {
            name,
            path: path.clone(),
            promoted,
            default: default.clone(),
            built_in_type: built_in_type.clone(),
        };
        if is_set(property.attribute("distinguished")) {
            fields.push(field(Name::new(xpath), false));
        }
        let Some(written) = property.attribute("name") else { return Ok(()) };
        let name = self.properties.named(written, file, property)?;
        if name.is_reserved() {
            return Err(Problem::warning(format!(
                "only Waybill sets {name}, so it is not promoted"
            ))
            .help("promote the field to a property of your own"));
        }
        if fields.iter().any(|other| other.name == name) {
            return Err(Problem::error(format!("two fields are promoted to {name}"))
                .help("give each field a property of its own"));
        }
        if repeats {
            return Err(Problem::error(format!("the field that is promoted to {name} can repeat"))
                .help("pick one occurrence with a position in `xpath`, such as `[1]`"));
        }
        fields.push(field(name, true));
        Ok(())
    }
}

/// Every top-level element, or the one that `root_reference` names.
fn root_elements<'a>(schema: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    if is_property_schema(schema) {
        return Vec::new();
    }
    let all: Vec<_> = schema.children().filter(|each| each.has_tag_name((XS, "element"))).collect();
    let reference = annotation(schema, "schemaInfo", "root_reference");
    let chosen = all.iter().find(|element| element.attribute("name") == reference);
    chosen.map(|element| vec![*element]).unwrap_or(all)
}
