//! BizTalk's standard functoids that compute a value. As there, an input that makes no sense gives the empty string.

mod cumulative;
mod date;
mod logic;
mod number;
mod text;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use smol_str::SmolStr;
use waybill_xslt::Value;

pub(crate) use self::cumulative::Totals;
use self::cumulative::{Action, Total};
use self::logic::{compare, truth};
use self::number::{binary, fold, unary};

pub(crate) struct Functoid {
    /// Its `Functoid-FID` in a `.btm`, or 0 if it has none of its own.
    id: u32,
    /// The name that BizTalk's XSLT calls it by.
    pub name: &'static str,
    pub arity: RangeInclusive<usize>,
    work: Work,
}

type Pure = fn(&[SmolStr]) -> Value;

enum Work {
    Pure(Pure),
    Cumulative(Action, Total),
}

const MANY: RangeInclusive<usize> = 1..=100;

const fn pure(id: u32, name: &'static str, arity: RangeInclusive<usize>, run: Pure) -> Functoid {
    Functoid { id, name, arity, work: Work::Pure(run) }
}

const fn cumulative(name: &'static str, action: Action, total: Total) -> Functoid {
    let arity = if matches!(action, Action::Add) { 2..=3 } else { 1..=1 };
    Functoid { id: 0, name, arity, work: Work::Cumulative(action, total) }
}

