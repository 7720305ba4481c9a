use std::path::Path;
use std::sync::Arc;

use waybill_config::{
    Config, FileSource, MapFile, Problem, ReceiveStep, Scripts, SendStep, Transport,
};
use waybill_core::orchestration::Workflow;
use waybill_core::{Catalog, Definition, Destination, Map, Name, Script, Source, Stage, Step};

/// The adapters, formats and script host that the binary hands the engine. Only `prepare` has effects.
pub trait Parts: Send + Sync {
    fn formats(&self, config: &Config) -> Result<Box<dyn Formats>, Vec<Problem>>;
    fn file_source(&self, settings: &FileSource, ordered: bool)
    -> Result<Arc<dyn Source>, Problem>;
    fn destination(
        &self,
        transport: &Transport,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Destination>, Problem>;
    fn script(&self, path: &Path, limits: &Scripts) -> Result<Arc<dyn Script>, Problem>;
    fn orchestration(&self, path: &Path, limits: &Scripts) -> Result<Arc<dyn Workflow>, Problem>;
    /// An operator's script for `repair`.
    fn patch(
        &self,
        source: &str,
        limits: &Scripts,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem>;
    /// Readies the world for a configuration that is about to run.
    fn prepare(&self, config: &Config) -> Vec<Problem>;
}

/// One configuration's schemas and keys, and the steps and maps that use them.
pub trait Formats {
    fn warnings(&self) -> Vec<Problem>;
    fn properties(&self) -> Vec<(Name, Definition)>;
    /// The properties that the schemas' annotations promote.
    fn promotions(&self) -> Vec<Name>;
    /// `stage` is where a script stands, which can be anywhere.
    fn receive_step(
        &self,
        settings: &ReceiveStep,
        stage: Stage,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem>;
    fn send_step(
        &self,
        settings: &SendStep,
        stage: Stage,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem>;
    fn map(&self, settings: &MapFile, catalog: &Arc<Catalog>) -> Result<Map, Problem>;

    /// A map whose result is routed, and so takes the promotions of its new schema.
    fn inbound_map(&self, settings: &MapFile, catalog: &Arc<Catalog>) -> Result<Map, Problem> {
        self.map(settings, catalog)
    }
}
