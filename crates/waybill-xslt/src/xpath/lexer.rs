//! Splits an expression into tokens, by the rules of XPath 1.0 section 3.7.

use super::Operator;
use crate::name::ncname_length;
use crate::value::text_to_number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Punctuation.
    Mark(&'static str),
    Operator(Operator),
    /// A QName, `*` or `prefix:*`.
    Name(&'a str),
    Variable(&'a str),
    Literal(&'a str),
    Number(f64),
    End,
}

const MARKS: [&str; 12] = ["//", "::", "..", "/", ".", "(", ")", "[", "]", "@", ",", "|"];
const SIGNS: [(&str, Operator); 8] = [
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("+", Operator::Add),
    ("-", Operator::Subtract),
];
/// Operators only where they follow an operand, and otherwise names.
const WORDS: [(&str, Operator); 5] = [
    ("*", Operator::Multiply),
    ("or", Operator::Or),
    ("and", Operator::And),
    ("div", Operator::Divide),
    ("mod", Operator::Modulo),
];

/// The tokens, each with the text from its start onward. The last is `End`.
pub(super) fn tokenize(source: &str) -> Result<Vec<(Token<'_>, &str)>, &str> {
    let mut tokens: Vec<(Token, &str)> = Vec::new();
    let mut rest = source.trim_ascii_start();
    while !rest.is_empty() {
        let after_operand = match tokens.last() {
            None | Some((Token::Operator(_), _)) => false,
            Some((Token::Mark(mark), _)) => matches!(*mark, ")" | "]" | "." | ".."),
            Some(_) => true,
        };
        let (token, length) = next(rest, after_operand).ok_or(rest)?;
        tokens.push((token, rest));
        rest = rest[length..].trim_ascii_start();
    }
    tokens.push((Token::End, ""));
    Ok(tokens)
}

fn next(text: &str, after_operand: bool) -> Option<(Token<'_>, usize)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    if digits(text.strip_prefix('.').unwrap_or(text)) > 0 {
        let whole = digits(text);
        let length =
            whole + text[whole..].strip_prefix('.').map_or(0, |fraction| 1 + digits(fraction));
        return Some((Token::Number(text_to_number(&text[..length])), length));
    }
    if let Some(body) = text.strip_prefix(['"', '\'']) {
        let length = body.find(&text[..1])?;
        return Some((Token::Literal(&body[..length]), length + 2));
    }
    if let Some(name) = text.strip_prefix('$') {
        let length = name_length(name)?;
        return Some((Token::Variable(&name[..length]), length + 1));
    }
    if let Some(mark) = MARKS.iter().find(|mark| text.starts_with(**mark)) {
        return Some((Token::Mark(mark), mark.len()));
    }
    if let Some((sign, operator)) = SIGNS.iter().find(|(sign, _)| text.starts_with(sign)) {
        return Some((Token::Operator(*operator), sign.len()));
    }
    let name = &text[..name_length(text)?];
    let word = WORDS.iter().find(|(word, _)| after_operand && *word == name);
    Some((word.map_or(Token::Name(name), |(_, operator)| Token::Operator(*operator)), name.len()))
}

fn name_length(text: &str) -> Option<usize> {
    let part = |text: &str| {
        Some(if text.starts_with('*') { 1 } else { ncname_length(text) })
            .filter(|length| *length > 0)
    };
    let first = part(text)?;
    Some(text[first..].strip_prefix(':').and_then(part).map_or(first, |second| first + 1 + second))
}
