// What an orchestration waits for. These act as promises, and also know whether anything still waits on them,
// so that a `receive` that has lost a race takes no message.
const NativePromise = Promise;

/** The state of the turn in hand. */
export let turn;

export function startTurn(now) {
  turn = {
    now,
    /** The scope of the code that is running. Everything that resumes code sets it first. */
    scope: newScope(),
    /** Work to be done, each piece in its scope, once the language's own jobs have run out. */
    jobs: [],
    /** The claims on timers and on the next message. */
    claims: new Set(),
    /** The operations that the engine will answer, by number. */
    asked: new Map(),
    /** Operations that failed with nothing waiting on them. */
    unheeded: new Set(),
    rank: 0,
  };
}

export const endTurn = () => void (turn = undefined);

export const newScope = (parent) => ({ parent, committed: [], inner: new Set(), stopped: false });

export const isStopped = (scope) => scope !== undefined && (scope.stopped || isStopped(scope.parent));

export const later = (scope, job) => void turn.jobs.push([scope, job]);

/** False if there is none left. */
export function runJob() {
  const [scope, job] = turn.jobs.shift() ?? [];
  if (job && !isStopped(scope)) {
    turn.scope = scope;
    job();
  }
  return job !== undefined;
}

/** `due` is when it times out, and `onDue` what happens then. `origin` holds the line that began it. */
export const newOperation = (traits) => ({ rank: turn.rank++, claims: [], outcome: undefined, origin: new Error(), ...traits });

export function settle(operation, fulfilled, value) {
  if (operation.outcome) return;
  operation.outcome = { fulfilled, value };
  if (!fulfilled && operation.claims.length === 0) turn.unheeded.add(operation);
  for (const claim of operation.claims) {
    turn.claims.delete(claim);
    later(claim.scope, () => (fulfilled ? claim.resolve : claim.reject)(value));
  }
}

// Each `then` adds a link to a chain that starts at a claim on an operation. A chain is wanted while one of its ends is open.
const isWanted = (link) => !link.decided && (link.next.length === 0 || link.next.findLast(isWanted) !== undefined);

function newLink(earlier) {
  const link = { earlier, next: [], decided: false };
  for (const each of earlier) each.next.push(link);
  earlier.forEach(revive);
  return link;
}

function revive(link) {
  const { operation } = link;
  if (!operation) return link.decided || link.earlier.forEach(revive);
  if (!operation.outcome && (operation.takesMessage || operation.due !== undefined)) turn.claims.add(link);
}

/** The timers and receives that something waits on, oldest first. */
export function wantedOperations() {
  const wanted = [];
  for (const claim of turn.claims) {
    if (isWanted(claim) && !isStopped(claim.scope)) wanted.push(claim.operation);
    else turn.claims.delete(claim);
  }
  return wanted.sort((a, b) => a.rank - b.rank);
}

let follow;

export class Pending {
  #operation;
  #link;
  #promise;

  static {
    /** The link and native promise that a new waiter continues from. */
    follow = (value) => {
      if (typeof value !== "object" || value === null || !(#link in value)) return undefined;
      return value.#operation ? claim(value.#operation) : [value.#link, value.#promise];
    };
  }

  constructor(operation, link, promise) {
    this.#operation = operation;
    this.#link = link;
    this.#promise = promise;
  }

  // oxlint-disable-next-line unicorn/no-thenable -- being awaited is how an operation learns that it is wanted
  then(onFulfilled, onRejected) {
    const [link, promise] = follow(this);
    return new Pending(undefined, newLink([link]), promise.then(onFulfilled, onRejected));
  }

  catch(onRejected) {
    return this.then(undefined, onRejected);
  }

  finally(onSettled) {
    const [link, promise] = follow(this);
    return new Pending(undefined, newLink([link]), promise.finally(onSettled));
  }
}

function claim(operation) {
  const { promise, resolve, reject } = NativePromise.withResolvers();
  const link = { operation, scope: turn.scope, resolve, reject, next: [], decided: false };
  const { outcome } = operation;
  if (outcome) (outcome.fulfilled ? resolve : reject)(outcome.value);
  else operation.claims.push(link);
  turn.unheeded.delete(operation);
  return [link, promise];
}

/** Once one of these has settled, it no longer waits on the rest of its arguments. */
export function watchCombinators() {
  for (const name of ["all", "allSettled", "any", "race"]) {
    const combine = NativePromise[name];
    NativePromise[name] = function (values) {
      const links = [];
      const promises = [...values].map((value) => {
        const followed = follow(value);
        if (followed) links.push(followed[0]);
        return followed?.[1] ?? value;
      });
      const combined = combine.call(this, promises);
      if (links.length === 0) return combined;
      const link = newLink(links);
      return new Pending(undefined, link, combined.finally(() => (link.decided = true)));
    };
  }
}
