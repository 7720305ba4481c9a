// Numbers, times and names as people read them.

import { query } from "./api.js";
import { h } from "./dom.js";

/** @type {(value: number) => string} */
export const number = (value) => value.toLocaleString("en");

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(perSecond: number) => string} */
export const rate = (perSecond) => `${perSecond.toLocaleString("en", { maximumFractionDigits: perSecond < 10 ? 1 : 0 })}/s`;

/** @type {(bytes: number) => string} */
export function size(bytes) {
  if (bytes < 1024) return count(bytes, "byte");
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @type {(name: string) => string} */
export const words = (name) => name.replaceAll("_", " ");

/** @type {(text: string) => string} */
export const capital = (text) => text.replace(/^[a-z]+(?= |$)/, (word) => word[0].toUpperCase() + word.slice(1));

/** @type {(text?: string) => Child} The broker's descriptions put names between backticks. */
export const prose = (text = "") =>
  capital(text).split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", "", part) : part));

const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

/** @type {(time: string, text: string) => HTMLElement} */
const stamp = (time, text) => h("time", { datetime: time, title: new Date(time).toString() }, text);

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, span]) => Math.abs(seconds) >= span) ?? ["second", 1];
  return stamp(time, Math.abs(seconds) < 2 ? "now" : relative.format(Math.trunc(seconds / length), unit));
}

/** @param {string} time */
export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString()} `;
  return stamp(time, day + date.toLocaleTimeString([], { hour12: false }));
}

/** @type {(page: string, values?: Query) => string} */
export const href = (page, values = {}) => `#/${page}${query(values)}`;
