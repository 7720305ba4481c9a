//! Numbers as text: `format-number()` and `xsl:number`.

mod decimal;
mod numeral;

pub(crate) use decimal::DecimalFormat;
pub(crate) use numeral::{check_numerals, format_numerals};

/// Appends ASCII `digits` in the script that `zero` belongs to, with a separator between groups of the given size.
fn push_digits(text: &mut String, digits: &[u8], zero: char, grouping: Option<(&str, usize)>) {
    for (index, digit) in digits.iter().enumerate() {
        if let Some((separator, size)) = grouping
            && index > 0
            && (digits.len() - index).is_multiple_of(size)
        {
            text.push_str(separator);
        }
        text.extend(char::from_u32(u32::from(zero) + u32::from(digit - b'0')));
    }
}
