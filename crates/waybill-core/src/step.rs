use crate::{Body, BodyWriter, Context, Failure};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub context: Context,
    pub body: Body,
    /// A disassembler has already taken it out of its interchange, as one document in UTF-8.
    /// When it is resumed, the disassembler neither decodes nor splits it again.
    pub extracted: bool,
}

/// One step of a receive pipeline. It streams: each document goes on before the next is read.
pub trait Step: Send + Sync {
    /// An error fails the whole interchange. Errors from `output` must be returned as they are.
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure>;
}

pub trait Output {
    fn emit(&mut self, document: Document) -> Result<(), Failure>;
    /// One document is bad, and the rest can still be read. In a standard interchange this returns the failure.
    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure>;
    fn body_writer(&self) -> BodyWriter;
    /// Turns an error in reading or writing a body into the failure to return. It is not held against the message.
    fn io_failure(&mut self, error: std::io::Error) -> Failure;
}
