//! The recorder: a caller's list of calls becomes one queued message.

use std::sync::Arc;

use smol_str::SmolStr;
use waybill_config::parse_duration;
use waybill_core::{Accepted, Arrival, Calls, Message, MessageId, QueueId, Refusal, Status};

use super::door::commit_noting;
use super::once::{Memo, Seen};
use crate::commit::refusal;
use crate::plan::Owner;
use crate::publish::Draft;
use crate::shared::Shared;
use crate::targets::MAX_CALL_LIST;

pub struct Recorder {
    pub(crate) shared: Arc<Shared>,
    pub(crate) application: QueueId,
    pub(crate) component: SmolStr,
    /// Whether the sender may speak for another caller.
    pub(crate) is_trusted: bool,
}

impl Recorder {
    /// The largest call list, in bytes.
    pub const MAX_SIZE: u64 = MAX_CALL_LIST;

    /// Resolves once the message is on disk. A stopped application still takes calls.
    pub async fn record(&self, arrival: Arrival) -> Result<MessageId, Refusal> {
        let Recorder { shared, application, component, is_trusted } = self;
        let text = arrival
            .body
            .load(Self::MAX_SIZE)
            .map_err(|error| Refusal::Malformed(error.to_string()))?;
        let calls = Calls::parse(&text).map_err(Refusal::Malformed)?;
        let malformed =
            || Refusal::Malformed("`max_time_to_receive` is a duration such as 30s or 5m".into());
        let lifetime = calls
            .max_time_to_receive
            .as_deref()
            .map(|text| parse_duration(text).ok_or_else(malformed))
            .transpose()?;
        let mut memo =
            arrival.once.map(|once| Memo::new(&once, *application, component, &arrival.identity));
        let mut identity = arrival.identity;
        if let Some(claimed) =
            calls.caller.as_deref().filter(|claimed| Some(*claimed) != identity.caller.as_deref())
        {
            if !is_trusted {
                return Err(Refusal::Denied(
                    "only a sender in the application's `trusted` may name another `caller`".into(),
                ));
            }
            identity.party = Some(claimed.into());
        }
        let (id, received) = (shared.ids.message().map_err(refusal)?, shared.now());
        let deadline = lifetime.map(|lifetime| received + lifetime);
        let message = Message {
            id,
            received,
            context: arrival.context,
            body: text.into(),
            identity,
            deadline,
            ..Message::default()
        };
        loop {
            let submission = {
                let plan = shared.plan();
                shared.admit(&plan, 0)?;
                let Some(Owner::Application(application)) = plan.owner(*application) else {
                    return Err(Refusal::Unavailable(
                        "the application has just been removed".into(),
                    ));
                };
                let mut draft = Draft::new(shared, &plan);
                draft.record(application, component, &calls, message.clone()).map_err(refusal)?;
                draft.take()
            };
            let taken = Seen::Taken(Accepted { id, status: Status::Published, documents: 1 });
            if commit_noting(shared, submission, memo.as_mut().map(|memo| (memo, Some(taken))))
                .await?
            {
                return Ok(id);
            }
            if let Some(memo) = &mut memo
                && let Some(first) = memo.read(shared).await?
            {
                return Ok(first.id);
            }
        }
    }
}
