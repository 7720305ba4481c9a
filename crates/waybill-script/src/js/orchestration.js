// An orchestration's `ctx`, and the steps by which orchestration.rs drives its script.
import { dueTime, replaceClock, seededRandom } from "./clock.js";
import { Message, isMessage, sketchOf } from "./message.js";
import { Pending, endTurn, newOperation, runJob, settle, startTurn, turn, wantedOperations, watchCombinators } from "./pending.js";
import { compensateHere, runScope } from "./scopes.js";
import { options, string } from "./values.js";

class DeliveryFailure extends Error {}
class MapFailure extends Error {}
class TimeoutError extends Error {}
const errors = { DeliveryFailure, MapFailure, TimeoutError };
for (const [name, Class] of Object.entries(errors)) Class.prototype.name = name;

/** An error that points at the line that began the operation. */
function errorFor({ origin }, Class, text, fields) {
  return Object.defineProperty(Object.assign(new Class(text), fields), "stack", { value: origin.stack, configurable: true });
}

const timedOut = (operation) => errorFor(operation, TimeoutError, "the time-out has passed");

function sketch(value, { type, promote } = {}) {
  const message = isMessage(value) ? value : new Message(undefined);
  return sketchOf(value === message && type === undefined && promote === undefined ? message : message.with(value, { type, promote }));
}

export function installOrchestration(natives) {
  const nativeRandom = Math.random;
  // The top level runs before the function is called, and at load with no instance at all.
  const ready = () => (turn ?? startTurn(natives.started()), turn);
  const now = () => ready().now;
  replaceClock(now);
  Math.random = () => {
    const seed = ready().random ? undefined : natives.seed();
    return (turn.random ??= seed ? seededRandom(seed) : nativeRandom)();
  };
  watchCombinators();

  function timeLimit(timeout) {
    return timeout === undefined ? {} : { due: dueTime(timeout, now()), onDue: (operation) => settle(operation, false, timedOut(operation)) };
  }

  function fail(operation, { code, description, item }, nack) {
    const { port } = operation;
    const error = port === undefined ? [MapFailure, description, { code }] : [DeliveryFailure, description, { code, port, item, nack }];
    settle(operation, false, errorFor(operation, ...error));
  }

  function begin(kind, name, message, traits) {
    const begun = natives.begin(kind, name, message);
    if (begun === undefined) return Promise.resolve();
    const operation = newOperation(traits);
    if (begun.Refused) fail(operation, begun.Refused);
    else turn.asked.set(begun.Pending, operation);
    return new Pending(operation);
  }

  const members = {
    get instanceId() { return natives.about("instance"); },
    send(port, message, given = {}) {
      const { notify = "accepted", timeout } = options(given, "send", ["notify", "timeout", "type", "promote"]);
      if (notify !== "accepted" && notify !== "transmitted") throw new TypeError('notify is "accepted" or "transmitted"');
      return begin(notify, string(port, "a port's name"), sketch(message, given), { port, ...timeLimit(timeout) });
    },
    request(port, message, given = {}) {
      const { timeout } = options(given, "request", ["timeout", "type", "promote"]);
      return begin("request", string(port, "a port's name"), sketch(message, given), { port, givesMessage: true, ...timeLimit(timeout) });
    },
    start(name, message, given = {}) {
      options(given, "start", ["type", "promote"]);
      return begin("start", string(name, "an orchestration's name"), sketch(message, given), { port: name });
    },
    reply(message, given = {}) {
      const { to } = options(given, "reply", ["to", "type", "promote"]);
      if (to !== undefined && !isMessage(to)) throw new TypeError("`to` must be a message that a two-way port received");
      return begin("reply", undefined, { ...sketch(message, given), request: to && sketchOf(to).source });
    },
    map(...args) {
      const name = args.length > 1 ? string(args[0], "a map's name") : undefined;
      return begin("map", name, sketch(args.at(-1)), { givesMessage: true });
    },
    receive(given = {}) {
      const { timeout } = options(given, "receive", ["timeout"]);
      return new Pending(newOperation({ takesMessage: true, ...timeLimit(timeout) }));
    },
    sleep: (until) => new Pending(newOperation({ due: dueTime(until, now()), onDue: (operation) => settle(operation, true) })),
    scope(body, given = {}) {
      const { compensate, timeout } = options(given, "scope", ["compensate", "timeout"]);
      if (typeof body !== "function" || !["function", "undefined"].includes(typeof compensate)) throw new TypeError("a scope's body and its `compensate` must be functions");
      const undo = compensate && (async (result) => { await compensate(result); begin("compensated"); });
      return runScope(body, undo, timeout === undefined ? undefined : { due: dueTime(timeout, now()), error: timedOut });
    },
    compensate: compensateHere,
    suspend: (reason = "suspended by its script") => begin("suspend", string(reason, "the reason")),
    terminate: (reason = "") => begin("terminate", string(reason, "the reason")),
    continueAs: (message, given = {}) => begin("continueAs", undefined, sketch(message, options(given, "continueAs", ["type", "promote"]))),
  };

  const earliest = (operations) => operations.reduce((first, each) => (each.due < (first?.due ?? Infinity) ? each : first), undefined);

  const driver = {
    ready: () => void ready(),
    runJob,
    /** The earliest timer, and whether a message is wanted. */
    awaited() {
      const wanted = (turn.wanted = wantedOperations());
      return [earliest(wanted)?.due, wanted.some((each) => each.takesMessage)];
    },
    wake(time, cause) {
      turn.now = time;
      if (cause === "Timer") {
        const operation = earliest(turn.wanted);
        return operation.onDue(operation);
      }
      if ("Message" in cause) return settle(turn.wanted.find((each) => each.takesMessage), true, new Message(cause.Message));
      const { operation: number, message, setback } = cause.Answer;
      const operation = turn.asked.get(number);
      const answer = message === null ? undefined : new Message(message);
      turn.asked.delete(number);
      if (setback) fail(operation, setback, answer);
      else settle(operation, true, operation.givesMessage ? answer : undefined);
    },
    /** Holds the line at which the script waits. */
    origin: () => (turn.asked.values().next().value ?? turn.wanted.at(-1))?.origin,
    /** A forgotten `await` must not hide a failure. */
    throwUnheeded() {
      for (const { outcome } of turn.unheeded) throw outcome.value;
    },
  };
  return { members, driver, globals: errors, shared: [Pending], reset: endTurn };
}
