// Pipeline steps and maps.
import { isClass } from "./component.js";
import { current, sketchOf, isMessage } from "./message.js";
import { string } from "./values.js";

/** What `ctx.split` has been given for the message in hand. */
let parts;

export function installStep(natives) {
  const members = {
    get resumed() { return natives.about("resumed"); },
    suspend: (reason = "suspended by a script") => natives.suspend(string(reason, "the reason")),
    split(messages) {
      if (typeof messages === "string" || !messages?.[Symbol.iterator]) throw new TypeError("split takes a list of messages or bodies");
      parts ??= [];
      for (const part of messages) parts.push(sketch(part));
    },
  };
  return { members, driver: { results }, reset: () => void (parts = undefined) };
}

export const isFunction = (value) => typeof value === "function" && !isClass(value) && !value[Symbol.toStringTag]?.endsWith("GeneratorFunction");

/** The messages that go on, given what the function returned. */
function results(value, isMap) {
  if (isMap && (parts || value === null)) throw new TypeError("a map gives exactly one message: use a script step to consume or split");
  if (parts && value !== undefined) throw new TypeError("a step that calls ctx.split must return nothing else");
  return parts ?? (value === null ? [] : [sketch(value === undefined ? current() : value)]);
}

function sketch(value) {
  return sketchOf(isMessage(value) ? value : current().with(value));
}
