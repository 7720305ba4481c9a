//! Waybill as users meet it: the real binary, in a temporary folder, on loopback.

#![allow(clippy::unwrap_used)]

mod freight;
mod support;

mod acknowledgements;
mod auditing;
mod commands;
mod diagnosing;
mod documentation;
mod dynamic;
mod failed_messages;
mod files;
mod groups;
mod incidents;
mod interchanges;
mod jobs;
mod large;
mod lifecycle;
mod maps;
mod monitoring;
mod openapi;
mod orchestrations;
mod ordered;
mod outages;
mod pulling;
mod queued;
mod records;
mod rehearsing;
mod reloading;
mod repairing;
mod requests;
mod retention;
mod retries;
mod routing;
mod scheduling;
mod security;
mod signing_in;
mod steps;
mod two_way;
