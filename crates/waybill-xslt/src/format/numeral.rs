//! The `format` attribute of `xsl:number`.

use super::push_digits;
use crate::error::{Error, Result};

/// Zero in ASCII, Arabic-Indic, Persian, Devanagari, Thai and full-width digits.
const ZEROS: [char; 6] = ['0', '\u{660}', '\u{6f0}', '\u{966}', '\u{e50}', '\u{ff10}'];
const ROMAN: [(u64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
/// The largest number that .NET writes in Roman numerals.
const MAX_ROMAN: u64 = 32767;

#[derive(Clone, Copy)]
enum Numeral {
    Decimal { zero: char, width: usize },
    Letters { first: u8 },
    Roman { upper: bool },
}

const PLAIN: Numeral = Numeral::Decimal { zero: '0', width: 1 };

pub(crate) fn check_numerals(format: &str) -> Result<()> {
    split(format).map(drop)
}

pub(crate) fn format_numerals(
    numbers: &[u64],
    format: &str,
    grouping: Option<(&str, usize)>,
) -> Result<String> {
    let (tokens, suffix) = split(format)?;
    let mut text = String::from(tokens.first().map_or(suffix, |(prefix, _)| prefix));
    for (index, &number) in numbers.iter().enumerate() {
        let token = index.min(tokens.len().saturating_sub(1));
        let (separator, numeral) = tokens.get(token).copied().unwrap_or(("", PLAIN));
        if index > 0 {
            text.push_str(if token == 0 { "." } else { separator });
        }
        numeral.push(&mut text, number, grouping);
    }
    Ok(text + suffix)
}

/// Each numeral with the punctuation before it, and the punctuation after the last.
fn split(mut format: &str) -> Result<(Vec<(&str, Numeral)>, &str)> {
    let mut tokens = Vec::new();
    while let Some(start) = format.find(char::is_alphanumeric) {
        let (punctuation, rest) = format.split_at(start);
        let token;
        (token, format) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
        tokens.push((punctuation, Numeral::named(token)?));
    }
    Ok((tokens, format))
}

impl Numeral {
    fn named(token: &str) -> Result<Self> {
        let is_padded_one = |zero: &char| {
            token.trim_start_matches(*zero).chars().map(u32::from).eq([u32::from(*zero) + 1])
        };
        Ok(match (token, ZEROS.into_iter().find(is_padded_one)) {
            (_, Some(zero)) => Self::Decimal { zero, width: token.chars().count() },
            ("a" | "A", _) => Self::Letters { first: token.as_bytes()[0] },
            ("i" | "I", _) => Self::Roman { upper: token == "I" },
            _ if token.is_ascii() => PLAIN,
            _ => {
                return Err(Error::run(
                    "xsl:number supports only digits, Latin letters and Roman numerals",
                ));
            }
        })
    }

    fn push(self, text: &mut String, mut number: u64, grouping: Option<(&str, usize)>) {
        let start = text.len();
        match self {
            Self::Decimal { zero, width } => {
                let digits = number.to_string();
                let padded = "0".repeat(width.saturating_sub(digits.len())) + &digits;
                push_digits(text, padded.as_bytes(), zero, grouping);
            }
            Self::Letters { first } if number > 0 => {
                while number > 0 {
                    text.insert(start, char::from(first + ((number - 1) % 26) as u8));
                    number = (number - 1) / 26;
                }
            }
            Self::Roman { upper } if (1..=MAX_ROMAN).contains(&number) => {
                for (value, letters) in ROMAN {
                    text.extend(std::iter::repeat_n(letters, (number / value) as usize));
                    number %= value;
                }
                if upper {
                    text[start..].make_ascii_uppercase();
                }
            }
            _ => PLAIN.push(text, number, grouping),
        }
    }
}
