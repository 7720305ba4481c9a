// JSON.stringify silently drops or alters what it cannot hold. These throw.
const { stringify } = JSON;
const { toString } = Object.prototype;

/** For a value that is sent. A Date becomes its ISO text. */
export const toJson = (value) => write(value, sent);

/** For a value that must come back as it went in, which a Date would not. */
export const toStoredJson = (value) => write(value, stored);

function write(value, replacer) {
  return (typeof value === "object" ? stringify(value, replacer) : stringify(check(value))) ?? refuse("undefined");
}

function sent(key, value) {
  // An absent property reads as undefined too.
  if (value === undefined && !Array.isArray(this)) return value;
  if (value === null && this[key] instanceof Date) refuse("an invalid Date");
  return check(value);
}

function stored(key, value) {
  if (this[key] instanceof Date) refuse("a Date (store its toISOString())");
  return sent.call(this, key, value);
}

function check(value) {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
      return Number.isFinite(value) ? value : refuse(String(value));
    case "object": {
      if (value === null || Array.isArray(value)) return value;
      const tag = toString.call(value);
      return tag === "[object Object]" ? value : refuse(`an object of type ${tag.slice(8, -1)}`);
    }
    default:
      return refuse(value === undefined ? "undefined" : `a ${typeof value}`);
  }
}

function refuse(what) {
  throw new TypeError(`JSON cannot hold ${what}`);
}
