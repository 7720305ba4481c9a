//! `resume`, `move` and `terminate`.

use axum::Extension;
use axum::extract::{Request, State};
use bytes::Bytes;
use serde_json::value::RawValue;
use waybill_engine::{Action, Edit, JobOptions, Recorder, Selection};

use super::Broker;
use crate::access::Caller;
use crate::api::{ActRequest, Count};
use crate::reply::{Rejection, Reply};
use crate::upload::{self, UploadError};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Resume,
    Move,
    Terminate,
}

#[derive(Debug)]
enum Target {
    Ids(Vec<String>),
    Selection(Selection),
    Job(Selection),
    Preview(Selection),
}

pub(super) async fn act(
    verb: Verb,
    State(broker): State<Broker>,
    Extension(Caller { name: by, .. }): Extension<Caller>,
    request: Request,
) -> Reply {
    let request: ActRequest = upload::json(request).await?;
    let (action, rate) = (action(verb, &request)?, request.rate);
    let options = JobOptions { rate, unchecked: request.unchecked };
    let counted = |count| Count { count };
    match target(request)? {
        Target::Ids(ids) => {
            broker.ask(move |engine| engine.act_on_ids(&action, &ids, rate, &by).map(counted)).await
        }
        Target::Selection(items) => {
            broker
                .ask(move |engine| {
                    engine.act_on_selection(&action, &items, options, &by).map(counted)
                })
                .await
        }
        Target::Job(items) => {
            broker.ask(move |engine| engine.start_job(&action, &items, options, &by)).await
        }
        Target::Preview(items) => broker.ask(move |engine| engine.preview(&action, &items)).await,
    }
}

fn action(verb: Verb, request: &ActRequest) -> Result<Action, Rejection> {
    let ActRequest { to, body, set, purge, upgrade, .. } = request;
    if verb != Verb::Move && (to.is_some() || body.is_some() || !set.is_empty()) {
        return Err(Rejection::bad_request("only `move` takes `to`, `body` and `set`"));
    }
    if verb != Verb::Terminate && *purge {
        return Err(Rejection::bad_request("only `terminate` takes `purge`"));
    }
    if verb != Verb::Resume && *upgrade {
        return Err(Rejection::bad_request("only `resume` takes `upgrade`"));
    }
    if verb != Verb::Resume && request.unchecked {
        return Err(Rejection::bad_request("only `resume` takes `unchecked`"));
    }
    Ok(match verb {
        Verb::Resume if *upgrade => Action::Upgrade,
        Verb::Resume => Action::Resume,
        Verb::Terminate => Action::Terminate { purge: *purge },
        Verb::Move => Action::Move {
            to: to.clone().ok_or_else(|| Rejection::bad_request("name the queue in `to`"))?,
            edit: Edit {
                body: body.as_deref().map(call_list).transpose()?,
                set: set.clone().into_iter().collect(),
            },
        },
    })
}

fn call_list(written: &RawValue) -> Result<Bytes, UploadError> {
    let text: String = serde_json::from_str(written.get()).unwrap_or_else(|_| written.get().into());
    if text.len() as u64 > Recorder::MAX_SIZE {
        return Err(UploadError::TooLarge { limit: Recorder::MAX_SIZE });
    }
    Ok(text.into())
}

fn target(
    ActRequest { ids, selection, preview, detach, .. }: ActRequest,
) -> Result<Target, Rejection> {
    let fault = match (ids.is_empty(), selection) {
        (true, Some(selection)) if preview => return Ok(Target::Preview(selection)),
        (true, Some(selection)) if detach => return Ok(Target::Job(selection)),
        (true, Some(selection)) => return Ok(Target::Selection(selection)),
        (false, None) if detach => "only a `selection` runs as a job that can be detached",
        (false, None) if !preview => return Ok(Target::Ids(ids)),
        (false, None) => "only a `selection` can be previewed",
        (false, Some(_)) => "give `ids` or a `selection`, not both",
        (true, None) => "name the items with `ids` or a `selection`",
    };
    Err(Rejection::bad_request(fault))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(verb: Verb, text: &str) -> Result<(Action, Target), Rejection> {
        let request = serde_json::from_str(text).unwrap();
        Ok((action(verb, &request)?, target(request)?))
    }

    #[test]
    fn an_unclear_request_acts_on_nothing() {
        for (verb, text, fault) in [
            (Verb::Terminate, "{}", "name the items"),
            (Verb::Terminate, r#"{"ids": []}"#, "name the items"),
            (Verb::Terminate, r#"{"ids": ["1-1"], "selection": {}}"#, "not both"),
            (Verb::Terminate, r#"{"ids": ["1-1"], "preview": true}"#, "previewed"),
            (Verb::Resume, r#"{"ids": ["1-1"], "purge": true}"#, "only `terminate`"),
            (Verb::Resume, r#"{"ids": ["1-1"], "set": {"A.B": "c"}}"#, "only `move`"),
            (Verb::Move, r#"{"ids": ["1-1"]}"#, "`to`"),
        ] {
            let detail = read(verb, text).unwrap_err().document.detail;
            assert!(detail.contains(fault), "{text}: {detail}");
        }
    }

    #[test]
    fn a_new_call_list_is_kept_digit_for_digit_as_json_or_as_a_string() {
        let calls = r#"{"calls": [{"method": "pay", "args": [1.10]}]}"#;
        for body in [calls.to_owned(), serde_json::to_string(calls).unwrap()] {
            let text = format!(r#"{{"ids": ["1-1"], "to": "Bank", "body": {body}}}"#);
            let (action, _) = read(Verb::Move, &text).unwrap();
            assert!(matches!(action, Action::Move { edit, .. } if edit.body == Some(calls.into())));
        }
    }
}
