//! Rules for the steps of a pipeline, and their order.

use super::Checker;
use crate::{ReceiveStep, SendStep};

/// Where a step belongs in its pipeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Decode,
    Convert,
    Disassemble,
    Validate,
    ResolveParty,
    Assemble,
    Encode,
}

impl Checker<'_> {
    pub(super) fn receive_pipeline(&mut self, steps: &[ReceiveStep], owner: &[&str]) {
        let mut stages = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let index = index.to_string();
            let stage = match step {
                ReceiveStep::Smime(smime) => {
                    self.smime_decoder(smime, &[owner, &["pipeline", &index, "smime"]].concat());
                    Stage::Decode
                }
                ReceiveStep::JsonToXml(_) => Stage::Convert,
                ReceiveStep::Xml(_)
                | ReceiveStep::Json(_)
                | ReceiveStep::Lines(_)
                | ReceiveStep::Csv(_)
                | ReceiveStep::FlatFile(_) => {
                    if step.max_failures().is_some()
                        && step.disassembles_recoverably() != Some(true)
                    {
                        let at = ["pipeline", &index, step.key(), "max_failures"];
                        let message =
                            "without `recoverable`, the first failure fails the whole interchange";
                        self.refuse(owner, &at, message, "add `recoverable: true`, or remove it");
                    }
                    Stage::Disassemble
                }
                ReceiveStep::Validate(_) => Stage::Validate,
                ReceiveStep::ResolveParty(_) => Stage::ResolveParty,
                ReceiveStep::Script(_) => continue,
            };
            stages.push((stage, step.key(), index));
        }
        self.order(&stages, owner);
    }

    pub(super) fn send_pipeline(&mut self, steps: &[SendStep], owner: &[&str]) {
        let mut stages = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let index = index.to_string();
            let stage = match step {
                SendStep::Xml(_) | SendStep::FlatFile(_) | SendStep::Csv(_) | SendStep::Json(_) => {
                    Stage::Assemble
                }
                SendStep::Smime(smime) => {
                    self.smime_encoder(smime, &[owner, &["pipeline", &index, "smime"]].concat());
                    Stage::Encode
                }
                SendStep::Script(_) => continue,
            };
            stages.push((stage, step.key(), index));
        }
        self.order(&stages, owner);
    }

    /// Takes each step's stage, key and index.
    fn order(&mut self, steps: &[(Stage, &str, String)], owner: &[&str]) {
        for ((stage, key, index), (next_stage, next_key, next_index)) in
            steps.iter().zip(steps.iter().skip(1))
        {
            let single = match stage {
                Stage::Decode => Some("decoder"),
                Stage::Convert => Some("converter"),
                Stage::Disassemble => Some("disassembler"),
                Stage::Assemble => Some("assembler"),
                _ => None,
            };
            if stage > next_stage {
                let message = format!("`{key}` must follow `{next_key}`");
                self.refuse(owner, &["pipeline", index], message, "move it down");
            } else if let Some(what) = single.filter(|_| stage == next_stage) {
                let message = format!("a pipeline takes one {what}");
                self.refuse(owner, &["pipeline", next_index], message, "keep one of them");
            }
        }
    }
}
