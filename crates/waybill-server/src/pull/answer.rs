//! Encoding a pull's answer, which every pulled byte passes through.

use std::io::{self, Write};
use std::{iter, mem};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use json_escape_simd::escape_into;
use simdutf8::basic::from_utf8;
use waybill_core::Body;
use waybill_engine::{Pulled, Receipt};

use crate::download::Chunks;

/// A usual message's id, receipt and context, as JSON.
const USUAL_HEAD: usize = 1024;
/// The escaper wants room for the worst case: every byte as `\u0000`.
const WORST_GROWTH: usize = 6;

/// How a body is written in JSON.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Text,
    Base64,
}

/// JSON text in one buffer, broken only where a blob is to be streamed in.
pub(super) struct Answer {
    /// Each blob, with the text that comes before it.
    streamed: Vec<(Bytes, Spelling, Body)>,
    tail: Vec<u8>,
    is_empty: bool,
}

impl Spelling {
    /// Reads the body to its end, which also shows whether it is intact.
    pub fn of(body: &Body) -> io::Result<Self> {
        let mut is_text = true;
        for chunk in Chunks::of_text(body.clone()) {
            let chunk = chunk?;
            is_text = is_text && from_utf8(&chunk).is_ok();
        }
        Ok(if is_text { Spelling::Text } else { Spelling::Base64 })
    }

    fn key(self) -> &'static [u8] {
        match self {
            Spelling::Text => br#","body":"#,
            Spelling::Base64 => br#","body_base64":"#,
        }
    }

    /// What stands between the quotes.
    fn spell(self, body: Body) -> impl Iterator<Item = io::Result<Bytes>> {
        let chunks = match self {
            Spelling::Text => Chunks::of_text(body),
            Spelling::Base64 => Chunks::of_bytes(body),
        };
        chunks.map(move |chunk| match self {
            Spelling::Text => {
                let mut quoted = Vec::new();
                escape_into(from_utf8(&chunk?).map_err(io::Error::other)?, &mut quoted);
                let end = quoted.len() - 1;
                Ok(Bytes::from(quoted).slice(1..end))
            }
            Spelling::Base64 => Ok(BASE64_STANDARD.encode(chunk?).into()),
        })
    }
}

impl Answer {
    pub fn with_room_for(messages: &[Pulled]) -> Self {
        let sizes = messages.iter().map(|pulled| match &pulled.message.body {
            Body::Inline(bytes) => bytes.len(),
            Body::Blob(_) => 0,
        });
        let (total, largest) = sizes.fold((0, 0), |(sum, max), size| (sum + size, size.max(max)));
        let room = (messages.len() + 1) * USUAL_HEAD + total + total / 3 + largest * WORST_GROWTH;
        let mut tail = Vec::with_capacity(room);
        tail.extend_from_slice(br#"{"messages":["#);
        Answer { streamed: Vec::new(), tail, is_empty: true }
    }

    pub fn push_inline(&mut self, pulled: &Pulled, body: &[u8]) {
        if let Ok(text) = from_utf8(body) {
            self.push_head(pulled, Spelling::Text);
            escape_into(text, &mut self.tail);
        } else {
            self.push_head(pulled, Spelling::Base64);
            self.push_base64(body);
        }
        self.tail.push(b'}');
    }

    pub fn push_streamed(&mut self, pulled: &Pulled, spelling: Spelling) {
        self.push_head(pulled, spelling);
        self.tail.push(b'"');
        let before = mem::replace(&mut self.tail, b"\"}".into());
        self.streamed.push((before.into(), spelling, pulled.message.body.clone()));
    }

    pub fn end(&mut self, stale: &[Receipt]) {
        self.tail.push(b']');
        if !stale.is_empty() {
            self.tail.extend_from_slice(br#","stale":"#);
            self.push_json(&stale.iter().map(Receipt::to_string).collect::<Vec<_>>());
        }
        self.tail.push(b'}');
    }

    /// The whole answer, if nothing in it is streamed.
    pub fn into_tail(self) -> Vec<u8> {
        self.tail
    }

    /// Taking each piece may block.
    pub fn into_pieces(self) -> impl Iterator<Item = io::Result<Bytes>> {
        (self.streamed.into_iter())
            .flat_map(|(before, spelling, body)| iter::once(Ok(before)).chain(spelling.spell(body)))
            .chain([Ok(self.tail.into())])
    }

    /// All of a message up to its body's value.
    fn push_head(&mut self, Pulled { receipt, attempt, message }: &Pulled, spelling: Spelling) {
        if !mem::take(&mut self.is_empty) {
            self.tail.push(b',');
        }
        let id = message.id;
        write!(self.tail, r#"{{"id":"{id}","receipt":"{receipt}","attempt":{attempt},"context":"#)
            .expect("a Vec takes any write");
        self.push_json(&message.context.view());
        self.tail.extend_from_slice(spelling.key());
    }

    fn push_json(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.tail, value).expect("an answer is plain data");
    }

    fn push_base64(&mut self, bytes: &[u8]) {
        let start = self.tail.len() + 1;
        let end = start + bytes.len().div_ceil(3) * 4;
        // The first and the last of these stay.
        self.tail.resize(end + 1, b'"');
        BASE64_STANDARD.encode_slice(bytes, &mut self.tail[start..end]).expect("the room is exact");
    }
}
