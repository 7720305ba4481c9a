//! XPath 1.0 and XSLT 1.0, with .NET's choices wherever the standards leave one.
//!
//! A stylesheet is compiled to a [`Draft`], which lists its script blocks and the host functions that it calls.
//! Linking those calls gives a [`Stylesheet`], which threads share. Each run brings its own [`Host`].
//!
//! ```
//! use waybill_xslt::{Draft, Host, Options, Value};
//!
//! struct Counter(f64);
//! impl Host for Counter {
//!     fn call(&mut self, _function: usize, _arguments: &[Value]) -> Result<Value, String> {
//!         self.0 += 1.0;
//!         Ok(self.0.into())
//!     }
//! }
//!
//! let text = r#"<n xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:my="urn:my"
//!     xsl:exclude-result-prefixes="my"><xsl:value-of select="my:next() + /a"/></n>"#;
//! let stylesheet = Draft::from_text(text, "count.xsl", None)?.link(|call| (call.name == "next").then_some(0))?;
//! let output = stylesheet.transform(b"<a>41</a>", &mut Counter(0.0), &Options::default())?;
//! assert!(output.bytes.ends_with(b"<n>42</n>"));
//! # Ok::<(), waybill_xslt::Error>(())
//! ```

mod compile;
mod error;
mod folder;
mod format;
mod host;
mod name;
mod options;
mod output;
mod program;
mod query;
mod run;
mod stylesheet;
mod tree;
mod value;
mod xpath;

pub use error::{Error, ErrorKind, Place};
pub use host::{Call, Host, NoHost, Script};
pub use name::Name;
pub use options::{Limits, Options};
pub use output::{Method, Output};
pub use query::XPath;
pub use stylesheet::{Draft, Stylesheet};
pub use tree::{Kind, Node, decode};
pub use value::{NodeSet, Value, number_to_text, text_to_number};

/// Runs one level of a recursion, on a further piece of stack if the thread's own is nearly spent.
#[inline]
fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
