//! The admin API's description of itself.

use axum::response::Response;

use crate::reply::{JSON, typed};

const DOCUMENT: &str = include_str!("../../openapi.json");

pub(super) async fn document() -> Response {
    typed(JSON, DOCUMENT)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_route_is_described_and_nothing_else() {
        // A router lists its paths nowhere but in its debug form.
        let router = format!("{:?}", crate::admin::routes());
        let is_route =
            |text: &&str| text.starts_with('/') && *text != "/" && !text.contains("__private");
        let served: BTreeSet<&str> = router.split('"').filter(is_route).collect();
        let document: serde_json::Value = serde_json::from_str(DOCUMENT).unwrap();
        let described = document["paths"].as_object().unwrap().keys().map(String::as_str).collect();
        let odd: Vec<_> = served.symmetric_difference(&described).collect();
        assert!(odd.is_empty(), "the router and openapi.json differ in {odd:?}");
    }
}
