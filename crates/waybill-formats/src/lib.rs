//! The steps that read and write formats, and the schemas that they read by.
//!
//! Each disassembler first brings the body to UTF-8 (`text`), then streams through it. Places are byte offsets
//! until something fails; only then are lines counted (`cursor`).

mod csv;
mod cursor;
mod dates;
mod encoding;
mod flat;
mod json;
mod lines;
mod plain;
mod records;
mod schema;
mod settings;
mod stop;
mod text;
mod xml;

use std::sync::Arc;

use waybill_config::{Problem, ReceiveStep, SendStep};
use waybill_core::{Catalog, Step};

pub use schema::Schemas;

/// Builds one step. A problem's path starts inside the step's entry in the pipeline: `["xml", "promote", NAME]`.
pub fn step(
    settings: &ReceiveStep,
    schemas: &Arc<Schemas>,
    catalog: &Arc<Catalog>,
) -> Result<Arc<dyn Step>, Problem> {
    let step = match settings {
        ReceiveStep::Xml(xml) => xml::Disassembler::new(xml, schemas, catalog).map(shared),
        ReceiveStep::Validate(validate) => xml::Validator::new(validate, schemas).map(shared),
        ReceiveStep::Json(json) => json::Json::new(json, schemas, catalog).map(shared),
        ReceiveStep::JsonToXml(convert) => json::ToXml::new(convert).map(shared),
        ReceiveStep::Csv(csv) => csv::Disassembler::new(csv, schemas, catalog).map(shared),
        ReceiveStep::FlatFile(flat) => flat::Disassembler::new(flat, schemas, catalog).map(shared),
        ReceiveStep::Lines(lines) => lines::Lines::new(lines).map(shared),
        ReceiveStep::Smime(_) | ReceiveStep::ResolveParty(_) | ReceiveStep::Script(_) => {
            Err(Problem::error("this step reads no format"))
        }
    };
    step.map_err(|problem| problem.under([settings.key()]))
}

/// A problem's path starts as [`step`]'s does.
pub fn send_step(settings: &SendStep, schemas: &Arc<Schemas>) -> Result<Arc<dyn Step>, Problem> {
    let step = match settings {
        SendStep::Xml(xml) => xml::Assembler::new(xml, schemas).map(shared),
        SendStep::FlatFile(flat) => flat::Assembler::new(flat, schemas).map(shared),
        SendStep::Csv(csv) => csv::Assembler::new(csv).map(shared),
        SendStep::Json(json) => Ok(shared(json::FromXml::new(json, schemas))),
        SendStep::Smime(_) | SendStep::Script(_) => {
            Err(Problem::error("this step writes no format"))
        }
    };
    step.map_err(|problem| problem.under([settings.key()]))
}

fn shared(step: impl Step + 'static) -> Arc<dyn Step> {
    Arc::new(step)
}
