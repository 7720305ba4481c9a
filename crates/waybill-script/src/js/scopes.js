// Scopes: time-outs, and compensation in reverse order.
import { Pending, isStopped, later, newOperation, newScope, settle, turn } from "./pending.js";

/** Runs `work` with `scope` as the scope of all that it begins. */
function enter(scope, work, onFulfilled, onRejected) {
  later(scope, () => (async () => work())().then(onFulfilled, onRejected));
}

/** `deadline` has `due`, and `error`, which makes what is thrown then. */
export function runScope(body, compensate, deadline) {
  const parent = turn.scope;
  const scope = newScope(parent);
  const operation = newOperation();
  let timer;
  let isOver = false;

  const once = (end) => (value) => {
    if (isOver || isStopped(scope)) return;
    isOver = true;
    if (timer) settle(timer, true);
    end(value);
  };
  const finish = (fulfilled, value) => {
    parent.inner.delete(scope);
    settle(operation, fulfilled, value);
  };
  const commit = once((result) => {
    const undo = compensate ? () => compensate(result) : () => undoAll(scope.committed);
    parent.committed.push({ rank: turn.rank++, scope, undo, used: false });
    finish(true, result);
  });
  const abort = once((error) => {
    scope.stopped = true;
    enter(parent, () => undoAll(committedWithin(scope)), () => finish(false, error), (worse) => finish(false, worse));
  });

  parent.inner.add(scope);
  if (deadline) {
    timer = newOperation({ due: deadline.due, onDue: () => settle(timer, true) });
    new Pending(timer).then(() => isOver || abort(deadline.error(operation)));
  }
  enter(scope, body, commit, abort);
  return new Pending(operation);
}

/** In a scope's own `compensate`, this is the default that it replaced. */
export const compensateHere = () => undoAll((turn.scope.undoes ?? turn.scope).committed);

/** Scopes that were cut short have children to undo too. */
const committedWithin = (scope) => [...scope.committed, ...[...scope.inner].flatMap(committedWithin)];

async function undoAll(committed) {
  const parent = turn.scope;
  for (const each of committed.toSorted((a, b) => b.rank - a.rank)) {
    if (each.used) continue;
    each.used = true;
    const operation = newOperation();
    enter({ ...newScope(parent), undoes: each.scope }, each.undo, () => settle(operation, true), (error) => settle(operation, false, error));
    await new Pending(operation);
  }
}
