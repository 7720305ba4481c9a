//! `conformance` and `model` hold for every store, and see only `dyn Store`. `sqlite` is about its files.
#![cfg(test)]

mod conformance;
mod fixtures;
mod model;
mod sqlite;
