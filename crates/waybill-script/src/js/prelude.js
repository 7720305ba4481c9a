// Prepares a realm, and returns what the Rust side calls.
import * as component from "./component.js";
import { makeContext } from "./context.js";
import { PermanentError, describe } from "./errors.js";
import { clearGlobals, harden } from "./harden.js";

export default function install(natives) {
  const ctx = makeContext(natives);
  const { info, warn, error } = ctx.log;
  harden({ PermanentError, console: { log: info, debug: info, info, warn, error } }, ctx);
  return { ctx, describe, clearGlobals, ...component };
}
