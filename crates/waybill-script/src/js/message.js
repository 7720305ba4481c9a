// A message as scripts see it: one that the host holds, and the script's changes to it.
import { options, promotions, propertyText, string, toBody } from "./values.js";

let natives;
export const connect = (given) => void (natives = given);

/** What the host needs in order to make the message: see sketch.rs. */
export let sketchOf;
export let isMessage;

export class Message {
  /** The host's number for the message that this one started as, if any. */
  #source;
  /** Undefined while it is the source's. */
  #body;
  /** By name: the value as text (undefined removes it), and whether it is promoted. */
  #edits;
  #values;
  #promoted;
  #context;

  static {
    isMessage = (value) => typeof value === "object" && value !== null && #source in value;
    sketchOf = (message) => ({ source: message.#source, body: message.#body, edits: message.#edits ? [...message.#edits.values()] : [] });
  }

  constructor(source) {
    this.#source = source;
    // `message.body = ...` should fail rather than do nothing.
    Object.freeze(this);
  }

  get id() {
    return natives.read(this.#source, "id");
  }

  get context() {
    const assign = (_, name, value) => (this.#set(name, value, this.#promoted.has(name)), true);
    return (this.#context ??= new Proxy(this.#load(), {
      set: assign,
      deleteProperty: (values, name) => assign(values, name, null),
      defineProperty: (values, name, { value }) => assign(values, name, value),
    }));
  }

  text() {
    const data = this.#body?.data;
    if (data === undefined) return natives.read(this.#source, "text");
    return typeof data === "string" ? data : natives.decode(data);
  }

  json() {
    return JSON.parse(this.text());
  }

  bytes() {
    const data = this.#body?.data;
    if (data === undefined) return natives.read(this.#source, "bytes");
    return typeof data === "string" ? natives.encode(data) : data.slice();
  }

  promote(name, value) {
    this.#set(name, value, true);
    return this;
  }

  with(body, given = {}) {
    const { type, promote } = options(given, "with", ["type", "promote"]);
    const copy = new Message(this.#source);
    if (!isMessage(body)) copy.#body = toBody(body);
    else copy.#body = body.#source === this.#source ? body.#body : (body.#body ?? toBody(body.bytes()));
    if (this.#edits) {
      copy.#edits = new Map(this.#edits);
      copy.#values = { ...this.#values };
      copy.#promoted = new Set(this.#promoted);
    }
    if (type !== undefined) copy.#set("BTS.MessageType", string(type, "type"), true);
    for (const [name, text] of promotions(promote)) copy.#set(name, text, true);
    return copy;
  }

  toJSON() {
    throw new TypeError("JSON cannot hold a message: use its json(), text() or id");
  }

  #load() {
    if (!this.#values) {
      const properties = this.#source === undefined ? [] : natives.read(this.#source, "context");
      this.#values = Object.fromEntries(properties);
      this.#promoted = new Set();
      for (const property of properties) if (property[2]) this.#promoted.add(property[0]);
    }
    return this.#values;
  }

  #set(name, value, promoted) {
    const values = this.#load();
    const text = value === undefined || value === null ? undefined : propertyText(name, value);
    const edit = [string(name, "a property's name"), text, promoted];
    const typed = natives.checkEdit(edit);
    if (text === undefined) delete values[name];
    else Object.defineProperty(values, name, { value: typed, writable: true, enumerable: true, configurable: true });
    this.#promoted[promoted && text !== undefined ? "add" : "delete"](name);
    (this.#edits ??= new Map()).set(name, edit);
  }
}

let inHand;
/** The message that the script was called for. */
export const current = () => (inHand ??= new Message(0));
export const forgetCurrent = () => void (inHand = undefined);
