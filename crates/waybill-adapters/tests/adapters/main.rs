#![cfg(test)]

mod command;
mod file_in;
mod file_out;
mod http;
mod intake;
mod support;
