//! Why a step stops before the end of its input.

use std::io;

use waybill_core::{Document, Failure, Output, Stage, code};

#[derive(Debug)]
pub(crate) enum Stop {
    /// The store's fault, not the message's.
    Io(io::Error),
    Failed(Failure),
}

impl Stop {
    pub fn into_failure(self, output: &mut dyn Output) -> Failure {
        match self {
            Stop::Io(error) => output.io_failure(error),
            Stop::Failed(failure) => failure,
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Stop::Io(error)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Stop::Failed(failure)
    }
}

pub(crate) fn failure(code: &str, description: impl AsRef<str>) -> Failure {
    Failure::permanent(code, Stage::Disassemble, description)
}

pub(crate) fn no_data() -> Failure {
    failure(code::NO_DATA, "the body is empty or blank")
}

/// Ends a send step: emits what it made, or gives its failure the stage.
pub(crate) fn assembled(
    made: Result<Document, Stop>,
    output: &mut dyn Output,
) -> Result<(), Failure> {
    match made {
        Ok(document) => output.emit(document),
        Err(stop) => Err(Failure { stage: Stage::Assemble, ..stop.into_failure(output) }),
    }
}
