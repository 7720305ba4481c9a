//! Senders and pull consumers.

use std::sync::LazyLock;

use reqwest::blocking::{Body, Client, RequestBuilder};
use reqwest::header::HeaderMap;

use super::{Broker, DEADLINE, Value, json, text, until};

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // No idle connections: another test's broker may get the port of one that was killed.
    let builder = Client::builder().no_proxy().pool_max_idle_per_host(0);
    builder.tls_certs_only([]).timeout(DEADLINE).build().unwrap()
});

/// A request with no token and no headers, to be sent with [`Answer::to`].
pub fn request(method: &str, url: &str) -> RequestBuilder {
    CLIENT.request(method.parse().unwrap(), url)
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    #[track_caller]
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, json: response.json().unwrap_or_default() }
    }

    /// The JSON of an answer that must have this status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.json);
        self.json
    }
}

impl Broker {
    /// A POST to `listen` with no token, to be completed and sent with [`Answer::to`].
    pub fn posting(&self, path: &str) -> RequestBuilder {
        request("POST", &format!("{}{path}", self.listen))
    }

    /// Posts a message that must be accepted, and returns the answer.
    #[track_caller]
    pub fn post(&self, path: &str, body: impl Into<Body>) -> Value {
        Answer::to(self.posting(path).body(body)).expect(202)
    }

    /// Posts JSON to `listen` with the admin's token: a pull or a recorded call.
    #[track_caller]
    pub fn post_json(&self, path: &str, body: &Value) -> Answer {
        Answer::to(self.posting(path).bearer_auth(&self.token).json(body))
    }

    /// One pull request, and the messages that it got.
    #[track_caller]
    pub fn pull(&self, port: &str, request: Value) -> Vec<Value> {
        let mut answer = self.post_json(&format!("/pull/{port}"), &request).expect(200);
        serde_json::from_value(answer["messages"].take()).unwrap()
    }

    /// Waits for `count` messages and leases them for longer than any test lasts.
    #[track_caller]
    pub fn lease(&self, port: &str, count: usize) -> Vec<Value> {
        let mut messages = Vec::new();
        until(&format!("{count} messages on {port}"), || {
            let max = (count - messages.len()).min(1000);
            messages.extend(self.pull(port, json!({"max": max, "wait": "1s", "lease": "10m"})));
            messages.len() == count
        });
        messages
    }

    /// Waits for `count` messages and acknowledges them.
    #[track_caller]
    pub fn take(&self, port: &str, count: usize) -> Vec<Value> {
        let messages = self.lease(port, count);
        self.ack(port, &messages);
        messages
    }

    #[track_caller]
    pub fn take_one(&self, port: &str) -> Value {
        self.take(port, 1).remove(0)
    }

    #[track_caller]
    pub fn ack(&self, port: &str, messages: &[Value]) {
        let receipts: Vec<_> = messages.iter().map(|message| text(&message["receipt"])).collect();
        self.pull(port, json!({"max": 0, "ack": receipts}));
    }

    #[track_caller]
    pub fn fail(&self, port: &str, message: &Value, description: &str, permanent: bool) {
        let receipt = &message["receipt"];
        let fail = json!({"receipt": receipt, "description": description, "permanent": permanent});
        self.pull(port, json!({"max": 0, "fail": [fail]}));
    }

    /// Asserts that nothing is ready on a pull port now.
    #[track_caller]
    pub fn assert_empty(&self, port: &str) {
        assert_eq!(self.pull(port, json!({"wait": "0s"})), Vec::<Value>::new(), "on {port}");
    }
}
