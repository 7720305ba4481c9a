//! The adapters, formats and script host, as the engine asks for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use waybill_config::{
    Config, FileSource, MapFile, Problem, ReceiveStep, Scripts, SendStep, Transport, XmlStep,
};
use waybill_core::orchestration::Workflow;
use waybill_core::{Catalog, Definition, Destination, Map, Name, Script, Source, Stage, Step};
use waybill_engine::{Formats, Parts};
use waybill_formats::Schemas;
use waybill_maps::MapSource;
use waybill_script::{Limits, LoadError};
use waybill_server::Credentials;
use waybill_smime::Keys;

/// Every part that comes with Waybill.
#[derive(Clone, Copy, Debug, Default)]
pub struct StandardParts;

impl Parts for StandardParts {
    fn formats(&self, config: &Config) -> Result<Box<dyn Formats>, Vec<Problem>> {
        // Loaded here too, so that `check` finds what the listeners would.
        Credentials::load(config).map_err(|problem| vec![problem])?;
        let (schemas, keys) = (Arc::new(Schemas::load(config)?), Arc::new(Keys::load(config)?));
        Ok(Box::new(StandardFormats {
            schemas,
            schema_paths: config.schemas.clone(),
            keys,
            limits: limits(&config.scripts),
        }))
    }

    fn file_source(
        &self,
        settings: &FileSource,
        ordered: bool,
    ) -> Result<Arc<dyn Source>, Problem> {
        waybill_adapters::file_source(settings, ordered)
    }

    fn destination(
        &self,
        transport: &Transport,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Destination>, Problem> {
        waybill_adapters::destination(transport, catalog)
    }

    fn script(&self, path: &Path, settings: &Scripts) -> Result<Arc<dyn Script>, Problem> {
        waybill_script::load(path, limits(settings)).map_err(script_problem)
    }

    fn orchestration(&self, path: &Path, settings: &Scripts) -> Result<Arc<dyn Workflow>, Problem> {
        waybill_script::orchestration(path, limits(settings)).map_err(script_problem)
    }

    fn patch(
        &self,
        source: &str,
        settings: &Scripts,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem> {
        waybill_script::patch(source, limits(settings), catalog).map_err(script_problem)
    }

    fn prepare(&self, config: &Config) -> Vec<Problem> {
        waybill_adapters::create_folders(config)
    }
}

pub(crate) fn limits(settings: &Scripts) -> Limits {
    Limits {
        timeout: settings.timeout,
        memory: usize::try_from(settings.memory).unwrap_or(usize::MAX),
    }
}

fn script_problem(error: LoadError) -> Problem {
    Problem::error(error.message).help(error.help)
}

struct StandardFormats {
    schemas: Arc<Schemas>,
    schema_paths: Vec<PathBuf>,
    keys: Arc<Keys>,
    limits: Limits,
}

impl StandardFormats {
    fn load_map(
        &self,
        MapFile { file, from, to }: &MapFile,
        catalog: &Arc<Catalog>,
        promoter: Option<Arc<dyn Step>>,
    ) -> Result<Map, Problem> {
        let (from, to) = (from.as_deref(), to.as_deref());
        if waybill_maps::is_xml_map(file) {
            let map = MapSource::read(file, &self.schema_paths)
                .and_then(|source| source.link(self.limits))
                .map_err(|error| {
                    error.help.into_iter().fold(Problem::error(error.message), Problem::help)
                })?;
            return Ok(waybill_maps::port_map(map, from, to, promoter));
        }
        if !file.extension().is_some_and(|ending| {
            ending.eq_ignore_ascii_case("js") || ending.eq_ignore_ascii_case("mjs")
        }) {
            return Err(Problem::error("this kind of map cannot be run")
                .help("a map is an .xsl, .xslt, .btm or .js file"));
        }
        waybill_script::map(file, self.limits, from, to, catalog).map_err(script_problem)
    }

    fn script_step(
        &self,
        file: &Path,
        stage: Stage,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem> {
        waybill_script::step(file, self.limits, stage, catalog).map_err(script_problem)
    }
}

impl Formats for StandardFormats {
    fn warnings(&self) -> Vec<Problem> {
        [self.schemas.warnings(), &self.keys.warnings()].concat()
    }

    fn properties(&self) -> Vec<(Name, Definition)> {
        let declared = self.schemas.properties();
        declared.map(|(name, kind, sensitive)| (name, Definition { kind, sensitive })).collect()
    }

    fn promotions(&self) -> Vec<Name> {
        self.schemas.promoted().collect()
    }

    fn receive_step(
        &self,
        settings: &ReceiveStep,
        stage: Stage,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem> {
        match settings {
            ReceiveStep::Smime(smime) => waybill_smime::decoder(smime, &self.keys),
            ReceiveStep::ResolveParty(resolve) => {
                waybill_smime::party_resolver(resolve, &self.keys)
            }
            ReceiveStep::Script(file) => self.script_step(file, stage, catalog),
            format => waybill_formats::step(format, &self.schemas, catalog),
        }
    }

    fn send_step(
        &self,
        settings: &SendStep,
        stage: Stage,
        catalog: &Arc<Catalog>,
    ) -> Result<Arc<dyn Step>, Problem> {
        match settings {
            SendStep::Smime(smime) => waybill_smime::encoder(smime, &self.keys),
            SendStep::Script(file) => self.script_step(file, stage, catalog),
            format => waybill_formats::send_step(format, &self.schemas),
        }
    }

    fn map(&self, settings: &MapFile, catalog: &Arc<Catalog>) -> Result<Map, Problem> {
        self.load_map(settings, catalog, None)
    }

    fn inbound_map(&self, settings: &MapFile, catalog: &Arc<Catalog>) -> Result<Map, Problem> {
        let promoting = XmlStep {
            allow_unrecognized: true,
            validate: false,
            unwrap: false,
            ..XmlStep::default()
        };
        let promoter = waybill_formats::step(&ReceiveStep::Xml(promoting), &self.schemas, catalog)?;
        self.load_map(settings, catalog, Some(promoter))
    }
}
