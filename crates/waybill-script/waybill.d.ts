// Types for Waybill scripts. Keep this file beside them, and name the types in JSDoc:
//
//   /** @param {Waybill.Context} ctx */
//   constructor(ctx) { this.ctx = ctx; }

declare namespace Waybill {
  /** The argument of a component's constructor. Its effects happen only if the playback commits. */
  interface Context {
    /** Who recorded the calls, or null if the caller proved no identity. */
    readonly caller: string | null;
    /** The number of this attempt, from 1. */
    readonly attempt: number;
    /** The same on every attempt. */
    readonly messageId: string;
    /** The component that the calls were recorded for. */
    readonly component: string;
    readonly message: Message;
    readonly state: State;
    readonly log: Log;
    readonly reports: Reports;
    /** Publishes a string or bytes as they are, and any other value as JSON. */
    publish(body: unknown, options?: PublishOptions): void;
    /** Opens a recorder for `"Application.Component"`. Its calls and sets become one message. */
    queued<T = any>(target: string): Recorder<T>;
  }

  /** The first argument of a pipeline step or a map. */
  interface StepContext extends Omit<Context, "component"> {
    readonly message: EditableMessage;
    /** Whether an operator has resumed the message. */
    readonly resumed: boolean;
    /** Fails the message and lets the transaction commit. The reason is logged: keep data out of it. */
    suspend(reason?: string): never;
    /** Passes on these messages or bodies in place of the one in hand. Not for maps. */
    split(parts: Iterable<unknown>): void;
  }

  /** `"30s"`, `"2d"`, `"1h30m"`, a number of milliseconds, or the time itself. */
  type When = string | number | Date;

  /** The first argument of an orchestration. Where a message is taken, so is a bare body. */
  interface OrchestrationContext extends Omit<Context, "component" | "attempt"> {
    readonly message: EditableMessage;
    /** The id that `waybill show` takes. */
    readonly instanceId: string;
    /** With `notify: "transmitted"` it waits for the port, and throws DeliveryFailure on a NACK. */
    send(port: string, message: unknown, options?: PublishOptions & { notify?: "accepted" | "transmitted"; timeout?: When }): Promise<void>;
    /** Gives the response of a two-way send port, or throws DeliveryFailure. */
    request(port: string, message: unknown, options?: PublishOptions & { timeout?: When }): Promise<EditableMessage>;
    /** The next message with this instance's `correlate` values. Throws TimeoutError. */
    receive(options?: { timeout?: When }): Promise<EditableMessage>;
    /** Answers a two-way receive port's request: `to`, or else the one that has waited longest. */
    reply(message: unknown, options?: PublishOptions & { to?: Message }): Promise<void>;
    sleep(until: When): Promise<void>;
    /** Gives the message to another orchestration, and does not wait for it. */
    start(orchestration: string, message: unknown, options?: PublishOptions): Promise<void>;
    /** Applies one of the orchestration's `maps`, by its file's name or by the message's type. Throws MapFailure. */
    map(name: string, message: unknown): Promise<EditableMessage>;
    map(message: unknown): Promise<EditableMessage>;
    /** If the body throws or times out, the scopes that completed inside it are compensated, last first. */
    scope<T>(body: () => T | Promise<T>, options?: { compensate?: (result: T) => unknown; timeout?: When }): Promise<T>;
    /** Compensates the scopes that have completed inside the current one. */
    compensate(): Promise<void>;
    /** Goes on when an operator resumes the instance. The reason is logged: keep data out of it. */
    suspend(reason?: string): Promise<void>;
    terminate(reason?: string): never;
    /** Runs the function again on this message, as the same instance, with an empty journal. */
    continueAs(message: unknown, options?: PublishOptions): never;
  }

  type PropertyValue = string | number | bigint | boolean | Date | null | undefined;

  interface EditableMessage extends Message {
    /** Assigning keeps a promoted property promoted, and otherwise writes it. Null removes it. */
    readonly context: Record<string, any>;
    promote(name: string, value: PropertyValue): this;
    /** A copy with another body: a string, bytes, or any other value as JSON. */
    with(body: unknown, options?: PublishOptions): EditableMessage;
  }

  interface Message {
    readonly id: string;
    /** Properties by name. A time is ISO 8601 text. */
    readonly context: Readonly<Record<string, string | number | boolean | undefined>>;
    text(): string;
    json(): any;
    bytes(): Uint8Array;
  }

  /** Durable JSON values, shared within one application or port. */
  interface State {
    /** A copy of the value, or undefined if there is none. */
    get<T = any>(key: string): T | undefined;
    /** Throws if JSON cannot hold the value faithfully. */
    set(key: string, value: {} | null): void;
    delete(key: string): void;
  }

  interface PublishOptions {
    /** The message type, which filters see as `BTS.MessageType`. */
    type?: string;
    /** Properties to route by. One that is null or undefined is left out. */
    promote?: Record<string, PropertyValue>;
  }

  /** `T` with methods that return nothing. Properties can be set but not read back. */
  type Recorder<T> = 0 extends 1 & T
    ? any
    : { [K in keyof T]: T[K] extends (...args: infer A) => any ? (...args: A) => void : T[K] };

  /** Writes to the broker's log at once, whether or not the playback commits. */
  interface Log {
    (...values: unknown[]): void;
    info(...values: unknown[]): void;
    warn(...values: unknown[]): void;
    error(...values: unknown[]): void;
  }

  /** Routing failure reports. */
  interface Reports {
    /** The report as `waybill show --json` gives it, or undefined if there is none. */
    get(id: string): Record<string, any> | undefined;
    /** False if there is no such open report. */
    terminate(id: string): boolean;
  }

  interface Failure {
    code: string;
    stage: string;
    description: string;
    [more: string]: unknown;
  }

  interface ExceptionClass {
    /** Runs before the calls are replayed. Throwing sends the message to the dead queue. */
    finalServerRetry(failure: Failure, history: Record<string, any>[]): void | Promise<void>;
  }
}

/** A failure that no retry can cure. The message skips the retry queues. */
declare class PermanentError extends Error {
  constructor(message?: string, options?: { code?: string; cause?: unknown });
  code?: string;
}

/** In orchestrations: a send or request has finally failed. */
declare class DeliveryFailure extends Error {
  code: string;
  port: string;
  /** The id of the port's item, if the message got that far. */
  item: string | null;
  nack?: Waybill.EditableMessage;
}

/** In orchestrations: `ctx.map` has failed. */
declare class MapFailure extends Error {
  code: string;
}

/** In orchestrations: a `timeout` has passed. */
declare class TimeoutError extends Error {}

// Declared so as to merge with the DOM's and Node's types.
interface Console {
  log(...values: any[]): void;
  debug(...values: any[]): void;
  info(...values: any[]): void;
  warn(...values: any[]): void;
  error(...values: any[]): void;
}
declare var console: Console;
