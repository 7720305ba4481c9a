//! The steps that read and write formats, and the schemas that they read by.
//!
//! Each disassembler first brings the body to UTF-8 (`text`), then streams through it. Places are byte offsets
//! until something fails; only then are lines counted (`cursor`).

mod cursor;
mod json;
mod lines;
mod schema;
mod settings;
mod stop;
mod text;
mod xml;

use std::sync::Arc;

use waybill_config::{Problem, ReceiveStep, XmlAssembleStep};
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
        ReceiveStep::Json(json) => json::Json::new(json, catalog).map(shared),
        ReceiveStep::Lines(lines) => lines::Lines::new(lines).map(shared),
        ReceiveStep::Smime(_) | ReceiveStep::ResolveParty(_) | ReceiveStep::Script(_) => {
            Err(Problem::error("this step reads no format"))
        }
    };
    step.map_err(|problem| problem.under([settings.key()]))
}

/// A problem's path starts as [`step`]'s does.
pub fn xml_assembler(
    settings: &XmlAssembleStep,
    schemas: &Arc<Schemas>,
) -> Result<Arc<dyn Step>, Problem> {
    xml::Assembler::new(settings, schemas).map(shared).map_err(|problem| problem.under(["xml"]))
}

fn shared(step: impl Step + 'static) -> Arc<dyn Step> {
    Arc::new(step)
}
