/**
 * `AsyncLocalStorage` and `AsyncResource`.
 *
 * QuickJS has no hook around the code that follows an `await`. But jobs run in order, so a job that is queued just
 * ahead of that code can restore its stores. There are two moments at which to queue one:
 *
 * - `await` and `then` read a promise's `constructor` just before they add their own reaction.
 * - `await` of any other value makes a promise, whose fulfilment the promise hook reports. If the value is a
 *   thenable that rejects, the tracker of rejections reports that.
 *
 * A subclass has a `constructor` of its own, so the callbacks of its `then` are wrapped instead.
 */

import hooks from "unenv/node/async_hooks";
import { beforeRejection } from "../errors.ts";
import { host } from "../host.ts";
import { asyncContext, type Stores } from "../web/timers.ts";

/** QuickJS's `JSPromiseHookType`. */
const [MADE, ADOPTING, FULFILLED] = [0, 1, 3];

let isFollowing = false;

function followPromises(): void {
  if (isFollowing) return;
  isFollowing = true;
  const { then } = Promise.prototype;
  const settled = Promise.resolve();
  const madeWith = new WeakMap<object, Stores>();
  let isOwnWork = false;

  function restoreAfter(promise: unknown, stores: Stores): void {
    const restore = () => {
      asyncContext.stores = stores;
    };
    isOwnWork = true;
    try {
      then.call(promise, restore, restore);
    } finally {
      isOwnWork = false;
    }
  }

  Object.defineProperty(Promise.prototype, "constructor", {
    configurable: true,
    get() {
      if (!isOwnWork && Object.getPrototypeOf(this) === Promise.prototype)
        restoreAfter(this, asyncContext.stores);
      return Promise;
    },
    set(value) {
      Object.defineProperty(this, "constructor", { value, writable: true, configurable: true });
    },
  });
  // biome-ignore lint/suspicious/noThenProperty: it stands in for the promises' own
  Promise.prototype.then = function (this: Promise<unknown>, onFulfilled, onRejected) {
    if (Object.getPrototypeOf(this) === Promise.prototype) return then.call(this, onFulfilled, onRejected);
    const bound = (callback: unknown) =>
      typeof callback === "function" ? AsyncResource.bind(callback as Callback) : undefined;
    return then.call(this, bound(onFulfilled), bound(onRejected));
  } as typeof then;
  host.watchPromises((step, promise) => {
    if (step === MADE && !isOwnWork) madeWith.set(promise, asyncContext.stores);
    if (!madeWith.has(promise)) return;
    const restore = () => restoreAfter(settled, madeWith.get(promise));
    if (step === FULFILLED) restore();
    if (step !== ADOPTING) return;
    asyncContext.stores = madeWith.get(promise);
    if (host.trackAnyway(promise)) beforeRejection.set(promise, restore);
  });
}

type Callback = (...parameters: unknown[]) => unknown;

function within(stores: Stores, callback: Callback, self: unknown, parameters: unknown[]): unknown {
  const outer = asyncContext.stores;
  asyncContext.stores = stores;
  try {
    return callback.apply(self, parameters);
  } finally {
    asyncContext.stores = outer;
  }
}

class AsyncResource {
  readonly #stores = asyncContext.stores;

  static bind(callback: Callback, _type?: string, self?: unknown) {
    return new AsyncResource().bind(callback, self);
  }

  emitDestroy(): this {
    return this;
  }

  runInAsyncScope(callback: Callback, self?: unknown, ...parameters: unknown[]) {
    return within(this.#stores, callback, self, parameters);
  }

  bind(callback: Callback, self?: unknown) {
    const stores = this.#stores;
    return function (this: unknown, ...parameters: unknown[]) {
      return within(stores, callback, self ?? this, parameters);
    };
  }
}

class AsyncLocalStorage {
  readonly name: string;
  readonly #defaultValue: unknown;
  /** Its key among the stores. A new one forgets them all. */
  #key = {};

  constructor({ name = "", defaultValue }: { name?: string; defaultValue?: unknown } = {}) {
    this.name = name;
    this.#defaultValue = defaultValue;
    followPromises();
  }

  static bind(callback: Callback) {
    return AsyncResource.bind(callback);
  }

  static snapshot() {
    const { stores } = asyncContext;
    return (callback: Callback, ...parameters: unknown[]) => within(stores, callback, undefined, parameters);
  }

  getStore(): unknown {
    const { stores } = asyncContext;
    return stores?.has(this.#key) ? stores.get(this.#key) : this.#defaultValue;
  }

  run(store: unknown, callback: Callback, ...parameters: unknown[]): unknown {
    return within(this.#with(store), callback, undefined, parameters);
  }

  exit(callback: Callback, ...parameters: unknown[]): unknown {
    return this.run(undefined, callback, ...parameters);
  }

  enterWith(store: unknown): void {
    asyncContext.stores = this.#with(store);
  }

  disable(): void {
    this.#key = {};
  }

  #with(store: unknown): Stores {
    return new Map(asyncContext.stores).set(this.#key, store);
  }
}

export const asyncHooks = { ...hooks, AsyncLocalStorage, AsyncResource };
