//! A request on a two-way receive port.

use waybill_core::{
    Accepted, Arrival, Failure, Message, MessageId, Refusal, ReplyTo, Status, names,
};

use super::door::blocking;
use super::{Answer, Door};

#[derive(Debug)]
pub struct Exchange {
    /// The request's.
    pub id: MessageId,
    pub ending: Ending,
}

#[derive(Debug)]
pub enum Ending {
    Answered(Answer),
    /// The request failed on its way in, and was suspended or routed as an error.
    /// A repeat of its idempotency key is not told the failure again.
    Failed(Option<Failure>),
    TimedOut,
}

impl Door {
    pub fn is_two_way(&self) -> bool {
        self.opened_as.timeout.is_some()
    }

    /// Publishes the request, and waits for its response or NACK until the port's time-out.
    pub async fn request(&self, mut arrival: Arrival) -> Result<Exchange, Refusal> {
        let (shared, timeout) = (&self.shared, self.opened_as.timeout.unwrap_or_default());
        let (began, once) = (tokio::time::Instant::now(), arrival.once.take());
        let mut message: Message = self.message(arrival)?;
        let request = message.id;
        message.reply_to = Some(ReplyTo::Caller {
            port: self.opened_as.queue,
            request,
            remembered: once.is_some(),
        });
        message.deadline = Some(message.received + timeout);
        message.context.promote(names::CORRELATION_TOKEN, request.to_string());
        let mut wait = shared.callers.wait(request);
        let (Accepted { id, status, .. }, failure) = self.take(message, once).await?;
        if matches!(status, Status::Suspended | Status::RoutedAsError) {
            return Ok(Exchange { id, ending: Ending::Failed(failure) });
        }
        if id != request {
            wait = shared.callers.wait(id);
            let scanner = shared.scanner.clone();
            if let Some(first) = blocking(move || Answer::recall(&*scanner, id)).await? {
                return Ok(Exchange { id, ending: Ending::Answered(first) });
            }
        }
        let answer = wait.up_to(timeout.saturating_sub(began.elapsed())).await;
        Ok(Exchange { id, ending: answer.map_or(Ending::TimedOut, Ending::Answered) })
    }
}
