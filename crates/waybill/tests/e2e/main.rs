//! Waybill as users meet it: the real binary, in a temporary folder, on loopback.

#![allow(clippy::unwrap_used)]

mod freight;
mod support;

mod commands;
mod diagnosing;
mod documentation;
mod failed_messages;
mod files;
mod interchanges;
mod large;
mod lifecycle;
mod monitoring;
mod orchestrations;
mod pulling;
mod queued;
mod reloading;
mod repairing;
mod requests;
mod retention;
mod retries;
mod routing;
