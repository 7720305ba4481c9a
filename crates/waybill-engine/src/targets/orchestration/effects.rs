//! The `ctx` that all scripts share, with each call put through the journal.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waybill_core::{Call, Publication, Scope};

use super::journal::{Entry, Step};
use super::run::Run;
use crate::targets::Effects;

impl Run {
    fn effect<T: Serialize + DeserializeOwned>(
        &mut self,
        action: &'static str,
        subject: &str,
        fingerprint: u64,
        live: impl FnOnce(&mut Effects) -> Result<T, String>,
    ) -> Result<T, String> {
        self.step(Step::new(action, subject), fingerprint, |run| {
            live(&mut run.effects.borrow_mut())
        })
    }
}

impl Scope for Run {
    fn state(&mut self, key: &str) -> Result<Option<Bytes>, String> {
        self.effect("state.get", "", Entry::fingerprint(&key), |effects| effects.state(key))
    }

    fn set_state(&mut self, key: &str, value: Option<Bytes>) -> Result<(), String> {
        self.effect("state.set", "", Entry::fingerprint(&(key, &value)), |effects| {
            effects.set_state(key, value)
        })
    }

    fn publish(&mut self, publication: Publication) -> Result<(), String> {
        let Publication { body, message_type, promote, .. } = &publication;
        let fingerprint = Entry::fingerprint(&(body, message_type, promote));
        self.effect("publish", "", fingerprint, |effects| effects.publish(publication))
    }

    fn recorder(&mut self, target: &str) -> Result<usize, String> {
        self.effect("queued", target, Entry::fingerprint(&()), |effects| {
            effects.recorder(target).map(drop)
        })?;
        self.recorders.push((target.into(), None));
        Ok(self.recorders.len() - 1)
    }

    /// The calls between one kept step and the next make one message.
    fn record(&mut self, recorder: usize, call: Call) -> Result<(), String> {
        let (target, open) = self
            .recorders
            .get(recorder)
            .cloned()
            .ok_or("this recorder belongs to another message")?;
        let text = serde_json::to_string(&call).map_err(|error| error.to_string())?;
        self.step(Step::new("call", &target), Entry::fingerprint(&text), |run| {
            let mut effects = run.effects.borrow_mut();
            let open = open.map_or_else(|| effects.recorder(&target), Ok)?;
            run.recorders[recorder].1 = Some(open);
            effects.record(open, call)
        })
    }

    fn report(&mut self, id: &str) -> Result<Option<serde_json::Value>, String> {
        let text = self.effect("reports.get", "", Entry::fingerprint(&id), |effects| {
            Ok(effects.report(id)?.map(|report| report.to_string()))
        })?;
        text.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| error.to_string())
    }

    fn terminate_report(&mut self, id: &str) -> Result<bool, String> {
        self.effect("reports.terminate", "", Entry::fingerprint(&id), |effects| {
            effects.terminate_report(id)
        })
    }
}
