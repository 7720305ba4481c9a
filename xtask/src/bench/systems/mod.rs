//! One module a system: how it is started, and its best client pattern.

pub mod postgresql;
pub mod rabbitmq;
pub mod redis;
pub mod waybill;
