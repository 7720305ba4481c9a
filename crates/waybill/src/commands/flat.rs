//! `parse` and `assemble`: one flat-file step, with no configuration.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use waybill_config::{Config, FlatFileAssembleStep, FlatFileStep, Problem, ReceiveStep, SendStep};
use waybill_core::{BodyWriter, Document, Failure, Output, Passage, Scope, Stage, Step, code};
use waybill_formats::Schemas;

use crate::output;

#[derive(Args)]
pub struct Files {
    /// A flat-file schema
    schema: PathBuf,
    file: PathBuf,
    /// The schema of a header
    #[arg(long, value_name = "SCHEMA")]
    header: Option<PathBuf>,
    /// The schema of a trailer
    #[arg(long, value_name = "SCHEMA")]
    trailer: Option<PathBuf>,
    /// The flat file's encoding, in place of the schema's code page
    #[arg(long)]
    encoding: Option<String>,
}

#[derive(Args)]
pub struct Parse {
    #[command(flatten)]
    files: Files,
    /// Do not validate the XML against the schema
    #[arg(long)]
    no_validate: bool,
}

impl Parse {
    /// Prints each document on a line. Nothing is printed unless all are good.
    pub fn run(self) -> Result<()> {
        let Parse { files, no_validate } = self;
        let settings = ReceiveStep::FlatFile(FlatFileStep {
            schema: entry(&files.schema),
            header: files.header.as_deref().map(entry),
            trailer: files.trailer.as_deref().map(entry),
            preserve_header: false,
            recoverable: false,
            max_failures: None,
            validate: !no_validate,
            promote: Default::default(),
            r#type: None,
            encoding: files.encoding.clone(),
        });
        let step = waybill_formats::step(&settings, &files.schemas()?, &Arc::default());
        files.print(&*step.map_err(refusal)?, b"\n")
    }
}

impl Files {
    pub fn assemble(self) -> Result<()> {
        let settings = SendStep::FlatFile(FlatFileAssembleStep {
            schema: Some(entry(&self.schema)),
            header: self.header.as_deref().map(entry),
            trailer: self.trailer.as_deref().map(entry),
            encoding: self.encoding.clone(),
            bom: false,
        });
        self.print(&*waybill_formats::send_step(&settings, &self.schemas()?).map_err(refusal)?, b"")
    }

    fn schemas(&self) -> Result<Arc<Schemas>> {
        let schemas =
            [&self.schema].into_iter().chain(&self.header).chain(&self.trailer).cloned().collect();
        let loaded = Schemas::load(&Config { schemas, ..Config::default() });
        Ok(Arc::new(loaded.map_err(|mut problems| refusal(problems.remove(0)))?))
    }

    fn print(&self, step: &dyn Step, after_each: &'static [u8]) -> Result<()> {
        let name = self.file.display();
        let body = fs::read(&self.file).with_context(|| format!("cannot read {name}"))?.into();
        let mut printed = Printed { bytes: Vec::new(), after_each, passage: Passage::default() };
        step.run(Document { body, ..Document::default() }, &mut printed)
            .map_err(|failure| anyhow!("{name}: {} ({})", failure.description, failure.code))?;
        output::stream(printed.bytes.as_slice())
    }
}

fn entry(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn refusal(problem: Problem) -> anyhow::Error {
    anyhow!(problem.message)
}

struct Printed {
    bytes: Vec<u8>,
    after_each: &'static [u8],
    passage: Passage,
}

impl Output for Printed {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        let bytes = document.body.load(u64::MAX).map_err(|error| self.io_failure(error))?;
        self.bytes.extend(bytes.iter().chain(self.after_each));
        Ok(())
    }

    fn reject(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        Err(failure)
    }

    fn suspend(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        Err(failure)
    }

    fn consume(&mut self, _: Document) -> Result<(), Failure> {
        Ok(())
    }

    fn passage(&mut self) -> &mut Passage {
        &mut self.passage
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        unreachable!("only scripts have effects")
    }

    fn body_writer(&self) -> BodyWriter {
        BodyWriter::default()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        Failure::permanent(code::INTERNAL, Stage::Disassemble, error.to_string())
    }
}
