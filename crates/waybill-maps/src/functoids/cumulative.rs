//! The cumulative functoids: each is started, given its values one by one, and then read.

use std::collections::BTreeMap;

use smol_str::SmolStr;
use waybill_xslt::{Limits, Value};

use super::{number, or_empty};

#[derive(Clone, Copy)]
pub(super) enum Action {
    Start,
    Add,
    Get,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Total {
    Sum,
    Average,
    Least,
    Greatest,
    Text,
}

#[derive(Default)]
struct Running {
    number: Option<f64>,
    count: f64,
    text: String,
}

/// One run's totals, by kind and by the index that the stylesheet gives each.
#[derive(Default)]
pub(crate) struct Totals(BTreeMap<(Total, SmolStr), Running>);

impl Totals {
    pub(super) fn act(
        &mut self,
        action: Action,
        total: Total,
        inputs: &[SmolStr],
    ) -> Result<Value, String> {
        let running = self.0.entry((total, inputs[0].clone())).or_default();
        match (action, total) {
            (Action::Start, _) => *running = Running::default(),
            (Action::Add, Total::Text) => {
                running.text += &inputs[1];
                if running.text.len() > Limits::default().output_bytes {
                    return Err("a cumulative concatenation passed the limit on a string".into());
                }
                // BizTalk's stylesheets never read this, and a copy for each value would take quadratic time.
                return Ok("".into());
            }
            (Action::Add, _) => {
                if let Some(next) = number::parse(&inputs[1]) {
                    running.count += 1.0;
                    running.number = Some(running.number.map_or(next, |so_far| match total {
                        Total::Least => so_far.min(next),
                        Total::Greatest => so_far.max(next),
                        _ => so_far + next,
                    }));
                }
            }
            (Action::Get, _) => {}
        }
        Ok(match total {
            Total::Text => running.text.as_str().into(),
            Total::Average => {
                or_empty(running.number.map(|sum| number::print(sum / running.count)))
            }
            _ => or_empty(running.number.map(number::print)),
        })
    }
}
