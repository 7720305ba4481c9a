//! The adapters, formats and script host, as the engine asks for them.

use std::path::Path;
use std::sync::Arc;

use waybill_config::{Config, FileSource, Problem, ReceiveStep, Scripts, Transport};
use waybill_core::{Catalog, Definition, Destination, Name, Script, Source, Step};
use waybill_engine::{Formats, Parts};
use waybill_formats::Schemas;
use waybill_script::Limits;

/// Every part that comes with Waybill.
#[derive(Clone, Copy, Debug, Default)]
pub struct StandardParts;

impl Parts for StandardParts {
    fn formats(&self, config: &Config) -> Result<Box<dyn Formats>, Vec<Problem>> {
        Ok(Box::new(StandardFormats(Arc::new(Schemas::load(config)?))))
    }

    fn file_source(&self, settings: &FileSource) -> Result<Arc<dyn Source>, Problem> {
        waybill_adapters::file_source(settings)
    }

    fn destination(
        &self,
        transport: &Transport,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Destination>, Problem> {
        waybill_adapters::destination(transport, catalog)
    }

    fn script(&self, path: &Path, limits: &Scripts) -> Result<Arc<dyn Script>, Problem> {
        let memory = usize::try_from(limits.memory).unwrap_or(usize::MAX);
        waybill_script::load(path, Limits { timeout: limits.timeout, memory })
            .map_err(|error| Problem::error(error.message).help(error.help))
    }

    fn prepare(&self, config: &Config) -> Vec<Problem> {
        waybill_adapters::create_folders(config)
    }
}

struct StandardFormats(Arc<Schemas>);

impl Formats for StandardFormats {
    fn warnings(&self) -> Vec<Problem> {
        self.0.warnings().to_vec()
    }

    fn properties(&self) -> Vec<(Name, Definition)> {
        let declared = self.0.properties();
        declared.map(|(name, kind, sensitive)| (name, Definition { kind, sensitive })).collect()
    }

    fn promotions(&self) -> Vec<Name> {
        self.0.promoted().collect()
    }

    fn step(
        &self,
        settings: &ReceiveStep,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem> {
        waybill_formats::step(settings, &self.0, catalog)
    }
}
