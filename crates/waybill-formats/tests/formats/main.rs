#![allow(clippy::unwrap_used)]

mod assembling;
mod csv;
mod encodings;
mod envelopes;
mod flat_files;
mod harness;
mod json;
mod json_documents;
mod lines;
mod loading;
mod promotion;
mod validation;
mod well_formed;
