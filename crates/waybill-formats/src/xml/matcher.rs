//! Follows paths as elements open and close.

use super::reader::Name;
use super::xpath::XPath;

/// A path's next step, to be tried on the children of one element.
#[derive(Clone, Copy)]
struct Attempt {
    path: usize,
    step: usize,
    /// How many children have counted towards the step's position.
    seen: u64,
}

pub(super) struct Matcher<'a> {
    paths: Vec<&'a XPath>,
    /// The attempts of every open element, outermost first; each element's are in order of path and step.
    attempts: Vec<Attempt>,
    /// Where each open element's attempts start.
    starts: Vec<usize>,
}

impl<'a> Matcher<'a> {
    pub fn new(paths: Vec<&'a XPath>) -> Self {
        let attempts = (0..paths.len()).map(|path| Attempt { path, step: 0, seen: 0 }).collect();
        Matcher { paths, attempts, starts: Vec::new() }
    }

    /// Calls `matched` with the index of each path whose steps lead to this element.
    pub fn enter(&mut self, name: Name<'_>, mut matched: impl FnMut(usize)) {
        let (parent, own) = (self.starts.last().copied().unwrap_or(0), self.attempts.len());
        self.starts.push(own);
        for index in parent..own {
            let attempt = &mut self.attempts[index];
            let Attempt { path, step: at, .. } = *attempt;
            let steps = &self.paths[path].steps;
            let step = &steps[at];
            let counts = step.among.matches(name);
            attempt.seen += u64::from(counts);
            let fits = counts
                && step.position.is_none_or(|position| position == attempt.seen)
                && step.then.matches(name);
            let mut try_below = |step| {
                let last = self.attempts[own..].last();
                if last.is_none_or(|last| (last.path, last.step) != (path, step)) {
                    self.attempts.push(Attempt { path, step, seen: 0 });
                }
            };
            if step.any_depth {
                try_below(at);
            }
            if fits && at + 1 < steps.len() {
                try_below(at + 1);
            } else if fits {
                matched(path);
            }
        }
    }

    pub fn leave(&mut self) {
        if let Some(own) = self.starts.pop() {
            self.attempts.truncate(own);
        }
    }
}
