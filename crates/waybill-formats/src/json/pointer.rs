//! JSON Pointers (RFC 6901).

use waybill_config::Problem;
use waybill_core::Name;

/// A property, and where a document holds its value.
pub(super) struct Pointer {
    pub name: Name,
    pub text: String,
    pub tokens: Vec<Token>,
}

pub(crate) struct Token {
    pub key: String,
    /// The key read as an array index, if it is one.
    pub index: Option<usize>,
}

impl Pointer {
    pub fn parse(name: Name, text: &str) -> Result<Pointer, Problem> {
        if !text.is_empty() && !text.starts_with('/') {
            return Err(Problem::error("a JSON Pointer starts with `/`")
                .help("write the keys and indexes from the top, such as `/lines/0/sku`"));
        }
        if let Some((offset, _)) =
            text.match_indices('~').find(|(at, _)| !text[at + 1..].starts_with(['0', '1']))
        {
            return Err(Problem::error("in a JSON Pointer, `~` starts an escape")
                .help("write `~0` for `~`, and `~1` for a `/` within a key")
                .offset(offset));
        }
        let tokens = text.split('/').skip(1).map(|token| Token {
            key: token.replace("~1", "/").replace("~0", "~"),
            index: token.parse().ok().filter(|index: &usize| index.to_string() == token),
        });
        Ok(Pointer { name, text: text.into(), tokens: tokens.collect() })
    }
}
