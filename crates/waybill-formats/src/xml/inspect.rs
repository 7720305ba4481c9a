//! Reading one document to its end.

use waybill_core::{Body, Output, code};

use super::envelope::Envelope;
use super::flaw::{Flaw, Halt};
use super::reader::{Reader, Token};
use super::selection::Selection;
use super::validation::Validation;
use crate::schema::{Compiled, Root};
use crate::stop::no_data;

/// The outer error is for a body that cannot be read to its end; the inner, for one that can and is bad.
pub(super) type Verdict<T = ()> = Result<Result<T, Flaw>, Halt>;

/// A reader at the root of a body that must hold a document.
pub(super) fn open(text: &Body) -> Result<Reader, Halt> {
    Reader::open(text)?.ok_or_else(|| no_data().into())
}

/// Shows `see` every token, and validates against `schema` if there is one.
pub(super) fn read(
    mut reader: Reader,
    text: &Body,
    schema: Option<&Root>,
    mut see: impl FnMut(Token, &Reader),
) -> Verdict {
    let compiled = schema.map(|root| root.unit.compiled()).transpose()?;
    let mut validation = compiled.as_deref().map(Validation::new);
    let mut tokens = 0;
    while let Some(token) = reader.next()? {
        if let Some(validation) = &mut validation
            && let Err(mut flaw) = validation.see(token, &reader)
        {
            reader.finish()?;
            if let Some(compiled) = compiled.as_deref().filter(|_| validation.broke_content_model())
            {
                flaw.rule += &expectation(text, compiled, tokens)?;
            }
            return Ok(Err(*flaw));
        }
        see(token, &reader);
        tokens += 1;
    }
    Ok(Ok(()))
}

/// Says what the schema expected after `tokens` tokens. The validator can only tell beforehand, so it runs again.
fn expectation(text: &Body, compiled: &Compiled, tokens: u64) -> Result<String, Halt> {
    const MOST: usize = 8;
    let (mut reader, mut validation) = (open(text)?, Validation::new(compiled));
    for _ in 0..tokens {
        let Some(token) = reader.next()? else { break };
        validation.see(token, &reader).map_err(Halt::Flaw)?;
    }
    reader.next()?;
    Ok(match &validation.expected(reader.tree().name())[..] {
        [] => String::new(),
        names if names.len() > MOST => {
            format!("; expected {} or another", names[..MOST].join(", "))
        }
        names => format!("; expected {}", names.join(" or ")),
    })
}

/// Validates a document, or each document of an envelope whose schema is known, up to the first flaw.
pub(super) fn validate_whole(
    reader: Reader,
    text: &Body,
    root: &Root,
    selection: &Selection,
    output: &dyn Output,
    nesting: usize,
) -> Verdict {
    let Some(body_path) = &root.body else { return read(reader, text, Some(root), |_, _| {}) };
    let mut envelope = Envelope::open(reader, text, body_path, nesting)?;
    while let Some(extract) = envelope.next(output)? {
        let outer = |offset| extract.outer(offset);
        let reader = open(&extract.body).map_err(|halt| halt.moved(outer))?;
        let verdict = match selection.identify_freely(&reader).root {
            Ok(root) => validate_whole(reader, &extract.body, root, selection, output, nesting + 1)
                .map_err(|halt| halt.moved(outer))?,
            Err(flaw) if flaw.code == code::UNKNOWN_MESSAGE_TYPE => Ok(()),
            Err(flaw) => Err(flaw),
        };
        if let Err(flaw) = verdict {
            return Ok(Err(Flaw { offset: outer(flaw.offset), ..flaw }));
        }
    }
    Ok(envelope.finish())
}
