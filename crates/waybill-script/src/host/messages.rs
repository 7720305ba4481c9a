//! The native functions behind js/message.js.

use rquickjs::{Ctx, Error, Exception, IntoJs, Result, TypedArray, Value};
use waybill_core::Context;

use super::{Host, parse};
use crate::sketch::{EditRow, edit};

impl Host {
    /// The value as the property will hold it.
    pub(super) fn check_edit<'js>(&self, ctx: Ctx<'js>, row: EditRow) -> Result<Value<'js>> {
        let edit = edit(row);
        let Some(catalog) = self.with(&ctx, |open| Ok(open.visit.catalog.clone()))? else {
            return Err(Exception::throw_type(&ctx, "this message's context is read-only"));
        };
        let mut context = Context::default();
        edit.apply(&mut context, &catalog).map_err(|why| Exception::throw_type(&ctx, &why))?;
        parse(&ctx, serde_json::to_vec(&context.get(&edit.name).map(|value| value.plain())))
    }

    /// One part of a message.
    pub(super) fn read<'js>(&self, ctx: Ctx<'js>, number: u32, what: String) -> Result<Value<'js>> {
        let body = || {
            let body = self.with(&ctx, |open| {
                open.visit.with_message(number, |message| message.body.clone())
            })?;
            if !self.watch.allows(usize::try_from(body.size()).unwrap_or(usize::MAX)) {
                return Err(Error::Allocation);
            }
            self.with(&ctx, |open| {
                body.load(self.memory as u64)
                    .map_err(|error| open.aside.unreadable.insert(error).to_string())
            })
        };
        match what.as_str() {
            "id" => self
                .with(&ctx, |open| {
                    open.visit.with_message(number, |message| message.id.to_string())
                })?
                .into_js(&ctx),
            "context" => parse(
                &ctx,
                self.with(&ctx, |open| {
                    open.visit.with_message(number, |message| {
                        let rows: Vec<_> = message
                            .context
                            .iter()
                            .map(|each| (&each.name, each.value.plain(), each.promoted))
                            .collect();
                        serde_json::to_vec(&rows)
                    })
                })?,
            ),
            "bytes" => TypedArray::<u8>::new_copy(ctx.clone(), body()?)?.into_js(&ctx),
            "text" => decode(&ctx, &body()?),
            _ => Err(Error::Unknown),
        }
    }
}

pub(super) fn decode<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Value<'js>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => text.as_ref().into_js(ctx),
        _ => Err(Exception::throw_type(ctx, "the body is not text: use bytes()")),
    }
}
