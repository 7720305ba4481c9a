// Freezes all that messages share, so that none can leave anything for the next.
const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf, isExtensible } = Object;
const { apply, deleteProperty, ownKeys } = Reflect;
const global = globalThis;

/** Every object that outlives a message. */
export const shared = new Set();

/** Holds the built-in globals, as the prototype of a global object that starts each message empty. */
const builtIns = {};

/** The time limit cannot stop these, and a sparse array can have billions of holes at no cost in memory. */
const UNINTERRUPTIBLE = ["concat", "copyWithin", "flat", "flatMap", "join", "reverse", "shift", "slice", "sort", "splice", "toLocaleString", "unshift"];
const MAX_ARRAY_LENGTH = 2 ** 25;

export function harden(globals, roots) {
  // These would let a script block, or run during a later message.
  for (const name of ["Atomics", "SharedArrayBuffer", "WeakRef", "FinalizationRegistry"]) delete global[name];

  // A long trace needs a large allocation, which is how the host sees a stack overflow that is caught.
  Error.stackTraceLimit = 40;
  // Their native setters would change the runtime even when frozen.
  for (const name of ["stackTraceLimit", "prepareStackTrace"]) {
    const value = Error[name];
    defineProperty(Error, name, { get: () => value, set() {} });
  }

  for (const name of UNINTERRUPTIBLE) refuseHugeArrays(name);

  Object.assign(builtIns, globals);
  Object.setPrototypeOf(global, builtIns);
  for (const name of ownKeys(global)) {
    const descriptor = getOwnPropertyDescriptor(global, name);
    if (descriptor.configurable) defineProperty(builtIns, name, descriptor);
    deleteProperty(global, name);
  }
  fixedGlobals = ownKeys(global).length;

  for (const name of ownKeys(builtIns)) {
    const prototype = builtIns[name]?.prototype;
    if (!prototype) continue;
    const common = name === "Object" || name === "Function" || name === "Error" || prototype instanceof Error;
    for (const key of common ? ownKeys(prototype) : ["toString", "toJSON", "valueOf"]) allowOverride(prototype, key);
  }
  freezeAll([builtIns, ...roots, ...unnamedBuiltIns()]);
}

/** How many globals cannot be moved or changed: `undefined`, `NaN` and `Infinity`. */
let fixedGlobals;

/** Removes what a message put on `globalThis`. False if some of it will not go. */
export function clearGlobals() {
  const names = ownKeys(global);
  let left = names.length;
  if (left > fixedGlobals) for (const name of names) if (deleteProperty(global, name)) left--;
  return left === fixedGlobals && isExtensible(global) && getPrototypeOf(global) === builtIns;
}

function refuseHugeArrays(name) {
  const method = Array.prototype[name];
  Array.prototype[name] = function (...args) {
    if (this?.length > MAX_ARRAY_LENGTH) throw new RangeError(`${name} takes arrays of at most ${MAX_ARRAY_LENGTH} elements`);
    return apply(method, this, args);
  };
}

/** A frozen prototype's property would make `this.name = ...` fail on whatever inherits it. */
function allowOverride(prototype, key) {
  const { value, writable, configurable } = getOwnPropertyDescriptor(prototype, key) ?? {};
  if (!writable || !configurable) return;
  hidden.push(value);
  defineProperty(prototype, key, {
    get: () => value,
    set(value) {
      defineProperty(this, key, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/** Values that only a getter leads to. */
const hidden = [];

/** One value of each kind whose prototype no global leads to. */
function unnamedBuiltIns() {
  const iterator = () => [][Symbol.iterator]();
  return [
    function* () {},
    async function () {},
    async function* () {},
    iterator(),
    iterator().map(Boolean),
    Iterator.from({ next() {} }),
    Iterator.concat?.(),
    Iterator.zip?.([]),
    Iterator.zipKeyed?.({}),
    ""[Symbol.iterator](),
    "".matchAll(/./g),
    new Map().keys(),
    new Set().keys(),
    ...hidden,
  ];
}

function freezeAll(roots) {
  const add = (value) => {
    if (typeof value === "function" || (typeof value === "object" && value !== null && value !== global)) shared.add(value);
  };
  roots.forEach(add);
  // The loop also visits what it adds.
  for (const object of shared) {
    freeze(object);
    add(getPrototypeOf(object));
    const keys = ownKeys(object);
    // Most are plain functions, with nothing but these two.
    if (keys.length === 2 && keys[0] === "length" && keys[1] === "name") continue;
    for (let index = 0; index < keys.length; index++) {
      const descriptor = getOwnPropertyDescriptor(object, keys[index]);
      if ("value" in descriptor) add(descriptor.value);
      else {
        add(descriptor.get);
        add(descriptor.set);
      }
    }
  }
}
