//! What the HTML output method knows of HTML 4.

use percent_encoding::{AsciiSet, utf8_percent_encode};

use super::Charset;
use super::escape::{Context, escape};
use crate::error::Result;

const VOID_ELEMENTS: &str = "area base basefont br col frame hr img input isindex link meta param";
const BOOLEAN_ATTRIBUTES: &str = "checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected";
const URI_ATTRIBUTES: &str =
    "action archive background cite classid codebase data href longdesc profile src usemap";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

pub(super) fn is_void(element: &str) -> bool {
    is_among(VOID_ELEMENTS, element)
}

pub(super) fn holds_raw_text(element: &str) -> bool {
    is_among("script style", element)
}

/// Writes what follows an attribute's name.
pub(super) fn attribute_value(
    out: &mut String,
    name: &str,
    value: &str,
    charset: Charset,
) -> Result<()> {
    if name.eq_ignore_ascii_case(value) && is_among(BOOLEAN_ATTRIBUTES, name) {
        return Ok(());
    }
    out.push_str("=\"");
    if is_among(URI_ATTRIBUTES, name) {
        escape(
            out,
            &utf8_percent_encode(value, &AsciiSet::EMPTY).to_string(),
            Context::HtmlAttribute,
            charset,
        )?;
    } else {
        escape(out, value, Context::HtmlAttribute, charset)?;
    }
    out.push('"');
    Ok(())
}
