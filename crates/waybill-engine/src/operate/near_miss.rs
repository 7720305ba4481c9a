//! The subscriptions that came nearest to taking a message.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use waybill_core::filter::{Cause, Miss};
use waybill_core::{Context, Identity, Name, QueueId, Value};

use crate::plan::{Owner, Plan, Position};

const NEAREST: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NearMiss {
    pub subscriber: SmolStr,
    /// Those that failed. None did where the filter matches.
    pub clauses: Vec<Clause>,
    /// What else keeps the message from it, in words.
    pub obstacles: Vec<String>,
}

/// Values are written as in a filter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    pub clause: String,
    pub property: Name,
    pub wanted: Vec<String>,
    /// None where the property is absent, or not for this reader.
    pub found: Option<String>,
    pub cause: Cause,
    pub explanation: String,
}

pub(super) fn nearest(
    plan: &Plan,
    context: &Context,
    identity: &Identity,
    is_open: bool,
) -> Vec<NearMiss> {
    let is_for_notices = |name: &Name| {
        ["ErrorReport.", "Event.", "BTS.Ack"].iter().any(|prefix| name.starts_with(prefix))
    };
    let mut ranked: Vec<_> = (plan.routes.filters().iter())
        .map(|(queue, filter)| (*queue, filter.shortfall(context)))
        .filter(|(_, gap)| {
            !gap.misses
                .iter()
                .any(|miss| miss.cause == Cause::Absent && is_for_notices(&miss.property))
        })
        .collect();
    ranked.sort_by_key(|(_, gap)| (gap.distance(), Reverse(gap.held)));
    let near = ranked.into_iter().take(NEAREST).map(|(queue, gap)| NearMiss {
        subscriber: plan.queue_name(queue, ""),
        obstacles: obstacles(plan, queue, identity),
        clauses: (gap.misses.into_iter())
            .map(|miss| {
                let is_shown = is_open || !plan.catalog.reveals_body(&miss.property);
                Clause::new(miss, context, is_shown)
            })
            .collect(),
    });
    near.collect()
}

fn obstacles(plan: &Plan, id: QueueId, identity: &Identity) -> Vec<String> {
    let Some(queue) = plan.queues.get(&id) else { return Vec::new() };
    let (name, mut found) = (&queue.name, Vec::new());
    if queue.switch.get() == Position::Unenlisted {
        found.push(format!(
            "{name} is unenlisted, so it has no subscription: `waybill start {name}`"
        ));
    }
    if let Owner::Group(members) = &queue.owner {
        found.extend(members.iter().flat_map(|&member| obstacles(plan, member, identity)));
    } else if !queue.grants.body {
        found.push(format!("{name} has `body: false`, so it never counts as taking a message"));
    } else {
        let lacking = identity.certificates.iter();
        let lacking = lacking.filter(|needed| !queue.grants.certificates.contains(needed));
        found.extend(lacking.map(|needed| {
            format!("{name} is not granted the certificate {needed}: add it to its `certificates`")
        }));
    }
    found
}

impl Clause {
    fn new(
        Miss { clause, property, wanted, cause }: Miss,
        context: &Context,
        is_shown: bool,
    ) -> Self {
        let value = context.get(&property);
        let found = value.filter(|_| is_shown).map(Value::quoted);
        // That a secret nearly equals a constant would give it away.
        let is_hidden = !is_shown && !matches!(cause, Cause::Absent | Cause::Unpromoted);
        let cause = if is_hidden { Cause::Value } else { cause };
        let is = format!("{property} is {}", found.as_deref().unwrap_or("sensitive"));
        let explanation = match cause {
            Cause::Case => format!("{is}, which differs only in case; see `ignore_case`"),
            Cause::Blanks => format!("{is}, which differs only in blanks"),
            Cause::CaseAndBlanks => format!("{is}, which differs only in case and blanks"),
            Cause::Type => format!(
                "{is}, which is compared as {}; declare its type under `properties`",
                value.map(Value::kind).unwrap_or_default()
            ),
            Cause::Unpromoted => format!("{is}, but is not promoted, so no filter sees it"),
            Cause::Absent => match context.iter().find(|other| resembles(&other.name, &property)) {
                Some(other) => format!("{property} is absent; the message has {}", other.name),
                None => format!("{property} is absent: nothing promoted it from this message"),
            },
            Cause::Excluded => format!("{is}, which the filter excludes"),
            Cause::Value => is,
        };
        let wanted = wanted.iter().map(Value::quoted).collect();
        Clause { clause, property, wanted, found, cause, explanation }
    }
}

/// The same name, but for its case or its prefix.
fn resembles(one: &str, other: &str) -> bool {
    let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
    last(one) == last(other)
}
