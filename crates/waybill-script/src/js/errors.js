const MAX_TEXT = 4096;

export class PermanentError extends Error {
  constructor(message, options) {
    super(message, options);
    const code = options?.code;
    if (code !== undefined) this.code = String(code);
  }
}
PermanentError.prototype.name = "PermanentError";

/** Anything can be thrown, and reading it can throw again. */
export function describe(thrown) {
  const read = (get) => {
    try {
      return get();
    } catch {
      return undefined;
    }
  };
  const text = (get) => {
    const value = read(get);
    return typeof value === "string" ? value.slice(0, MAX_TEXT).toWellFormed() : "";
  };
  // The name and code are logged, and those of a thrown record would be the message's data.
  const isError = read(() => thrown instanceof Error) === true;
  return {
    name: isError ? text(() => thrown.name) || "Error" : "a value that is not an Error",
    code: isError ? text(() => thrown.code) : "",
    message: text(() => (isError ? thrown.message : show(thrown))),
    stack: text(() => thrown.stack),
    permanent: read(() => thrown instanceof PermanentError) === true,
  };
}

/** A value as a person would want to read it. */
export function show(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value) ?? "undefined";
  } catch {
    return Object.prototype.toString.call(value);
  }
}
