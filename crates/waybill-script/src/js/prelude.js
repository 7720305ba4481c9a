// Prepares a realm, and returns what the Rust side calls.
import * as component from "./component.js";
import { makeContext } from "./context.js";
import { PermanentError, describe } from "./errors.js";
import { clearGlobals, harden } from "./harden.js";
import { Message, connect, current, forgetCurrent } from "./message.js";
import { forgetParts, isFunction, results, stepMembers } from "./step.js";

export default function install(natives) {
  connect(natives);
  const ctx = makeContext(natives);
  const extend = (members) => Object.defineProperties(members, Object.getOwnPropertyDescriptors(ctx));
  const stepCtx = Object.defineProperty(extend(stepMembers(natives)), "resumed", { get: () => natives.about("resumed"), enumerable: true });
  const { info, warn, error } = ctx.log;
  harden({ PermanentError, console: { log: info, debug: info, info, warn, error } }, [ctx, stepCtx, Message]);

  /** False if the realm is unfit for another message. */
  function reset() {
    forgetCurrent();
    forgetParts();
    return clearGlobals();
  }
  return { ctx, stepCtx, current, describe, reset, isFunction, results, ...component };
}
