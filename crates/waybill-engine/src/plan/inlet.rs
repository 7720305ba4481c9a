use std::sync::Arc;

use smol_str::SmolStr;
use waybill_config::{OnFailure, ReceiveStep};
use waybill_core::error_report::Site;
use waybill_core::recovery::Ending;
use waybill_core::{Context, QueueId, ResumePoint};

use super::Pipeline;
use crate::targets::Worker;

/// A way in: a receive location, or the way back from a two-way send port.
pub(crate) struct Inlet {
    pub queue: QueueId,
    pub port: SmolStr,
    /// The label of the items that fail here.
    pub name: SmolStr,
    pub is_response: bool,
    pub address: SmolStr,
    pub adapter: &'static str,
    /// The properties that say where a message came in.
    pub stamp: Context,
    pub max_size: u64,
    pub pipeline: Pipeline,
    /// The certificates that its decoder may decrypt with.
    pub decrypts: Vec<SmolStr>,
    pub on_failure: OnFailure,
    pub ending: Ending,
    pub worker: Arc<Worker>,
}

impl Inlet {
    /// Where a body that has reached `point` goes in again, so that its properties are promoted anew.
    /// What a map or script made is not what the pipeline takes, and an operator's bytes never skip the decoder.
    pub fn way_back_in(&self, point: ResumePoint, is_edited: bool) -> ResumePoint {
        let Pipeline { has_decoder, has_maps, has_scripts, .. } = self.pipeline;
        match point {
            _ if is_edited && has_decoder => ResumePoint::Pipeline,
            ResumePoint::Route if !has_maps && !has_scripts => ResumePoint::Document,
            point => point,
        }
    }

    pub fn site(&self) -> Site<'_> {
        Site {
            inbound: !self.is_response,
            port: &self.port,
            address: &self.address,
            adapter: self.adapter,
        }
    }
}

pub(super) fn decrypts(steps: &[ReceiveStep]) -> Vec<SmolStr> {
    let decoders = steps
        .iter()
        .filter_map(|step| if let ReceiveStep::Smime(smime) = step { Some(smime) } else { None });
    decoders.flat_map(|smime| &smime.decrypt).map(SmolStr::from).collect()
}

pub(super) fn ending(route_failed_messages: bool) -> Ending {
    if route_failed_messages { Ending::ErrorMessage } else { Ending::Suspend }
}
