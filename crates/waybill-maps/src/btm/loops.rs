//! Infers the source loops around each target node, as BizTalk's compiler does.
//!
//! A source node is a loop if it repeats, or is an optional record. A loop stands for itself and those around it, and
//! the root stands for none. Each field asks for the loop of its links. A record takes the innermost loop that its
//! fields agree on, and asks its own parent for the next one out.

use super::Result;
use super::grid::{Grid, Input, Kind};
use super::tree::{ROOT, Tree};

const MAX_CHAIN: usize = 200;

/// What an input depends on.
#[derive(Clone, Default)]
struct Reach {
    sources: Vec<usize>,
    innermost: usize,
    /// A flattening value mapping keeps its loop to its own field.
    flattens: bool,
    /// It passes through a value mapping.
    chooses: bool,
}

pub(super) struct Loops<'a> {
    grid: &'a Grid,
    source: &'a Tree,
    target: &'a Tree,
    fields_are_records: bool,
    reaches: Vec<Option<Reach>>,
    /// For each looping functoid in progress: its inputs, and the one in hand.
    pub branches: Vec<(Vec<usize>, usize)>,
}

impl<'a> Loops<'a> {
    pub fn new(
        grid: &'a Grid,
        source: &'a Tree,
        target: &'a Tree,
        fields_are_records: bool,
    ) -> Result<Self> {
        let reaches = vec![None; grid.functoids.len()];
        let mut loops =
            Loops { grid, source, target, fields_are_records, reaches, branches: Vec::new() };
        (0..grid.functoids.len()).try_for_each(|functoid| loops.trace(functoid, 0))?;
        Ok(loops)
    }

    pub fn is_loop(&self, node: usize) -> bool {
        let node = &self.source[node];
        node.repeats || node.optional && (node.is_record || self.fields_are_records)
    }

    /// The innermost loop at or around a source node.
    pub fn at(&self, node: usize) -> usize {
        self.source.lineage(node).find(|&each| self.is_loop(each)).unwrap_or(ROOT)
    }

    pub fn around(&self, node: usize) -> usize {
        self.source[node].parent.map_or(ROOT, |parent| self.at(parent))
    }

    pub fn of(&self, input: &Input) -> usize {
        self.reach(input).innermost
    }

    /// The source nodes that an index functoid's numbers apply to, innermost first.
    pub fn indexed(&self, node: usize, numbers: usize) -> Vec<usize> {
        let own = &self.source[node];
        let lineage = self.source.lineage(node).skip(usize::from(!own.repeats && !own.is_record));
        lineage.take(numbers).filter(|&each| each != ROOT).collect()
    }

    /// The source node within which a cumulative functoid gathers its values.
    pub fn scope(&self, inputs: &[Input]) -> usize {
        let levels = match inputs.get(1) {
            Some(Input::Constant(levels)) => levels.trim().parse().unwrap_or(0),
            _ => 0,
        };
        let first = self.reach(&inputs[0]).sources.first().copied().filter(|_| levels > 0);
        first.and_then(|first| self.source.lineage(first).nth(levels)).unwrap_or(ROOT)
    }

