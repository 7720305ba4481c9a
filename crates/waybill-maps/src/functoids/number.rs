//! Numbers as the .NET Framework reads and prints them, in its invariant culture.

use smol_str::SmolStr;
use waybill_xslt::Value;

use super::or_empty;

/// Takes spaces around the number, a sign, commas after its first digit, and an exponent.
pub(super) fn parse(text: &str) -> Option<f64> {
    let text = text.trim_ascii();
    match text {
        "NaN" => return Some(f64::NAN),
        "Infinity" => return Some(f64::INFINITY),
        "-Infinity" => return Some(f64::NEG_INFINITY),
        _ => {}
    }
    let (whole, rest) = text.split_at(text.find(['.', 'e', 'E']).unwrap_or(text.len()));
    let number: f64 =
        if whole.contains(',') && !whole.trim_start_matches(['+', '-']).starts_with(',') {
            (whole.replace(',', "") + rest).parse().ok()?
        } else {
            text.parse().ok()?
        };
    number.is_finite().then_some(number)
}

pub(super) fn whole(text: &str) -> Option<i32> {
    parse(text).map(|number| number as i32)
}

/// Fifteen significant digits, with an exponent from 1E+15 up and from 1E-05 down.
pub(super) fn print(number: f64) -> String {
    if !number.is_finite() || number == 0.0 {
        return waybill_xslt::number_to_text(number).into();
    }
    let rounded = format!("{number:.14e}");
    let (digits, exponent) = rounded.split_once('e').expect("it was printed with an exponent");
    match exponent.parse::<i32>().expect("an exponent is a number") {
        -4..=14 => rounded.parse::<f64>().expect("it was printed from a number").to_string(),
        exponent => {
            format!("{}E{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
    }
}

fn finite(number: Option<f64>) -> Value {
    or_empty(number.filter(|number| number.is_finite()).map(print))
}

pub(super) fn unary(inputs: &[SmolStr], operation: fn(f64) -> f64) -> Value {
    finite(parse(&inputs[0]).map(operation))
}

pub(super) fn binary(inputs: &[SmolStr], operation: fn(f64, f64) -> f64) -> Value {
    finite(parse(&inputs[0]).zip(parse(&inputs[1])).map(|(x, y)| operation(x, y)))
}

pub(super) fn fold(inputs: &[SmolStr], operation: fn(f64, f64) -> f64) -> Value {
    let numbers = inputs.iter().map(|input| parse(input));
    or_empty(numbers.reduce(|x, y| Some(operation(x?, y?))).flatten().map(print))
}

/// Halves go to the even neighbour.
pub(super) fn round(inputs: &[SmolStr]) -> Value {
    let places = inputs.get(1).map_or(Some(0), |places| whole(places));
    let scale = places.filter(|places| (0..=15).contains(places)).map(|places| 10f64.powi(places));
    finite(parse(&inputs[0]).zip(scale).map(|(x, scale)| (x * scale).round_ties_even() / scale))
}
