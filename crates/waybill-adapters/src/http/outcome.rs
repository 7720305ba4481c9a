//! What an answer, or the lack of one, says about trying again.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};
use waybill_config::{IndexMap, StatusMeaning, format_duration};
use waybill_core::{Class, Failure, code};

use crate::failure;

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub(super) fn refusal(
    origin: &str,
    response: &Response,
    statuses: &IndexMap<u16, StatusMeaning>,
) -> Option<Failure> {
    let status = response.status();
    let class = match (statuses.get(&status.as_u16()), status.as_u16()) {
        (Some(StatusMeaning::Response | StatusMeaning::Success), _) | (None, 200..300) => {
            return None;
        }
        (Some(StatusMeaning::Permanent), _) | (None, 400 | 413 | 415 | 422) => Class::Permanent,
        (None, 502..=504) => Class::Down,
        _ => Class::Transient,
    };
    let note = if status.is_redirection() { "; redirects are not followed" } else { "" };
    Some(Failure {
        retry_after: retry_after(response.headers()),
        ..failure(class, code::HTTP_STATUS, format!("{origin} answered {status}{note}"))
    })
}

pub(super) fn unanswered(origin: &str, error: &reqwest::Error, limit: Duration) -> Failure {
    let cause = root_cause(error);
    let (class, code, description) = if error.is_connect() {
        (Class::Down, code::UNREACHABLE, format!("cannot connect to {origin}: {cause}"))
    } else if error.is_builder() {
        (Class::Permanent, code::TEMPLATE, format!("cannot make a request to {origin}: {cause}"))
    } else if error.is_timeout() {
        let limit = format_duration(limit);
        (
            Class::InDoubt,
            code::TIMED_OUT,
            format!("the request to {origin} timed out after {limit}"),
        )
    } else {
        (Class::InDoubt, code::UNREACHABLE, format!("{origin} gave no complete answer: {cause}"))
    };
    failure(class, code, description)
}

/// Never the error's own text, which quotes the URL.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "the cause is unknown".into(), ToString::to_string)
}

/// A date is measured against the server's own clock, where the answer shows it.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let wait = match text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok()?
        }
    };
    Some(wait.min(LONGEST_RETRY_AFTER))
}
