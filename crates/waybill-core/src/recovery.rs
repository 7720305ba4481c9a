//! What follows a failed attempt, for every kind of queue.

use std::time::Duration;

use crate::{Class, Failure, Ladder, Leg, Origin, Progress, Stage, code};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub ladder: Ladder,
    pub backup: Option<Ladder>,
    /// Whether a message that may have arrived is sent to the backup all the same.
    pub backup_when_in_doubt: bool,
    pub ending: Ending,
}

/// What is left when every retry is spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Suspend,
    ErrorMessage,
    ExceptionClass,
    Bury,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    Retry { progress: Progress, after: Duration },
    UseBackup,
    RunExceptionClass,
    PublishErrorMessage,
    Suspend,
    Bury,
}

/// What recovery needs to know of the attempt that failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempt {
    pub progress: Progress,
    pub origin: Origin,
    /// Whether an earlier attempt on this budget may have arrived.
    pub doubted: bool,
    /// How much longer a caller waits for the answer. No retry is planned past that.
    pub time_left: Option<Duration>,
}

pub fn recover(policy: &Policy, failure: &Failure, attempt: Attempt) -> Recovery {
    let leg = attempt.progress.leg;
    if leg == Leg::ExceptionClass || failure.class == Class::Unplayable {
        return Recovery::Bury;
    }
    let ladder = if leg == Leg::Backup {
        policy.backup.as_ref().unwrap_or(&policy.ladder)
    } else {
        &policy.ladder
    };
    if failure.class != Class::Permanent
        && let Some((progress, delay)) = ladder.after_failure(attempt.progress)
        && let after = delay.max(failure.retry_after.unwrap_or_default())
        && attempt.time_left.is_none_or(|left| after < left)
    {
        return Recovery::Retry { progress, after };
    }
    // Another transport would meet the same map and pipeline, and the same deadline.
    // A request whose response was too large has already arrived.
    let backup_may_help = failure.stage == Stage::Transmit
        && failure.code != code::TOO_LARGE
        && attempt.time_left != Some(Duration::ZERO);
    let in_doubt = attempt.doubted || failure.class == Class::InDoubt;
    if leg == Leg::Primary
        && backup_may_help
        && policy.backup.is_some()
        && (!in_doubt || policy.backup_when_in_doubt)
    {
        return Recovery::UseBackup;
    }
    end(policy.ending, attempt.origin)
}

/// Also decides failures on the way in, which are never retried.
pub fn end(ending: Ending, origin: Origin) -> Recovery {
    match ending {
        Ending::ErrorMessage if matches!(origin, Origin::Ordinary | Origin::Acknowledgement) => {
            Recovery::PublishErrorMessage
        }
        Ending::ErrorMessage | Ending::Suspend => Recovery::Suspend,
        Ending::ExceptionClass => Recovery::RunExceptionClass,
        Ending::Bury => Recovery::Bury,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Rung;

    fn ladder(first_tries: u32, tries: u32, minutes: &[u64]) -> Ladder {
        let rungs = minutes
            .iter()
            .zip(0..)
            .map(|(&delay, number)| Rung { number, delay: Duration::from_mins(delay) });
        Ladder { first_tries, tries, rungs: rungs.collect() }
    }

    fn policy(ladder: Ladder, backup: Option<Ladder>, ending: Ending) -> Policy {
        Policy { ladder, backup, backup_when_in_doubt: false, ending }
    }

    /// Fails every attempt: their number, the minutes waited, and the end.
    fn exhaust(policy: &Policy, class: Class) -> (u32, u64, Recovery) {
        let failure = Failure::new(class, "code", Stage::Transmit, "no");
        let (mut attempt, mut attempts, mut minutes) = (Attempt::default(), 0, 0);
        loop {
            attempts += 1;
            match recover(policy, &failure, attempt) {
                Recovery::Retry { progress, after } => {
                    attempt.progress = progress;
                    minutes += after.as_secs() / 60;
                }
                Recovery::UseBackup => {
                    attempt.progress = Progress { leg: Leg::Backup, ..Progress::default() }
                }
                end => return (attempts, minutes, end),
            }
        }
    }

    #[test]
    fn a_port_with_a_backup_makes_eight_attempts_in_thirty_minutes() {
        let policy = policy(ladder(1, 3, &[5]), Some(ladder(1, 3, &[5])), Ending::ErrorMessage);
        assert_eq!(exhaust(&policy, Class::Down), (8, 30, Recovery::PublishErrorMessage));
        assert_eq!(exhaust(&policy, Class::Permanent), (2, 0, Recovery::PublishErrorMessage));
    }

    #[test]
    fn a_message_in_doubt_reaches_the_backup_only_by_choice() {
        let mut policy = policy(ladder(1, 3, &[5]), Some(ladder(1, 3, &[])), Ending::Suspend);
        assert_eq!(exhaust(&policy, Class::InDoubt), (4, 15, Recovery::Suspend));
        policy.backup_when_in_doubt = true;
        assert_eq!(exhaust(&policy, Class::InDoubt), (5, 15, Recovery::Suspend));
    }

    #[test]
    fn an_unplayable_message_skips_the_exception_class_and_a_permanent_failure_does_not() {
        let policy = policy(ladder(3, 3, &[1, 2, 4, 8, 16]), None, Ending::ExceptionClass);
        assert_eq!(exhaust(&policy, Class::Transient), (18, 93, Recovery::RunExceptionClass));
        assert_eq!(exhaust(&policy, Class::Permanent), (1, 0, Recovery::RunExceptionClass));
        assert_eq!(exhaust(&policy, Class::Unplayable), (1, 0, Recovery::Bury));
    }

    #[test]
    fn a_failed_error_message_is_not_wrapped_again() {
        assert_eq!(end(Ending::ErrorMessage, Origin::ErrorReport), Recovery::Suspend);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_ladder_ends_after_exactly_its_budget(
            first in 1..5u32, tries in 1..5u32, minutes in prop::collection::vec(0..20u64, 0..6),
        ) {
            let policy = policy(ladder(first, tries, &minutes), None, Ending::Bury);
            let budget = (first + tries * minutes.len() as u32, u64::from(tries) * minutes.iter().sum::<u64>(), Recovery::Bury);
            prop_assert_eq!(exhaust(&policy, Class::Transient), budget);
        }
    }
}
