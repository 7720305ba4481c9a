//! A schema file with all that it imports, compiled for the validator.
//!
//! Each file is compiled apart from the others, since two may declare the same names. A compiled set cannot be shared
//! between threads, so each thread compiles those that it meets, once.

use std::cell::RefCell;
use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use self_cell::self_cell;
use waybill_config::Problem;
use waybill_core::{Failure, code};
use xsd_schema::validation::{SchemaValidator, ValidationFlags};
use xsd_schema::{
    EmbeddedLoader, LocationRequest, RegexCompat, SchemaError, SchemaLoader, SchemaResolver,
    SchemaResult, SchemaSet, SchemaSetBuilder,
};

use super::files::{self, File, Kind};
use crate::stop::failure;

/// A set is compiled afresh once documents have added this much to its table of names.
const MAX_GROWTH: usize = 4 << 20;

self_cell!(
    struct SetAndValidator {
        owner: SchemaSet,
        #[covariant]
        dependent: SchemaValidator,
    }
);

pub(crate) struct Compiled {
    cell: SetAndValidator,
    name_bytes: usize,
}

impl Compiled {
    pub fn set(&self) -> &SchemaSet {
        self.cell.borrow_owner()
    }

    pub fn validator(&self) -> &SchemaValidator<'_> {
        self.cell.borrow_dependent()
    }

    /// The bytes that documents have added to the table of names.
    pub fn growth(&self) -> usize {
        self.set().name_table.heap_bytes() - self.name_bytes
    }
}

/// By the unit's address, which the `Weak` keeps from being reused.
type Cache = HashMap<*const Unit, (Weak<Unit>, Rc<Compiled>)>;

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

pub(crate) struct Unit {
    files: Files,
    index: usize,
}

impl Unit {
    pub(super) fn new(files: &Arc<[File]>, index: usize) -> Self {
        Unit { files: Files(files.clone()), index }
    }

    pub(super) fn file(&self) -> &File {
        &self.files.0[self.index]
    }

    pub(super) fn path(&self) -> &Path {
        &self.file().path
    }

    pub fn compiled(self: &Arc<Self>) -> Result<Rc<Compiled>, Failure> {
        CACHE.with_borrow_mut(|cache| {
            if let Some((_, compiled)) = cache.get(&Arc::as_ptr(self))
                && compiled.growth() < MAX_GROWTH
            {
                return Ok(compiled.clone());
            }
            cache.retain(|_, (unit, _)| unit.strong_count() > 0);
            let compiled = self.compile().map(Rc::new);
            let compiled = compiled.map_err(|error| failure(code::INTERNAL, error.to_string()))?;
            cache.insert(Arc::as_ptr(self), (Arc::downgrade(self), compiled.clone()));
            Ok(compiled)
        })
    }

    /// Compiles it, and looks for the faults that the library would keep until a document met them.
    pub(super) fn check(&self) -> Result<(), Problem> {
        let compiled = self.compile().map_err(|error| self.problem(&error))?;
        let set = compiled.set();
        let of_elements = set.arenas.elements.values().map(|each| &each.deferred_type_error);
        let of_lists = set.arenas.simple_types.values().map(|each| &each.deferred_item_type_error);
        let unresolved =
            of_elements.chain(of_lists).flatten().map(|each| (&*each.message, &each.source));
        let unusable = compiled.validator().content_model_failures().into_iter();
        let unusable = unusable.map(|(key, why)| (why, &set.arenas.complex_types[key].source));
        match unresolved.chain(unusable).next() {
            Some((message, source)) => {
                let location = set.locate(source.as_ref());
                Err(self.problem(&SchemaError::structural("src-resolve", message, location)))
            }
            None => Ok(()),
        }
    }

    fn compile(&self) -> SchemaResult<Compiled> {
        let mut builder = SchemaSetBuilder::with_loader(Box::new(self.files.clone()));
        let files = self.files.clone();
        builder.set_regex_compatibility(RegexCompat::LenientMs).set_location_rewriter(
            move |request: &LocationRequest<'_>, _: &SchemaResolver| files.target(request),
        );
        builder.try_add(&address(self.index))?;
        // The library follows only the imports that give a location.
        let needed = files::needed(&self.files.0, self.index);
        let references = needed.iter().flat_map(|&index| &self.files.0[index].references);
        for import in references.filter(|each| each.kind == Kind::Import && each.location.is_none())
        {
            for &target in &import.targets {
                builder.try_add(&address(target))?;
            }
        }
        let cell = SetAndValidator::new(builder.compile()?.into_schema_set(), |set| {
            SchemaValidator::new(set, ValidationFlags::empty())
        });
        Ok(Compiled { name_bytes: cell.borrow_owner().name_table.heap_bytes(), cell })
    }

    fn problem(&self, error: &SchemaError) -> Problem {
        let (mut message, location) = match error {
            SchemaError::XmlError { message, location }
            | SchemaError::StructuralError { message, location, .. }
            | SchemaError::NamespaceError { message, location }
            | SchemaError::FeatureError { message, location }
            | SchemaError::LimitExceeded { message, location, .. } => {
                (message.clone(), location.as_ref())
            }
            error => (error.to_string(), None),
        };
        for index in files::needed(&self.files.0, self.index) {
            message = message.replace(&address(index), &self.files.0[index].path.to_string_lossy());
        }
        let place = location.and_then(|at| Some((self.files.find(&at.base_uri)?, at.line as u32)));
        let (file, line) = place.unwrap_or((self.file(), 1));
        let help = "correct the schema: it must be valid XML Schema 1.0, with all that it imports";
        file.at_line(line, Problem::error(message).help(help))
    }
}

/// The library sees files only under these addresses, so it reads neither the disk nor the network.
fn address(index: usize) -> String {
    format!("waybill://schemas/{index}.xsd")
}

#[derive(Clone)]
struct Files(Arc<[File]>);

impl Files {
    fn find(&self, address: &str) -> Option<&File> {
        let index = address.strip_prefix("waybill://schemas/")?.strip_suffix(".xsd")?;
        self.0.get(index.parse::<usize>().ok()?)
    }

    fn target(&self, request: &LocationRequest<'_>) -> Option<String> {
        let reference = self.find(request.base_uri)?.references.iter().find(|each| {
            each.kind != Kind::Properties
                && each.location.as_deref().map(str::trim) == Some(request.location.trim())
                && request.namespace.is_none_or(|namespace| namespace == each.namespace)
        })?;
        reference.targets.first().copied().map(address)
    }
}

impl SchemaLoader for Files {
    fn load(&self, location: &str) -> SchemaResult<String> {
        match self.find(location) {
            Some(file) => Ok(file.text.clone()),
            None => EmbeddedLoader.load(location),
        }
    }

    fn can_load(&self, _: &str) -> bool {
        true
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} schema files", self.0.len())
    }
}
