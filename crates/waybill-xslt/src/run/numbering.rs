//! `xsl:number`.

use super::{Focus, Run, address};
use crate::error::Result;
use crate::format::format_numerals;
use crate::program::{Level, Numbering};
use crate::tree::{Axis, Node, Test};
use crate::value::{number_to_text, round};

impl<'p> Run<'p> {
    pub(super) fn numbering(&mut self, numbering: &'p Numbering, focus: Focus) -> Result<String> {
        let numbers = match &numbering.value {
            Some(value) => match self.number(value, focus)? {
                number if (0.5..u64::MAX as f64).contains(&number) => vec![round(number) as u64],
                number => return Ok(number_to_text(number).into()),
            },
            None => self.place_in_document(numbering, focus.node)?,
        };
        let format = numbering
            .format
            .as_ref()
            .map(|format| self.text(format, focus))
            .transpose()?
            .unwrap_or_default();
        let grouping = match &numbering.grouping {
            Some((separator, size)) => {
                Some((self.text(separator, focus)?, self.number(size, focus)? as usize))
            }
            None => None,
        };
        format_numerals(
            &numbers,
            &format,
            grouping.as_ref().map(|(separator, size)| (separator.as_str(), *size)),
        )
    }

    fn place_in_document(&mut self, numbering: &'p Numbering, origin: &Node) -> Result<Vec<u64>> {
        if numbering.level == Level::Any {
            let count = self.count_back(numbering, origin, origin, 0)?;
            return Ok(if count == 0 { Vec::new() } else { vec![count] });
        }
        let mut numbers = Vec::new();
        for node in origin.walk(Axis::AncestorOrSelf, &Test::Any) {
            if node != *origin && self.is_boundary(numbering, &node)? {
                break;
            }
            if self.is_counted(numbering, &node, origin)? {
                numbers.push(self.count_back(numbering, &node, origin, numbers.len())?);
                if numbering.level == Level::Single {
                    break;
                }
            }
        }
        numbers.reverse();
        Ok(numbers)
    }

    /// Counts `start` and the nodes before it. Meeting the node last numbered ends the walk, so a list takes linear time.
    fn count_back(
        &mut self,
        numbering: &'p Numbering,
        start: &Node,
        origin: &Node,
        level: usize,
    ) -> Result<u64> {
        let slot = (address(numbering), level);
        let latest = self
            .counts
            .remove(&slot)
            .filter(|(node, _)| numbering.count.is_some() || is_alike(node, origin));
        let (mut count, mut next) = (0, Some(start.clone()));
        while let Some(node) = next {
            self.spend(1)?;
            if numbering.level == Level::Any && self.is_boundary(numbering, &node)? {
                break;
            }
            if let Some((_, earlier)) = latest.as_ref().filter(|(known, _)| *known == node) {
                count += earlier;
                break;
            }
            count += u64::from(self.is_counted(numbering, &node, origin)?);
            next = match numbering.level {
                Level::Any => node.previous(),
                _ => node.walk(Axis::PrecedingSibling, &Test::Any).next(),
            };
        }
        if numbering.is_stable {
            self.counts.insert(slot, (start.clone(), count));
        }
        Ok(count)
    }

    fn is_counted(&mut self, numbering: &'p Numbering, node: &Node, origin: &Node) -> Result<bool> {
        numbering
            .count
            .as_ref()
            .map_or_else(|| Ok(is_alike(node, origin)), |patterns| self.matches_any(patterns, node))
    }

    fn is_boundary(&mut self, numbering: &'p Numbering, node: &Node) -> Result<bool> {
        numbering.from.as_ref().map_or(Ok(false), |patterns| self.matches_any(patterns, node))
    }
}

fn is_alike(a: &Node, b: &Node) -> bool {
    a.kind() == b.kind() && a.name() == b.name()
}
