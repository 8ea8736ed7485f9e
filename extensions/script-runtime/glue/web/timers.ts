/** Timers, kept in one queue so that they fire in order and the host runs a single sleep. */

import { guarded } from "../errors.ts";
import { host, type Pending } from "../host.ts";

type Callback = (...parameters: unknown[]) => void;

/** What each `AsyncLocalStorage` holds. */
export type Stores = ReadonlyMap<object, unknown> | undefined;

/** The stores of the code that is running. */
export const asyncContext: { stores: Stores } = { stores: undefined };

const MAX_DELAY = 2 ** 31 - 1;

/** In the order in which they were set. */
const active = new Map<number, Timeout>();
let lastId = 0;
let sleep: { until: number; pending: Pending<void> } | undefined;

class Timeout {
  readonly id = ++lastId;
  readonly stores = asyncContext.stores;
  due = 0;

  constructor(
    readonly run: () => void,
    readonly delay: number,
    readonly repeats: boolean,
  ) {
    this.refresh();
  }

  refresh(): this {
    this.due = host.clock.elapsed() + this.delay;
    active.set(this.id, this);
    wakeAt(this.due);
    return this;
  }

  // No timer keeps pi open, so there is nothing for these to change.
  ref = (): this => this;
  unref = (): this => this;
  hasRef = (): boolean => false;

  close(): this {
    clearTimeout(this);
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

function wakeAt(due: number): void {
  if (sleep && sleep.until <= due) return;
  sleep?.pending.cancel();
  const pending = host.clock.sleep(Math.max(0, Math.ceil(due - host.clock.elapsed())));
  sleep = { until: due, pending };
  pending.then(fire);
}

async function fire(): Promise<void> {
  sleep = undefined;
  const now = host.clock.elapsed();
  const due = [...active.values()].filter((timer) => timer.due <= now).sort((a, b) => a.due - b.due);
  for (const timer of due) {
    if (timer.due > now || !active.delete(timer.id)) continue;
    if (timer.repeats) timer.refresh();
    asyncContext.stores = timer.stores;
    guarded(timer.run);
    await jobsDone();
  }
  const next = active.values().reduce((earliest, timer) => Math.min(earliest, timer.due), Infinity);
  if (next < Infinity) wakeAt(next);
}

const waitingForJobs: (() => void)[] = [];

/** Resolves once every promise job has run, which Node sees to between two timers. */
export function jobsDone(): Promise<void> {
  return new Promise((resolve) => waitingForJobs.push(resolve));
}

/** Returns whether anything was waiting. */
export function announceJobsDone(): boolean {
  const next = waitingForJobs.shift();
  next?.();
  return next !== undefined;
}

function schedule(callback: Callback, delay: unknown, parameters: unknown[], repeats: boolean): Timeout {
  if (typeof callback !== "function") throw new TypeError("A timer's callback must be a function");
  const milliseconds = Number(delay) >= 1 && Number(delay) <= MAX_DELAY ? Number(delay) : 1;
  return new Timeout(() => callback(...parameters), milliseconds, repeats);
}

export function setTimeout(callback: Callback, delay?: number, ...parameters: unknown[]): Timeout {
  return schedule(callback, delay, parameters, false);
}

export function setInterval(callback: Callback, delay?: number, ...parameters: unknown[]): Timeout {
  return schedule(callback, delay, parameters, true);
}

export function setImmediate(callback: Callback, ...parameters: unknown[]): Timeout {
  return new Timeout(() => callback(...parameters), 0, false);
}

export function clearTimeout(timer: unknown): void {
  if (timer) active.delete(Number(timer));
}

export { clearTimeout as clearInterval, clearTimeout as clearImmediate };

export function queueMicrotask(callback: () => void): void {
  Promise.resolve().then(() => guarded(callback));
}

/** `timers/promises`. */
export const promises = {
  setTimeout<T>(
    delay?: number,
    value?: T,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const abort = () => {
        clearTimeout(timer);
        reject(new DOMException("The operation was aborted", "AbortError"));
      };
      const timer = setTimeout(() => {
        signal?.removeEventListener("abort", abort);
        resolve(value);
      }, delay);
      if (signal?.aborted) abort();
      else signal?.addEventListener("abort", abort);
    });
  },
  setImmediate: <T>(value?: T) => new Promise((resolve) => setImmediate(resolve, value)),
  async *setInterval<T>(delay?: number, value?: T, options?: { signal?: AbortSignal }) {
    for (;;) yield await promises.setTimeout(delay, value, options);
  },
};

Object.assign(setTimeout, { [Symbol.for("nodejs.util.promisify.custom")]: promises.setTimeout });

/** QuickJS's own clock would count from when the snapshot was made. */
export const performance = {
  now: () => host.clock.elapsed(),
  get timeOrigin() {
    return Date.now() - host.clock.elapsed();
  },
};
