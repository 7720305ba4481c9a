// Prepares a realm, and returns what the Rust side calls.
import * as component from "./component.js";
import { makeContext } from "./context.js";
import { PermanentError, describe } from "./errors.js";
import { clearGlobals, harden } from "./harden.js";
import { Message, connect, current, forgetCurrent } from "./message.js";
import { installOrchestration } from "./orchestration.js";
import { installStep, isFunction } from "./step.js";

const ROLES = { Component: () => ({}), Step: installStep, Orchestration: installOrchestration };

export default function install(natives, roleName) {
  connect(natives);
  const role = ROLES[roleName](natives);
  const ctx = Object.defineProperties(makeContext(natives), Object.getOwnPropertyDescriptors(role.members ?? {}));
  const { info, warn, error } = ctx.log;
  harden({ PermanentError, console: { log: info, debug: info, info, warn, error }, ...role.globals }, [ctx, Message, role.shared]);

  /** False if the realm is unfit for another message. */
  function reset() {
    forgetCurrent();
    role.reset?.();
    return clearGlobals();
  }
  return { ctx, current, describe, reset, isFunction, ...component, ...role.driver };
}
