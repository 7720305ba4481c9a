//! The configuration that most tests need: one receive port, `in`, and some send ports.
//!
//! Each `settings` is YAML, as it would stand between braces.

use std::fmt;

use super::Destination;

/// A filter that takes every ordinary message.
pub const ALL: &str = "exists BTS.ReceivePortName";

#[derive(Clone, Default)]
pub struct Config {
    top: Vec<String>,
    routes_failures: bool,
    receiving: String,
    locations: Vec<String>,
    send_ports: Vec<String>,
}

impl Config {
    /// With the location `web`, at the path `/in`.
    pub fn web(settings: &str) -> Self {
        Config::default().location("web", "http: { path: /in }", settings)
    }

    /// With the location `drop`, on the folder `in`.
    pub fn folder(settings: &str) -> Self {
        Config::default().location("drop", "file: { folder: in, settle: 20ms }", settings)
    }

    pub fn location(mut self, name: &str, from: &str, settings: &str) -> Self {
        self.locations.push(format!("{name}: {{ from: {{ {from} }}, {settings} }}"));
        self
    }

    /// The receive port routes its failed messages.
    pub fn routing_failures(self) -> Self {
        Config { routes_failures: true, ..self }
    }

    /// Further settings of the receive port.
    pub fn receiving(self, settings: &str) -> Self {
        Config { receiving: settings.to_owned(), ..self }
    }

    pub fn port(mut self, name: &str, filter: &str, to: &str, settings: &str) -> Self {
        let port = format!("{name}: {{ filter: '{filter}', to: {{ {to} }}, {settings} }}");
        self.send_ports.push(port);
        self
    }

    pub fn pull(self, name: &str, filter: &str) -> Self {
        self.port(name, filter, "pull: {}", "")
    }

    /// Adds the pull port `errors`, which takes every error message.
    pub fn errors(self) -> Self {
        self.pull("errors", r#"ErrorReport.ErrorType == "FailedMessage""#)
    }

    /// Adds a port that posts every ordinary message.
    pub fn push(self, name: &str, destination: &Destination, settings: &str) -> Self {
        self.port(name, ALL, &destination.transport(), settings)
    }

    /// Adds a top-level key.
    pub fn top(mut self, line: &str) -> Self {
        self.top.push(line.to_owned());
        self
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.top.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        let (routes, locations) = (self.routes_failures, self.locations.join(", "));
        writeln!(f, "receive_ports:")?;
        write!(f, "  in: {{ route_failed_messages: {routes}, locations: {{ {locations} }}, ")?;
        writeln!(f, "{} }}", self.receiving)?;
        writeln!(f, "send_ports: {{ {} }}", self.send_ports.join(", "))
    }
}
