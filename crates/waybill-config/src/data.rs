//! Other YAML files that users write, with faults shown as the configuration's are.

use std::marker::PhantomData;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::deserialize::read;
use crate::fault::Fault;
use crate::parse::parse;
use crate::sources::SourceFile;
use crate::text::read_text;
use crate::{Problems, Sources};

/// No variables are substituted, and nothing is included.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T, Problems> {
    let text = read_text(path).map_err(|error| {
        Fault::new(format!("cannot read {}: {error}", path.display()), "check the path")
    });
    let file = SourceFile::new(path.into(), text.as_deref().unwrap_or_default().into());
    let root = text.and_then(|text| parse(&text, 0, &file));
    let value = root.and_then(|root| read(PhantomData::<T>, &root));
    value.map_err(|fault| Sources { files: vec![file], ..Sources::default() }.report(vec![fault]))
}
