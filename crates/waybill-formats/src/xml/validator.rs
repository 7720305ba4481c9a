//! The `validate` step. It changes neither the body nor the context.

use std::sync::Arc;

use waybill_config::{Problem, ValidateStep};
use waybill_core::{Body, Document, Failure, Output, Stage, Step, code};

use super::declaration::declared_encoding;
use super::flaw::Halt;
use super::inspect;
use super::selection::Selection;
use crate::cursor::Locator;
use crate::schema::Schemas;
use crate::stop::Stop;
use crate::text::Charset;

pub(crate) struct Validator(Selection);

impl Step for Validator {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        match self.check(&input, output) {
            Ok(()) => output.emit(input),
            Err(Stop::Io(error)) => Err(output.io_failure(error)),
            Err(Stop::Failed(mut failure)) => {
                failure.stage = Stage::Validate;
                if failure.code == code::INVALID_DOCUMENT {
                    failure.code = code::VALIDATOR.into();
                }
                output.reject(input, failure)
            }
        }
    }
}

impl Validator {
    pub fn new(settings: &ValidateStep, schemas: &Arc<Schemas>) -> Result<Self, Problem> {
        Selection::new(&settings.schemas, schemas).map(Validator)
    }

    fn check(&self, input: &Document, output: &dyn Output) -> Result<(), Stop> {
        let charset = Charset::of(input, None, declared_encoding)?;
        let text = charset.decode(&input.body, output.body_writer())?;
        self.validate(&text, output).map_err(|halt| halt.locate(&mut Locator::new(&text)))
    }

    fn validate(&self, text: &Body, output: &dyn Output) -> Result<(), Halt> {
        let reader = inspect::open(text)?;
        let root = self.0.identify(&reader).root?;
        Ok(inspect::validate_whole(reader, text, root, &self.0, output, 0)??)
    }
}
