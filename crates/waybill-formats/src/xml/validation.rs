//! Feeds tokens to xsd-schema's validator, and keeps the first error.

use waybill_core::code;
use xsd_schema::namespace::NamespaceContextSnapshot;
use xsd_schema::validation::{
    ValidationError, ValidationRuntime, ValidationSink, ValidationWarning,
};
use xsd_schema::{NameId, SchemaSet, TypeKey};

use super::flaw::Flaw;
use super::namespaces::XML;
use super::reader::{Name, Reader, Token};
use super::rules;
use super::syntax::is_blank;
use crate::schema::Compiled;

/// The validator remembers every name that it meets, and a wildcard lets a document bring any.
const MAX_NEW_NAME_BYTES: usize = 64 << 20;

struct FirstError(Option<ValidationError>);

impl ValidationSink for FirstError {
    fn on_error(&mut self, error: ValidationError) {
        self.0.get_or_insert(error);
    }

    fn on_warning(&mut self, _: ValidationWarning) {}
}

pub(super) struct Validation<'a> {
    compiled: &'a Compiled,
    set: &'a SchemaSet,
    runtime: ValidationRuntime<'a, FirstError>,
    scope: NamespaceContextSnapshot,
    scope_version: u64,
    /// The type of the last element that started.
    element_type: Option<TypeKey>,
}

impl<'a> Validation<'a> {
    pub fn new(compiled: &'a Compiled) -> Self {
        Validation {
            compiled,
            set: compiled.set(),
            runtime: compiled.validator().start_run(FirstError(None)),
            scope: NamespaceContextSnapshot::default(),
            scope_version: 0,
            element_type: None,
        }
    }

    /// Must not be called again once it has failed.
    pub fn see(&mut self, token: Token, reader: &Reader) -> Result<(), Box<Flaw>> {
        match token {
            Token::Start => self.start(reader)?,
            Token::Text if is_blank(reader.text()) => {
                self.runtime.validate_whitespace(reader.text())
            }
            Token::Text => self.runtime.validate_text(reader.text()),
            Token::End => {
                self.runtime.validate_end_element_novalue();
                if reader.tree().depth() == 1
                    && let Err(error) = self.runtime.end_validation()
                {
                    self.runtime.sink.on_error(error);
                }
            }
        }
        self.verdict(self.element_type, reader)
    }

    fn start(&mut self, reader: &Reader) -> Result<(), Box<Flaw>> {
        let tree = reader.tree();
        if self.compiled.growth() > MAX_NEW_NAME_BYTES {
            let rule = "the document's distinct names take more than 64 MiB";
            return Err(reader.flaw(code::TOO_LARGE, rule).into());
        }
        if self.scope_version != tree.namespaces.version {
            self.scope_version = tree.namespaces.version;
            self.scope = NamespaceContextSnapshot::default();
            for binding in tree.namespaces.in_force(usize::MAX) {
                let uri = self.set.name_table.add(&binding.uri);
                match binding.prefix.as_str() {
                    "" => self.scope.default_ns = Some(uri),
                    prefix => self.scope.bindings.push((self.set.name_table.add(prefix), uri)),
                }
            }
        }
        let (local, namespace) = self.intern(tree.name());
        let (xsi_type, xsi_nil) = (tree.xsi("type"), tree.xsi("nil"));
        self.element_type = self
            .runtime
            .validate_element_by_id(local, namespace, xsi_type, xsi_nil, &self.scope)
            .schema_type;
        for (name, value) in tree.attributes() {
            let (local, namespace) = self.intern(name);
            let attribute = match name.namespace {
                // As in .NET, `xml:lang` and its kin may stand anywhere, and are checked where they are declared.
                XML => self.runtime.skip_attribute_by_id(local, namespace, value),
                _ => self.runtime.validate_attribute_by_id(local, namespace, value),
            };
            self.verdict(attribute.schema_type, reader)?;
        }
        self.runtime.validate_end_of_attributes_novalue();
        Ok(())
    }

    fn intern(&self, name: Name<'_>) -> (NameId, Option<NameId>) {
        let names = &self.set.name_table;
        (names.add(name.local), (!name.namespace.is_empty()).then(|| names.add(name.namespace)))
    }

    fn verdict(&mut self, value_type: Option<TypeKey>, reader: &Reader) -> Result<(), Box<Flaw>> {
        let Some(error) = &self.runtime.sink.0 else { return Ok(()) };
        let rule = rules::describe(error, value_type, self.set);
        let mut flaw = reader.flaw(code::INVALID_DOCUMENT, rule);
        flaw.detail = error.message.clone();
        if let Some(path) = error.instance_path() {
            flaw.path = rules::path(path);
        }
        Err(flaw.into())
    }

    pub fn broke_content_model(&self) -> bool {
        self.runtime.sink.0.as_ref().is_some_and(|error| error.constraint == rules::CONTENT_MODEL)
    }

    /// The elements that the schema allows next. One that differs from `found` in namespace alone says so.
    pub fn expected(&self, found: Name<'_>) -> Vec<String> {
        let names = &self.set.name_table;
        let mut expected = Vec::new();
        for element in self.runtime.get_expected_elements() {
            let local = names.resolve_ref(element.local_name);
            let namespace = element.namespace.map_or("", |id| names.resolve_ref(id));
            let name = match namespace {
                _ if local != found.local || namespace == found.namespace => format!("`{local}`"),
                "" => format!("`{local}` in no namespace"),
                _ => format!("`{local}` in the namespace {namespace}"),
            };
            if !expected.contains(&name) {
                expected.push(name);
            }
        }
        expected
    }
}
