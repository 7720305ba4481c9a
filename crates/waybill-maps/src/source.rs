//! A map as a stylesheet whose functions are not yet linked.

use std::path::{Path, PathBuf};

use waybill_script::Limits;
use waybill_xslt::Draft;

use crate::btm::{self, Compiled};
use crate::functions::{self, Linked};
use crate::{LoadError, XmlMap, has_extension, message_type, read_xml};

pub struct MapSource {
    path: PathBuf,
    xslt: String,
    draft: Draft,
    sources: Vec<String>,
    is_biztalk: bool,
}

impl MapSource {
    /// Reads a stylesheet, or compiles a `.btm`. `schemas` are further files and folders in which to seek its schemas.
    pub fn read(path: &Path, schemas: &[PathBuf]) -> Result<Self, LoadError> {
        let is_btm = has_extension(path, "btm");
        let compiled = if is_btm {
            btm::compile(path, schemas).map_err(|cause| LoadError::new(path, cause))?
        } else {
            Compiled::Custom(path.into())
        };
        let name =
            |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (xslt, file, name) = match compiled {
            Compiled::Generated(xslt) => (xslt, path.into(), format!("{} as XSLT", name(path))),
            Compiled::Custom(file) => {
                let xslt = read_xml(&file).map_err(|cause| LoadError::new(&file, cause))?;
                let name = name(&file);
                (xslt, file, name)
            }
        };
        let draft = Draft::from_text(&xslt, &name, file.parent())
            .map_err(|error| LoadError::new(path, error))?;
        let roots = draft.root_elements();
        let sources = roots.iter().map(|root| message_type(root.namespace(), root.local()));
        let is_biztalk = is_btm || xslt.contains(btm::VARIABLES);
        Ok(MapSource { path: path.into(), sources: sources.collect(), xslt, draft, is_biztalk })
    }

    pub fn xslt(&self) -> &str {
        &self.xslt
    }

    /// The JavaScript file that supplies what the map calls in .NET.
    pub fn functions_file(&self) -> PathBuf {
        self.path.with_extension("functions.js")
    }

    /// A start for [`Self::functions_file`], if the map needs one.
    pub fn signatures(&self) -> Option<String> {
        functions::signatures(&self.draft)
    }

    pub fn link(self, limits: Limits) -> Result<XmlMap, LoadError> {
        let file = self.functions_file();
        let linked = Linked::new(self.draft.in_utf8(), &self.path, &file, limits)?;
        Ok(XmlMap { linked, sources: self.sources, is_biztalk: self.is_biztalk })
    }
}