static ALL: &[Functoid] = &[
    pure(101, "StringFind", 2..=2, text::find),
    pure(102, "StringLeft", 2..=2, text::left),
    pure(103, "StringLowerCase", 1..=1, |a| text::recase(&a[0], char::to_lowercase)),
    pure(104, "StringRight", 2..=2, text::right),
    pure(105, "StringSize", 1..=1, |a| (a[0].encode_utf16().count() as f64).into()),
    pure(106, "StringSubstring", 3..=3, text::extract),
    pure(107, "StringConcat", MANY, |a| a.concat().into()),
    pure(108, "StringTrimLeft", 1..=1, |a| a[0].trim_start().into()),
    pure(109, "StringTrimRight", 1..=1, |a| a[0].trim_end().into()),
    pure(110, "StringUpperCase", 1..=1, |a| text::recase(&a[0], char::to_uppercase)),
    pure(111, "MathAbs", 1..=1, |a| unary(a, f64::abs)),
    pure(112, "MathInt", 1..=1, |a| unary(a, f64::floor)),
    pure(113, "MathMax", MANY, |a| fold(a, f64::max)),
    pure(114, "MathMin", MANY, |a| fold(a, f64::min)),
    pure(115, "MathMod", 2..=2, |a| binary(a, |x, y| x % y)),
    pure(116, "MathRound", 1..=2, number::round),
    pure(117, "MathSqrt", 1..=1, |a| unary(a, f64::sqrt)),
    pure(118, "MathAdd", MANY, |a| fold(a, |x, y| x + y)),
    pure(119, "MathSubtract", MANY, |a| fold(a, |x, y| x - y)),
    pure(120, "MathMultiply", MANY, |a| fold(a, |x, y| x * y)),
    pure(121, "MathDivide", 2..=2, |a| binary(a, |x, y| x / y)),
    pure(122, "DateAddDays", 2..=2, date::add_days),
    pure(123, "DateCurrentDate", 0..=0, |_| date::now("%Y-%m-%d")),
    pure(124, "DateCurrentTime", 0..=0, |_| date::now("%H:%M:%S")),
    pure(125, "DateCurrentDateTime", 0..=0, |_| date::now("%Y-%m-%dT%H:%M:%S")),
    pure(126, "ConvertAsc", 1..=1, text::code),
    pure(127, "ConvertChr", 1..=1, text::character),
    pure(128, "ConvertHex", 1..=1, |a| or_empty(number::whole(&a[0]).map(|n| format!("{n:X}")))),
    pure(129, "ConvertOct", 1..=1, |a| or_empty(number::whole(&a[0]).map(|n| format!("{n:o}")))),
    pure(130, "MathAtan", 1..=1, |a| unary(a, f64::atan)),
    pure(131, "MathCos", 1..=1, |a| unary(a, f64::cos)),
    pure(132, "MathSin", 1..=1, |a| unary(a, f64::sin)),
    pure(133, "MathTan", 1..=1, |a| unary(a, f64::tan)),
    pure(134, "MathExp", 1..=1, |a| unary(a, f64::exp)),
    pure(135, "MathLog", 1..=1, |a| unary(a, f64::ln)),
    pure(136, "MathExp10", 1..=1, |a| unary(a, |x| 10f64.powf(x))),
    pure(137, "MathLog10", 1..=1, |a| unary(a, f64::log10)),
    pure(138, "MathPow", 2..=2, |a| binary(a, f64::powf)),
    pure(139, "MathLogn", 2..=2, |a| binary(a, f64::log)),
    pure(311, "LogicalGt", 2..=2, |a| compare(a).is_some_and(Ordering::is_gt).into()),
    pure(312, "LogicalGte", 2..=2, |a| compare(a).is_some_and(Ordering::is_ge).into()),
    pure(313, "LogicalLt", 2..=2, |a| compare(a).is_some_and(Ordering::is_lt).into()),
    pure(314, "LogicalLte", 2..=2, |a| compare(a).is_some_and(Ordering::is_le).into()),
    pure(315, "LogicalEq", 2..=2, |a| compare(a).is_some_and(Ordering::is_eq).into()),
    pure(316, "LogicalNe", 2..=2, |a| compare(a).is_none_or(Ordering::is_ne).into()),
    pure(317, "LogicalIsString", 1..=1, |a| (!a[0].is_empty()).into()),
    pure(318, "LogicalIsDate", 1..=1, |a| date::parse(&a[0]).is_some().into()),
    pure(319, "LogicalIsNumeric", 1..=1, |a| number::parse(&a[0]).is_some().into()),
    pure(320, "LogicalOr", MANY, |a| a.iter().any(|each| truth(each)).into()),
    pure(321, "LogicalAnd", MANY, |a| a.iter().all(|each| truth(each)).into()),
    pure(705, "LogicalNot", 1..=1, |a| (!truth(&a[0])).into()),
    pure(0, "LogicalExistence", 1..=1, |a| truth(&a[0]).into()),
    cumulative("InitCumulativeSum", Action::Start, Total::Sum),
    cumulative("AddToCumulativeSum", Action::Add, Total::Sum),
    cumulative("GetCumulativeSum", Action::Get, Total::Sum),
    cumulative("InitCumulativeAvg", Action::Start, Total::Average),
    cumulative("AddToCumulativeAvg", Action::Add, Total::Average),
    cumulative("GetCumulativeAvg", Action::Get, Total::Average),
    cumulative("InitCumulativeMin", Action::Start, Total::Least),
    cumulative("AddToCumulativeMin", Action::Add, Total::Least),
    cumulative("GetCumulativeMin", Action::Get, Total::Least),
    cumulative("InitCumulativeMax", Action::Start, Total::Greatest),
    cumulative("AddToCumulativeMax", Action::Add, Total::Greatest),
    cumulative("GetCumulativeMax", Action::Get, Total::Greatest),
    cumulative("InitCumulativeConcat", Action::Start, Total::Text),
    cumulative("AddToCumulativeConcat", Action::Add, Total::Text),
    cumulative("GetCumulativeConcat", Action::Get, Total::Text),
];

impl Functoid {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|functoid| functoid.name == name)
    }

    pub fn numbered(id: u32) -> Option<&'static Self> {
        ALL.iter().find(|functoid| functoid.id == id && id != 0)
    }

    /// The number of arguments is within its arity.
    pub fn call(&self, arguments: &[Value], totals: &mut Totals) -> Result<Value, String> {
        let texts: Vec<_> = arguments.iter().map(Value::text).collect();
        match self.work {
            Work::Pure(run) => Ok(run(&texts)),
            Work::Cumulative(action, total) => totals.act(action, total, &texts),
        }
    }
}

fn or_empty(text: Option<String>) -> Value {
    text.unwrap_or_default().into()
}
