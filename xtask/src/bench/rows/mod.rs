//! One module a row: its work, its targets and its table.

mod backlog;
mod end_to_end;
mod files;
mod large;
mod orchestration;
mod ordered;
mod parked;
mod script;
mod storm;
mod subscriptions;
mod two_way;
mod xml;

use anyhow::Result;

use super::{Bench, Row};

/// Measures a row and returns its table.
pub async fn measure(bench: &Bench, row: Row) -> Result<String> {
    match row {
        Row::EndToEnd => end_to_end::table(bench).await,
        Row::Storm => storm::table(bench).await,
        Row::Backlog => backlog::table(bench).await,
        Row::Parked => parked::table(bench).await,
        Row::Script => script::table(bench).await,
        Row::Orchestration => orchestration::table(bench).await,
        Row::Subscriptions => subscriptions::table(bench).await,
        Row::Files => files::table(bench).await,
        Row::Large => large::table(bench).await,
        Row::Xml => xml::table(bench).await,
        Row::TwoWay => two_way::table(bench).await,
        Row::Ordered => ordered::table(bench).await,
    }
}
