use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::{Body, BodyWriter, Context, Failure, Identity, MessageId, Repairs, Scope};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub context: Context,
    pub body: Body,
    /// A disassembler has already taken it out of its interchange, as one document in UTF-8.
    /// When it is resumed, the disassembler neither decodes nor splits it again.
    pub extracted: bool,
}

/// What holds for the whole of one run through a pipeline. It is the store's word, never the content's.
#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// The interchange's id on the way in, and the message's on the way out.
    pub id: MessageId,
    /// A decoder adds the signer and the certificate that it decrypted with; `resolve_party` adds the party.
    pub identity: Identity,
    /// The decoder has run, in this passage or before the message was suspended. It sets this, and skips if set.
    pub decoded: bool,
    /// An operator has resumed the message.
    pub resumed: bool,
    pub attempt: u32,
    pub repairs: Option<Box<Repairs>>,
}

#[derive(Clone)]
pub struct Map {
    /// The message type that it takes. None takes any that no other map of its port does.
    pub source: Option<String>,
    /// Emits the mapped document with its new message type, or rejects its input.
    pub step: Arc<dyn Step>,
}

/// One step of a pipeline. It streams: each document goes on before the next is read.
pub trait Step: Send + Sync {
    /// An error fails the whole interchange. Errors from `output` must be returned as they are.
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure>;

    /// Whether it uses [`Output::scope`]. Such a step runs on one of a few long-lived threads with 8 MiB of stack.
    fn is_script(&self) -> bool {
        false
    }
}

pub trait Output {
    fn emit(&mut self, document: Document) -> Result<(), Failure>;
    /// One document is bad, and the rest can still be read. In a standard interchange this returns the failure.
    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure>;
    /// Fails the document, which is kept as this step got it, and lets the transaction commit.
    fn suspend(&mut self, document: Document, failure: Failure) -> Result<(), Failure>;
    /// The document goes no further, on purpose. It is closed as handled.
    fn consume(&mut self, document: Document) -> Result<(), Failure>;
    fn passage(&mut self) -> &mut Passage;
    /// The pipeline's transaction. Do not keep it borrowed across another call on `self`.
    fn scope(&mut self) -> Rc<RefCell<dyn Scope>>;
    fn body_writer(&self) -> BodyWriter;
    /// Turns an error in reading or writing a body into the failure to return. It is not held against the message.
    fn io_failure(&mut self, error: std::io::Error) -> Failure;
}
