// Checks of the arguments that scripts pass.
import { toJson } from "./json.js";

export function string(value, what) {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
  return value;
}

export function record(value, what) {
  if (typeof value === "object" && value !== null && !(Symbol.iterator in value)) return value;
  throw new TypeError(`${what} must be an object of names and values`);
}

/** A misspelt option would otherwise be ignored. */
export function options(given, call, names) {
  for (const name of Object.keys(record(given, `the options of ${call}`))) {
    if (!names.includes(name)) throw new TypeError(`${call} takes the options ${names.join(", ").replace(/, (?!.*,)/, " and ")}, not ${name}`);
  }
  return given;
}

/** A string or bytes as they are, and any other value as JSON. */
export function toBody(value) {
  if (typeof value === "string") return { data: value, isJson: false };
  if (value instanceof ArrayBuffer) return { data: new Uint8Array(value), isJson: false };
  if (ArrayBuffer.isView(value)) return { data: new Uint8Array(value.buffer, value.byteOffset, value.byteLength), isJson: false };
  return { data: toJson(value), isJson: true };
}

/** The pairs of a `promote` option, with their values as text. */
export function promotions(promote = {}) {
  return Object.entries(record(promote, "promote"))
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => [name, propertyText(name, value)]);
}

export function propertyText(name, value) {
  if (value instanceof Date) return value.toISOString();
  if (Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value)) return String(value);
  throw new TypeError(`property ${name} must be a string, a finite number, a boolean or a Date`);
}
