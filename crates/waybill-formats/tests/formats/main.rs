#![allow(clippy::unwrap_used)]

mod assembling;
mod encodings;
mod envelopes;
mod harness;
mod json;
mod lines;
mod loading;
mod promotion;
mod validation;
mod well_formed;
