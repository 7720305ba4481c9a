//! `format-number()`.

use smol_str::{SmolStr, format_smolstr};

use super::push_digits;
use crate::error::{Error, Result};

#[derive(Clone, PartialEq)]
pub(crate) struct DecimalFormat {
    pub decimal_separator: char,
    pub grouping_separator: char,
    pub minus_sign: char,
    pub percent: char,
    pub per_mille: char,
    pub zero_digit: char,
    pub digit: char,
    pub pattern_separator: char,
    pub infinity: SmolStr,
    pub not_a_number: SmolStr,
}

#[derive(Default)]
struct Picture {
    prefix: String,
    suffix: String,
    has_digits: bool,
    min_integer: usize,
    min_fraction: usize,
    max_fraction: usize,
    has_point: bool,
    group_size: Option<usize>,
    /// The power of ten that a percent or per-mille sign multiplies by.
    scale: isize,
}

impl DecimalFormat {
    pub const STANDARD: Self = Self {
        decimal_separator: '.',
        grouping_separator: ',',
        minus_sign: '-',
        percent: '%',
        per_mille: '‰',
        zero_digit: '0',
        digit: '#',
        pattern_separator: ';',
        infinity: SmolStr::new_static("Infinity"),
        not_a_number: SmolStr::new_static("NaN"),
    };

    pub fn format(&self, number: f64, pattern: &str) -> Result<String> {
        let mut characters = pattern.chars();
        let positive = self.picture(&mut characters)?;
        let negative =
            (!characters.as_str().is_empty()).then(|| self.picture(&mut characters)).transpose()?;
        if pattern.is_empty() || characters.next().is_some() {
            return Err(invalid_pattern());
        }
        if number.is_nan() {
            return Ok(self.not_a_number.to_string());
        }
        let negative = negative.as_ref().filter(|_| number < 0.0);
        let affixes = negative.unwrap_or(&positive);
        let picture = negative.filter(|picture| picture.has_digits).unwrap_or(&positive);
        let digits = number.is_finite().then(|| rounded_digits(number.abs(), picture));
        let mut text = String::new();
        // .NET gives no sign to a number that rounds to zero.
        if number < 0.0
            && negative.is_none()
            && digits.as_ref().is_none_or(|digits| !digits.is_empty())
        {
            text.push(self.minus_sign);
        }
        text.push_str(&affixes.prefix);
        match digits {
            Some(digits) => self.push_number(&mut text, digits, picture),
            None => text.push_str(&self.infinity),
        }
        Ok(text + &affixes.suffix)
    }

    fn push_number(&self, text: &mut String, mut digits: Vec<u8>, picture: &Picture) {
        let padding = (picture.min_integer + picture.max_fraction).saturating_sub(digits.len());
        digits.splice(..0, std::iter::repeat_n(b'0', padding));
        let (integer, mut fraction) = digits.split_at(digits.len() - picture.max_fraction);
        while let (true, [shorter @ .., b'0']) = (fraction.len() > picture.min_fraction, fraction) {
            fraction = shorter;
        }

        let mut buffer = [0; 4];
        let separator = &*self.grouping_separator.encode_utf8(&mut buffer);
        push_digits(
            text,
            integer,
            self.zero_digit,
            picture.group_size.map(|size| (separator, size)),
        );
        if !fraction.is_empty() {
            text.push(self.decimal_separator);
            push_digits(text, fraction, self.zero_digit, None);
        }
    }

    /// Reads up to and including the next pattern separator.
    fn picture(&self, characters: &mut std::str::Chars) -> Result<Picture> {
        let (mut picture, mut quoted) = (Picture::default(), false);
        while let Some(c) = characters.next() {
            let is_digit = c == self.digit || c == self.zero_digit;
            if c == '\'' && !characters.as_str().starts_with('\'') {
                quoted = !quoted;
            } else if !quoted && c == self.pattern_separator {
                break;
            } else if quoted
                || !(is_digit || c == self.decimal_separator || c == self.grouping_separator)
            {
                match c {
                    '\'' => drop(characters.next()),
                    _ if !quoted && c == self.percent => picture.scale = 2,
                    _ if !quoted && c == self.per_mille => picture.scale = 3,
                    _ => {}
                }
                let past_number = picture.has_digits || picture.has_point;
                (if past_number { &mut picture.suffix } else { &mut picture.prefix }).push(c);
            } else if !picture.suffix.is_empty() {
                if is_digit {
                    return Err(invalid_pattern());
                }
                picture.suffix.push(c);
            } else {
                self.take_number_symbol(&mut picture, c)?;
            }
        }
        Ok(picture)
    }

    fn take_number_symbol(&self, picture: &mut Picture, symbol: char) -> Result<()> {
        if symbol == self.decimal_separator {
            if std::mem::replace(&mut picture.has_point, true) {
                return Err(invalid_pattern());
            }
        } else if symbol == self.grouping_separator {
            if !picture.has_point {
                picture.group_size = Some(0);
            }
        } else if picture.has_point {
            picture.has_digits = true;
            picture.max_fraction += 1;
            if symbol == self.zero_digit {
                picture.min_fraction = picture.max_fraction;
            }
        } else {
            picture.has_digits = true;
            picture.group_size = picture.group_size.map(|size| size + 1);
            if symbol == self.zero_digit || picture.min_integer > 0 {
                picture.min_integer += 1;
            }
        }
        Ok(())
    }
}

fn invalid_pattern() -> Error {
    Error::run("the pattern given to format-number() is invalid")
}

/// The number in units of the picture's last place, with no leading zeros. As in .NET, it is first cut to
/// 15 significant digits, and then a half goes away from zero: 1.005 to two places is 1.01.
fn rounded_digits(number: f64, picture: &Picture) -> Vec<u8> {
    let scientific = format_smolstr!("{number:.14e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: isize = exponent.parse().expect("the exponent is an integer");
    let Ok(kept) = usize::try_from(exponent + 1 + picture.scale + picture.max_fraction as isize)
    else {
        return Vec::new();
    };
    // The leading zero takes a carry.
    let mut digits: Vec<u8> =
        std::iter::once(b'0').chain(mantissa.bytes().filter(u8::is_ascii_digit)).collect();
    let rounds_up = digits.get(kept + 1).is_some_and(|digit| *digit >= b'5');
    digits.resize(kept + 1, b'0');
    if rounds_up && let Some(place) = digits.iter().rposition(|digit| *digit != b'9') {
        digits[place] += 1;
        digits[place + 1..].fill(b'0');
    }
    digits.drain(..digits.iter().take_while(|digit| **digit == b'0').count());
    digits
}
