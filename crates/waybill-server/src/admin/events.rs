//! Events as JSON Lines.

use std::io::{self, Write};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Query, State};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;
use waybill_engine::Engine;

use super::Broker;
use crate::api::EventsQuery;
use crate::reply::{Rejection, Reply, blocking, typed};

const PAGE: usize = 512;

struct Feed {
    engine: Arc<Engine>,
    after: u64,
    news: watch::Receiver<()>,
}

pub(super) async fn events(
    State(Broker { engine, .. }): State<Broker>,
    Query(EventsQuery { mut after, last, follow }): Query<EventsQuery>,
) -> Reply {
    if let Some(last) = last {
        let engine = engine.clone();
        after = after.max(blocking(move || Ok(engine.newest_event()?)).await?.saturating_sub(last));
    }
    let mut feed = Feed { news: engine.watch_events(), engine, after };
    // Read before the answer begins, while a failure can still be told as one.
    let first = feed.page(false).await?;
    let rest = stream::try_unfold(feed, move |mut feed| async move {
        feed.page(follow).await.map(|page| page.map(|page| (page, feed)))
    });
    let rest = rest.map_err(|rejection| io::Error::other(rejection.document.detail));
    Ok(typed("application/x-ndjson", Body::from_stream(stream::iter(first.map(Ok)).chain(rest))))
}

impl Feed {
    /// None once there are no more events; with `wait`, not before the engine closes.
    async fn page(&mut self, wait: bool) -> Result<Option<Bytes>, Rejection> {
        loop {
            self.news.mark_unchanged();
            let (engine, after) = (self.engine.clone(), self.after);
            let is_last_look = !wait || engine.is_closing();
            let events = blocking(move || Ok(engine.events(after, PAGE)?)).await?;
            if let Some((last, _)) = events.last() {
                self.after = *last;
                return Ok(Some(lines(&events)));
            }
            if is_last_look || self.news.changed().await.is_err() {
                return Ok(None);
            }
        }
    }
}

/// Each event is a JSON object with some members, and `seq` goes in before them.
fn lines(events: &[(u64, Bytes)]) -> Bytes {
    let mut lines = Vec::new();
    for (seq, event) in events {
        write!(lines, r#"{{"seq":{seq},"#).expect("a Vec takes any write");
        lines.extend_from_slice(event.strip_prefix(b"{").unwrap_or(event));
        lines.push(b'\n');
    }
    lines.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_event_is_a_line_with_its_number() {
        let events = [(7, r#"{"type":"dead"}"#.into()), (8, r#"{"type":"moved"}"#.into())];
        assert_eq!(
            lines(&events),
            "{\"seq\":7,\"type\":\"dead\"}\n{\"seq\":8,\"type\":\"moved\"}\n"
        );
    }
}
