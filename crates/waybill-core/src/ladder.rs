use std::time::Duration;

use serde::{Deserialize, Serialize};

/// `first_tries` attempts back to back, then `tries` on each rung, with that rung's delay before each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ladder {
    pub first_tries: u32,
    pub tries: u32,
    pub rungs: Vec<Rung>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rung {
    /// Ascending, but with gaps where an application's retry queues were removed.
    pub number: u32,
    pub delay: Duration,
}

/// How far an item has come. The default is a fresh budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub leg: Leg,
    /// None during the first tries.
    pub rung: Option<u32>,
    /// Failures on this rung.
    pub failed: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leg {
    #[default]
    Primary,
    Backup,
    ExceptionClass,
}

impl Ladder {
    pub fn rung(&self, number: u32) -> Option<Rung> {
        self.rungs.iter().copied().find(|rung| rung.number == number)
    }

    /// Where the attempt after a failed one is made, and after what wait. None when the ladder is spent.
    pub fn after_failure(&self, progress: Progress) -> Option<(Progress, Duration)> {
        let again = Progress { failed: progress.failed + 1, ..progress };
        match progress.rung.map(|number| self.rung(number)) {
            None if again.failed < self.first_tries => Some((again, Duration::ZERO)),
            Some(Some(rung)) if again.failed < self.tries => Some((again, rung.delay)),
            _ => {
                let next = self.rungs.iter().find(|rung| Some(rung.number) > progress.rung)?;
                Some((
                    Progress { leg: progress.leg, rung: Some(next.number), failed: 0 },
                    next.delay,
                ))
            }
        }
    }
}
