// `ctx`. One frozen object serves every message: the natives know which is in hand.
import { show } from "./errors.js";
import { toJson, toStoredJson } from "./json.js";

/** More than the host keeps of a line. */
const MAX_LOG_TEXT = 4096;

export function makeContext(natives) {
  const { about, getState, setState, report, terminateReport } = natives;

  const logAt = (level) => (...values) =>
    natives.log(level, values.map(show).join(" ").slice(0, MAX_LOG_TEXT).toWellFormed());

  const message = {
    get id() { return about("id"); },
    get context() { return Object.freeze(Object.fromEntries(about("context"))); },
    text: () => about("text"),
    json: () => JSON.parse(about("text")),
    bytes: () => about("bytes"),
  };

  return {
    get caller() { return about("caller") ?? null; },
    get attempt() { return about("attempt"); },
    get messageId() { return about("id"); },
    get component() { return about("component"); },
    message,
    state: {
      get: (key) => getState(string(key, "a state key")),
      set: (key, value) => setState(string(key, "a state key"), toStoredJson(value)),
      delete: (key) => setState(string(key, "a state key"), undefined),
    },
    publish(body, options = {}) {
      const { type, promote } = publishOptions(options);
      // The message itself stands for its body.
      const raw = body === message ? message.bytes() : typeof body === "string" ? body : bytesOf(body);
      natives.publish(raw ?? toJson(body), raw === undefined, type, promote);
    },
    queued: (target) => recorder(natives.record, natives.recorder(string(target, "a queued target"))),
    log: Object.assign(logAt("info"), { info: logAt("info"), warn: logAt("warn"), error: logAt("error") }),
    reports: {
      get: (id) => report(string(id, "a report's id")),
      terminate: (id) => terminateReport(string(id, "a report's id")),
    },
  };
}

function string(value, what) {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
  return value;
}

function bytesOf(body) {
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
}

function publishOptions(options) {
  const { type, promote = {}, ...others } = record(options, "the options of publish");
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new TypeError(`publish takes the options type and promote, not ${unknown}`);
  return {
    type: type === undefined ? type : string(type, "type"),
    promote: Object.entries(record(promote, "promote"))
      .filter(([, value]) => value !== undefined && value !== null)
      .map(([name, value]) => [name, propertyText(name, value)]),
  };
}

function record(value, what) {
  if (typeof value === "object" && value !== null && !(Symbol.iterator in value)) return value;
  throw new TypeError(`${what} must be an object of names and values`);
}

function propertyText(name, value) {
  if (value instanceof Date) return value.toISOString();
  if (Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value)) return String(value);
  throw new TypeError(`property ${name} must be a string, a finite number, a boolean or a Date`);
}

function recorder(recordCall, id) {
  return new Proxy({}, {
    get(plain, method) {
      // The language itself asks for these, in `await`, JSON.stringify and String().
      if (typeof method === "symbol" || method === "then" || method === "toJSON" || method in plain) return plain[method];
      return (...args) => {
        while (args.length > 0 && args.at(-1) === undefined) args.pop();
        recordCall(id, toJson({ method, args }));
      };
    },
    set(_, name, value) {
      recordCall(id, `{"set":${toJson(string(name, "a property's name"))},"value":${toJson(value)}}`);
      return true;
    },
  });
}
