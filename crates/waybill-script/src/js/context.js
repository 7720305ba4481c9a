// `ctx`. One frozen object serves every message: the natives know which is in hand.
import { show } from "./errors.js";
import { toJson, toStoredJson } from "./json.js";
import { current, sketchOf, isMessage } from "./message.js";
import { options, promotions, string, toBody } from "./values.js";

/** More than the host keeps of a line. */
const MAX_LOG_TEXT = 4096;
const MESSAGE_TYPE = "BTS.MessageType";

export function makeContext(natives) {
  const { about, getState, setState, report, terminateReport } = natives;

  const logAt = (level) => (...values) =>
    natives.log(level, values.map(show).join(" ").slice(0, MAX_LOG_TEXT).toWellFormed());

  return {
    get caller() { return about("caller") ?? null; },
    get attempt() { return about("attempt"); },
    get messageId() { return about("id"); },
    get component() { return about("component"); },
    get message() { return current(); },
    state: {
      get: (key) => getState(string(key, "a state key")),
      set: (key, value) => setState(string(key, "a state key"), toStoredJson(value)),
      delete: (key) => setState(string(key, "a state key"), undefined),
    },
    publish(body, given = {}) {
      const { type, promote } = options(given, "publish", ["type", "promote"]);
      // A message stands for its body, and for what the script has promoted on it.
      const { body: made, edits } = isMessage(body) ? sketchOf(body) : { body: toBody(body), edits: [] };
      const promoted = new Map([...edits.filter(([, text, isPromoted]) => isPromoted && text !== undefined), ...promotions(promote)]);
      const kind = type === undefined ? edits.find(([name]) => name === MESSAGE_TYPE)?.[1] : string(type, "type");
      if (!promote?.[MESSAGE_TYPE]) promoted.delete(MESSAGE_TYPE);
      natives.publish(made ?? toBody(body.bytes()), kind, [...promoted]);
    },
    queued: (target) => recorder(natives.record, natives.recorder(string(target, "a queued target"))),
    log: Object.assign(logAt("info"), { info: logAt("info"), warn: logAt("warn"), error: logAt("error") }),
    reports: {
      get: (id) => report(string(id, "a report's id")),
      terminate: (id) => terminateReport(string(id, "a report's id")),
    },
  };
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
