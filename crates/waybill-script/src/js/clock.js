// An orchestration's clock and randomness, which give the same values in every replay.
const UNITS = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
const NativeDate = Date;
/** The last millisecond that Waybill's own times reach. */
const LATEST = NativeDate.UTC(9999, 0);

/** The time that a duration, counted from `now`, or a Date stands for. */
export function dueTime(when, now) {
  const due = when instanceof NativeDate ? when.getTime() : now + milliseconds(when);
  if (Number.isNaN(due)) throw new TypeError('a time must be a duration such as "30s" or "2d", a number of milliseconds, or a Date');
  return Math.max(now, Math.min(Math.ceil(due), LATEST));
}

function milliseconds(duration) {
  if (typeof duration === "number") return duration;
  if (typeof duration !== "string" || !/^(\d+(\.\d+)?(ms|[smhd]) ?)+$/.test(duration)) return NaN;
  return [...duration.matchAll(/([\d.]+)([a-z]+)/g)].reduce((sum, [, count, unit]) => sum + count * UNITS[unit], 0);
}

export function replaceClock(now) {
  function Date(...parts) {
    if (!new.target) return new NativeDate(now()).toString();
    return Reflect.construct(NativeDate, parts.length > 0 ? parts : [now()], new.target);
  }
  Object.assign(Date, { prototype: NativeDate.prototype, now, parse: NativeDate.parse, UTC: NativeDate.UTC });
  Date.prototype.constructor = Date;
  globalThis.Date = Date;
  Object.defineProperty(globalThis, "performance", { value: { now, timeOrigin: 0 }, configurable: true });
}

/** The sfc32 generator, from four 32-bit words. */
export function seededRandom([a, b, c, counter]) {
  const word = () => {
    const sum = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return sum >>> 0;
  };
  return () => ((word() >>> 5) * 2 ** 26 + (word() >>> 6)) / 2 ** 53;
}
