use foldhash::HashMap;

use crate::filter::Expression;
use crate::{Context, Filter, Name, Value};

/// Finds the filters that a message matches, at a cost that follows those and not all that exist.
///
/// Each filter is filed under anchors: clauses of which at least one holds whenever the filter does.
pub struct Subscriptions<T> {
    subscribers: Vec<(T, Filter)>,
    by_property: HashMap<Name, Anchored>,
    /// Filters with no anchor, such as `not exists P`.
    unanchored: Vec<usize>,
}

#[derive(Default)]
struct Anchored {
    by_value: HashMap<Value, Vec<usize>>,
    any_value: Vec<usize>,
}

type Anchor<'a> = (&'a Name, Option<&'a Value>);

impl<T: Copy> Subscriptions<T> {
    pub fn new(subscribers: Vec<(T, Filter)>) -> Self {
        let mut sharers: HashMap<Anchor, usize> = HashMap::default();
        for (_, filter) in &subscribers {
            filter.root.each_clause(&mut |name, values| {
                for anchor in values.iter().map(Some).chain([None]) {
                    *sharers.entry((name, anchor)).or_default() += 1;
                }
            });
        }
        let mut by_property: HashMap<Name, Anchored> = HashMap::default();
        let mut unanchored = Vec::new();
        for (index, (_, filter)) in subscribers.iter().enumerate() {
            let Some(anchors) = anchors(&filter.root, filter.ignore_case, &sharers) else {
                unanchored.push(index);
                continue;
            };
            for (name, value) in anchors {
                let anchored = by_property.entry(name.clone()).or_default();
                match value {
                    Some(value) => anchored.by_value.entry(value.clone()).or_default().push(index),
                    None => anchored.any_value.push(index),
                }
            }
        }
        Subscriptions { subscribers, by_property, unanchored }
    }

    pub fn all(&self) -> &[(T, Filter)] {
        &self.subscribers
    }

    pub fn is_empty(&self) -> bool {
        self.subscribers.is_empty()
    }

    /// Each matching subscriber once, in the order that they were given.
    pub fn matching(&self, context: &Context) -> Vec<T> {
        let mut candidates = self.unanchored.clone();
        for property in context.iter().filter(|property| property.promoted) {
            if let Some(anchored) = self.by_property.get(&property.name) {
                candidates.extend(&anchored.any_value);
                candidates.extend(anchored.by_value.get(&property.value).into_iter().flatten());
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        let candidates = candidates.into_iter().map(|index| &self.subscribers[index]);
        candidates
            .filter(|(_, filter)| filter.matches(context))
            .map(|(subscriber, _)| *subscriber)
            .collect()
    }
}

fn anchors<'a>(
    expression: &'a Expression,
    ignore_case: bool,
    sharers: &HashMap<Anchor, usize>,
) -> Option<Vec<Anchor<'a>>> {
    match expression {
        Expression::Not(_) => None,
        Expression::Or(parts) => parts
            .iter()
            .map(|part| anchors(part, ignore_case, sharers))
            .collect::<Option<Vec<_>>>()
            .map(|all| all.concat()),
        // The clause that the fewest filters share leaves the fewest to try.
        Expression::And(parts) => {
            parts.iter().filter_map(|part| anchors(part, ignore_case, sharers)).min_by_key(
                |anchors| anchors.iter().map(|anchor| (sharers[anchor], anchor.1.is_none())).max(),
            )
        }
        clause => {
            let mut found = Vec::new();
            clause.each_clause(&mut |name, values| {
                if values.is_empty() || ignore_case {
                    found.push((name, None));
                } else {
                    found.extend(values.iter().map(|value| (name, Some(value))));
                }
            });
            Some(found)
        }
    }
}
