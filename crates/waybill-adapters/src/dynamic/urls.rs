//! Which URLs a prefix covers. A URL that a server might read as another one is refused.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use waybill_config::{HttpTransport, Problem};

use crate::http::Endpoint;

const MAX_BYTES: usize = 32 << 10;

pub(super) struct UrlPrefix {
    url: Url,
    pub endpoint: Endpoint,
}

impl UrlPrefix {
    pub fn new(text: &str, timeout: Duration) -> Result<Self, Problem> {
        let refuse = |why: &str| {
            Problem::error(format!("this is not a URL prefix: {why}"))
                .help("write a folder, or a prefix such as https://partner.example.org/orders")
        };
        let url = parse(text).map_err(refuse)?;
        if url.query().is_some() {
            return Err(refuse("it has a query"));
        }
        if url.as_str().contains('*') {
            return Err(refuse("`*` is not a wildcard here"));
        }
        let settings = HttpTransport { timeout, ..HttpTransport::new(url.as_str()) };
        let endpoint = Endpoint::new(&settings).map_err(|problem| refuse(&problem.message))?;
        Ok(UrlPrefix { url, endpoint })
    }

    pub fn covers(&self, url: &Url) -> bool {
        let mut asked = url.path().split('/').map(percent_decode_str);
        let mut allowed = self.url.path().trim_end_matches('/').split('/').map(percent_decode_str);
        url.origin() == self.url.origin()
            && allowed.all(|segment| asked.next().is_some_and(|other| other.eq(segment)))
    }
}

/// Looks at the text as written, because the parser resolves dot segments and drops tabs and line breaks.
pub(super) fn parse(text: &str) -> Result<Url, &'static str> {
    if text.len() > MAX_BYTES {
        return Err("it is longer than 32KiB");
    }
    if text.contains(|c: char| c.is_control() || c == '\\' || c == '#') {
        return Err("it holds `#`, `\\` or a control character");
    }
    let (_, rest) = text.split_once("://").unwrap_or_default();
    let mut parts = rest.split('?').next().unwrap_or_default().split('/');
    if parts.next().is_none_or(|authority| authority.is_empty() || authority.contains('@')) {
        return Err("it has a user name, or no host");
    }
    if !parts.all(is_plain) {
        return Err("its path holds `.`, `..` or an encoded `/`, `\\` or `%`");
    }
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("it is not a valid http:// or https:// URL")
}

/// Some servers decode twice, drop `;parameters`, or trim a segment before they resolve it.
fn is_plain(segment: &str) -> bool {
    percent_decode_str(segment).decode_utf8().is_ok_and(|decoded| {
        let name = decoded.split(';').next().unwrap_or_default();
        let only_dots = name.contains('.') && name.chars().all(|c| c == '.' || c.is_whitespace());
        !only_dots && !decoded.contains(|c: char| c.is_control() || matches!(c, '/' | '\\' | '%'))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn allows(prefix: &str, url: &str) -> bool {
        let prefix = UrlPrefix::new(prefix, Duration::from_secs(1)).unwrap();
        parse(url).is_ok_and(|url| prefix.covers(&url))
    }

    #[test]
    fn spellings_of_one_url_are_alike() {
        for url in
            ["https://a.test/in", "HTTPS://A.test:443/in/", "https://a.test/%69n/7?next=/../x"]
        {
            assert!(allows("https://a.test/in/", url) && allows("https://a.test", url), "{url}");
        }
    }

    #[test]
    fn another_scheme_host_port_or_segment_is_not_covered() {
        for url in [
            "http://a.test/in",
            "https://a.test:444/in",
            "https://a.test.b.test/in",
            "https://a.test@b.test/in",
            "https://user@a.test/in",
            "https:///user@a.test/in",
            "https://a.test/inner",
            "https://a.test/IN",
            "https://a.test/",
            "https://a.test//in",
            "https://a.test?/in",
        ] {
            assert!(!allows("https://a.test/in", url), "{url}");
        }
    }

    #[test]
    fn no_spelling_of_a_parent_passes() {
        for rest in [
            "../in",
            "%2e%2E/x",
            ".%2e/x",
            "..;a/x",
            "..%2fx",
            "..%5cx",
            "..\\x",
            ".\t./x",
            "%252e%252e/x",
            "%c0%ae%c0%ae/x",
            ".. ",
            "%00",
        ] {
            assert!(!allows("https://a.test/in", &format!("https://a.test/in/{rest}")), "{rest}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_allowed_is_sent_under_the_prefix(rest in r"(/|/|\.|\.\.|%2e|%2f|\\|@|:|;|\?|#| |in|x){0,6}") {
            let text = format!("https://a.test/in{rest}");
            if allows("https://a.test/in", &text) {
                let url = parse(&text).unwrap();
                prop_assert_eq!(url.host_str(), Some("a.test"));
                prop_assert!(url.path() == "/in" || url.path().starts_with("/in/"));
            }
        }
    }
}
