use super::{FilterError, Operator};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword, a property's name or an unquoted constant.
    Word(&'a str),
    Quoted(String),
    Operator(Operator),
    Mark(char),
    End,
}

const OPERATORS: [(&str, Operator); 6] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

/// Tokens with their offsets. The last is always [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>, FilterError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let offset = text.len() - rest.len();
        let (token, length) = if let Some((symbol, operator)) =
            OPERATORS.iter().find(|(s, _)| rest.starts_with(s))
        {
            (Token::Operator(*operator), symbol.len())
        } else if "()[],".contains(first) {
            (Token::Mark(first), 1)
        } else if first == '"' || first == '\'' {
            quoted(rest, first).ok_or_else(|| {
                FilterError::new(offset, "this string never ends", "add the closing quote")
            })?
        } else if is_in_word(first) {
            let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            (Token::Word(&rest[..length]), length)
        } else {
            return Err(FilterError::new(offset, format!("unexpected `{first}`"), cure_for(first)));
        };
        tokens.push((offset, token));
        rest = rest[length..].trim_start();
    }
    tokens.push((text.len(), Token::End));
    Ok(tokens)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "._-+:".contains(c)
}

fn cure_for(symbol: char) -> &'static str {
    match symbol {
        '=' => "compare with `==`",
        '&' => "write `and`",
        '|' => "write `or`",
        '!' => "write `not`",
        _ => "put a string between straight quotes",
    }
}

/// A backslash escapes only the quote and itself, so that paths can be written as they are.
fn quoted(text: &str, quote: char) -> Option<(Token<'_>, usize)> {
    let mut value = String::new();
    let mut chars = text.char_indices().skip(1).peekable();
    while let Some((index, c)) = chars.next() {
        if c == quote {
            return Some((Token::Quoted(value), index + 1));
        }
        let escaped = chars.next_if(|&(_, next)| c == '\\' && (next == quote || next == '\\'));
        value.push(escaped.map_or(c, |(_, next)| next));
    }
    None
}
