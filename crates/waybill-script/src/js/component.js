// Which recorded calls a class can take. Callers choose the names, so only its own public ones count.
import { shared } from "./harden.js";

const { getOwnPropertyDescriptor, getPrototypeOf } = Object;

export function isClass(value) {
  // Of all functions, only a class or a built-in has a prototype that cannot be replaced.
  return typeof value === "function" && !shared.has(value) && getOwnPropertyDescriptor(value, "prototype")?.writable === false;
}

export function hasMethod(Class, name) {
  return typeof member(Class, name)?.value === "function";
}

export function whyNotCall(Class, name) {
  if (isReserved(name)) return "that name is private or reserved";
  const method = member(Class, name)?.value;
  if (typeof method !== "function") return "the class has no such method";
  if (method[Symbol.toStringTag]?.endsWith("GeneratorFunction")) return "calling a generator would run none of it";
}

export function whyNotSet(Class, name) {
  if (isReserved(name) || name === "ctx") return "that name is private or reserved";
  const found = member(Class, name);
  if (typeof found?.value === "function") return "it would replace a method";
  if (found && !found.writable && !found.set) return "the property is read-only";
}

export function methodOf(instance, name) {
  const method = instance[name];
  if (typeof method !== "function") throw new TypeError(`the instance has a field that hides the method ${name}`);
  return method;
}

function isReserved(name) {
  return name[0] === "_" || name[0] === "#" || name === "finalServerRetry" || name in Object.prototype;
}

/** The descriptor of `name` on the class or on its ancestors, short of the built-in ones. */
function member(Class, name) {
  for (let owner = Class.prototype; owner !== null && !shared.has(owner); owner = getPrototypeOf(owner)) {
    const found = getOwnPropertyDescriptor(owner, name);
    if (found) return found;
  }
}
