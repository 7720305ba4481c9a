#![cfg(test)]

mod command;
mod dynamic;
mod file_in;
mod file_order;
mod file_out;
mod http;
mod intake;
mod responses;
mod support;
