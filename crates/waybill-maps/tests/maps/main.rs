#![allow(clippy::unwrap_used)]

mod compiling;
mod functions;
mod project;
