//! `xsl:sort`.

use std::cmp::Ordering;

use icu_collator::options::CollatorOptions;
use icu_collator::preferences::CollationCaseFirst;
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use icu_locale_core::Locale;
use smol_str::SmolStr;

use super::{Focus, Run};
use crate::error::{Error, Result};
use crate::program::Sort;
use crate::tree::Node;
use crate::xpath::Expr;

/// The settings of one `xsl:sort`.
pub(crate) struct SortRule {
    descending: bool,
    /// Absent for numbers.
    collator: Option<CollatorBorrowed<'static>>,
}

impl SortRule {
    /// A setting that `evaluate` has no value for keeps its default.
    pub fn new<'p>(
        sort: &'p Sort,
        mut evaluate: impl FnMut(&'p Expr) -> Result<Option<SmolStr>>,
    ) -> Result<Self> {
        let mut setting =
            |expression: &'p Option<Expr>| expression.as_ref().map_or(Ok(None), &mut evaluate);
        let mut choice =
            |expression, attribute: &str, default: &str, other: &str| match setting(expression)? {
                Some(value) if value == other => Ok(true),
                Some(value) if value != default => {
                    Err(Error::run(format!("`{attribute}` must be {default} or {other}")))
                }
                _ => Ok(false),
            };
        let descending = choice(&sort.order, "order", "ascending", "descending")?;
        let upper_first = choice(&sort.case_order, "case-order", "lower-first", "upper-first")?;
        if choice(&sort.data_type, "data-type", "text", "number")? {
            return Ok(Self { descending, collator: None });
        }
        let unknown = || Error::run("`lang` is not a language tag");
        let locale = match setting(&sort.language)?.filter(|tag| !tag.is_empty()) {
            Some(tag) => tag.parse().map_err(|_| unknown())?,
            None => Locale::UNKNOWN,
        };
        let mut preferences = CollatorPreferences::from(locale);
        preferences.case_first = upper_first.then_some(CollationCaseFirst::Upper);
        let collator =
            Collator::try_new(preferences, CollatorOptions::default()).map_err(|_| unknown())?;
        Ok(Self { descending, collator: Some(collator) })
    }
}

#[derive(PartialEq, PartialOrd)]
enum SortKey {
    /// NaN is `None`, which comes first.
    Number(Option<f64>),
    Text(Vec<u8>),
}

impl<'p> Run<'p> {
    pub(super) fn sort(
        &mut self,
        nodes: &[Node],
        sorts: &'p [Sort],
        outer: Focus,
    ) -> Result<Vec<Node>> {
        let mut columns = Vec::new();
        for sort in sorts {
            let rule = SortRule::new(sort, |setting| self.text(setting, outer).map(Some))?;
            let keys = Focus::each(nodes).map(|focus| self.sort_key(&sort.select, &rule, focus));
            columns.push((keys.collect::<Result<Vec<_>>>()?, rule.descending));
        }
        let mut order: Vec<_> = (0..nodes.len()).collect();
        order.sort_by(|&a, &b| {
            let orderings = columns.iter().map(|(keys, descending)| {
                if *descending {
                    keys[b].partial_cmp(&keys[a])
                } else {
                    keys[a].partial_cmp(&keys[b])
                }
            });
            orderings.flatten().find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
        });
        Ok(order.into_iter().map(|index| nodes[index].clone()).collect())
    }

    fn sort_key(&mut self, select: &'p Expr, rule: &SortRule, focus: Focus) -> Result<SortKey> {
        let Some(collator) = &rule.collator else {
            return Ok(SortKey::Number(
                Some(self.number(select, focus)?).filter(|number| !number.is_nan()),
            ));
        };
        let text = self.text(select, focus)?;
        let mut key = Vec::with_capacity(text.len() + 8);
        let Ok(()) = collator.write_sort_key_to(&text, &mut key);
        Ok(SortKey::Text(key))
    }
}