    /// A target node's links, less those that belong to another input of a looping functoid in progress.
    pub fn links(&self, node: usize) -> Vec<&'a Input> {
        let belongs = |input: &&Input| {
            let sources = self.reach(input).sources;
            self.branches.iter().all(|(inputs, current)| {
                let owner = |&source: &usize| {
                    self.source.lineage(source).find(|each| inputs.contains(each))
                };
                let owners: Vec<_> = sources.iter().filter_map(owner).collect();
                owners.is_empty() || owners.contains(current)
            })
        };
        self.grid.links.get(&node).into_iter().flatten().filter(belongs).collect()
    }

    /// Whether anything is written at or within a target node.
    pub fn is_used(&self, node: usize) -> bool {
        self.grid.constants.contains_key(&node)
            || !self.links(node).is_empty()
            || self.has_content(node)
    }

    pub fn has_content(&self, node: usize) -> bool {
        self.target[node].children.iter().any(|&child| self.is_used(child))
    }

    /// The loop around a target record.
    pub fn wanted(&self, node: usize) -> usize {
        self.wish(node).filter(|_| node != ROOT).unwrap_or(ROOT)
    }

    /// The loop around the one value that a link gives. Outside it, a field takes the first of what repeats.
    pub fn for_value(&self, node: usize, link: &Input) -> usize {
        let (reach, own) = (self.reach(link), &self.target[node]);
        let is_one_path =
            reach.sources.iter().all(|&each| self.source.holds(self.at(each), reach.innermost));
        if own.repeats || reach.flattens || self.has_content(node) {
            reach.innermost
        } else if is_one_path
            && own.parent == Some(ROOT)
            && self.asked_within(ROOT).iter().all(|&each| each == reach.innermost)
        {
            // The root cannot repeat, so it leaves its loop to each field.
            reach.innermost
        } else if reach.chooses {
            self.repeating(reach.innermost)
        } else {
            ROOT
        }
    }

    /// None where nothing at or within the node comes from the source.
    fn wish(&self, node: usize) -> Option<usize> {
        let own = self.links(node).into_iter().map(|input| self.reach(input));
        let own = own.filter(|reach| {
            !reach.flattens && (!reach.sources.is_empty() || reach.innermost != ROOT)
        });
        let mut loops: Vec<_> = own.map(|reach| reach.innermost).collect();
        if loops.iter().all(|&each| each == ROOT) {
            loops =
                Some(self.asked_within(node)).filter(|asked| !asked.is_empty()).unwrap_or(loops);
        }
        // An optional record counts only if all depend on it.
        let shared =
            loops.iter().copied().reduce(|one, other| self.source.common_ancestor(one, other))?;
        let repeating = loops.iter().map(|&each| self.repeating(each));
        Some(self.agree(&repeating.chain([shared]).collect::<Vec<_>>()))
    }

    fn repeating(&self, node: usize) -> usize {
        self.source.lineage(node).find(|&each| self.source[each].repeats).unwrap_or(ROOT)
    }

    /// The loops that a target node's children ask of it.
    fn asked_within(&self, node: usize) -> Vec<usize> {
        let is_looped = |input: &&Input| {
            matches!(self.grid.kind(input), Some(Kind::Looping | Kind::Table { .. }))
        };
        let asked = |&child: &usize| {
            let wish = self.wish(child)?;
            Some(if self.links(child).iter().any(is_looped) {
                ROOT
            } else if self.target[child].repeats || self.has_content(child) {
                self.around(wish)
            } else {
                wish
            })
        };
        self.target[node].children.iter().filter_map(asked).collect()
    }

    /// The innermost of loops that nest, or else the innermost around all of those that part ways.
    fn agree(&self, loops: &[usize]) -> usize {
        let is_innermost = |&&one: &&usize| {
            !loops.iter().any(|&other| other != one && self.source.holds(one, other))
        };
        let innermost = loops.iter().filter(is_innermost).copied();
        self.at(innermost
            .reduce(|one, other| self.source.common_ancestor(one, other))
            .unwrap_or(ROOT))
    }

    fn reach(&self, input: &Input) -> Reach {
        match input {
            Input::Constant(_) => Reach::default(),
            Input::Node(node, _) => {
                Reach { sources: vec![*node], innermost: self.at(*node), ..Reach::default() }
            }
            Input::Functoid(index) => self.reaches[*index].clone().unwrap_or_default(),
        }
    }

    fn trace(&mut self, index: usize, chain: usize) -> Result<()> {
        let functoid = &self.grid.functoids[index];
        if self.reaches[index].is_some() {
            return Ok(());
        }
        if chain > MAX_CHAIN {
            return Err(format!(
                "{} is in a circle, or a chain of over {MAX_CHAIN}",
                functoid.place
            ));
        }
        let mut reach = Reach::default();
        for input in &functoid.inputs {
            if let Input::Functoid(earlier) = input {
                self.trace(*earlier, chain + 1)?;
            }
            let Reach { mut sources, innermost, flattens, chooses } = self.reach(input);
            sources.retain(|source| !reach.sources.contains(source));
            reach.sources.extend(sources);
            reach.flattens |= flattens;
            reach.chooses |= chooses;
            if self.source.holds(reach.innermost, innermost) {
                reach.innermost = innermost;
            }
        }
        match (&functoid.kind, &functoid.inputs[..]) {
            (Kind::ValueMapping { flattens }, _) => {
                reach.flattens |= flattens;
                reach.chooses = true;
            }
            (Kind::RecordCount | Kind::TableExtractor, _) => reach = Reach::default(),
            (Kind::Cumulative(_), inputs) => {
                reach = Reach { innermost: self.at(self.scope(inputs)), ..Reach::default() };
            }
            (Kind::Table { .. }, [scope, ..]) => reach = self.reach(scope),
            (Kind::Existence, [Input::Node(node, _)]) if !self.source[*node].repeats => {
                reach.innermost = self.around(*node);
            }
            (Kind::Index, [Input::Node(node, _), numbers @ ..]) => {
                let outermost = self.indexed(*node, numbers.len()).last().copied();
                let mut loops: Vec<_> = numbers.iter().map(|number| self.of(number)).collect();
                loops.push(self.around(outermost.unwrap_or(ROOT)));
                reach.innermost = self.agree(&loops);
            }
            _ => {}
        }
        self.reaches[index] = Some(reach);
        Ok(())
    }
}
