//! Waybill as users meet it: the real binary, in a temporary folder, on loopback.

#![allow(clippy::unwrap_used)]

mod support;

mod lifecycle;
