//! The steps, held against the `openssl` command.

#![allow(clippy::unwrap_used)]

mod bad_input;
mod keys;
mod mime;
mod office;
mod parties;
mod reading;
mod trust;
mod writing;
