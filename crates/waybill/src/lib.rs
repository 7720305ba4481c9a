//! The `waybill` program: a [`Broker`] made of the [`StandardParts`], and the commands that run and steer it.

mod broker;
mod cli;
mod client;
mod commands;
mod output;
mod parts;
mod trust;

pub use broker::{Broker, Presence};
pub use cli::main;
pub use parts::StandardParts;
