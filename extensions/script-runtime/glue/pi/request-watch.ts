/** `onPayload`, `onResponse` and `onProviderStreamEvent`, for a request that the host sends. */

import type { SimpleStreamOptions } from "@earendil-works/pi-ai";
import { warn } from "../errors.ts";
import { type Handle, helper, host, toJson } from "../host.ts";
import type { AnyModel } from "./models.ts";
import type { Loose } from "./subscriptions.ts";

export class RequestWatch {
  #hasResponse = false;

  constructor(
    private readonly model: AnyModel,
    private readonly callbacks: SimpleStreamOptions,
  ) {}

  start(send: () => Handle): Handle {
    const { onPayload, onProviderStreamEvent } = this.callbacks;
    helper("watchNextRequest", { payload: Boolean(onPayload), frames: Boolean(onProviderStreamEvent) });
    try {
      return send();
    } finally {
      // A request that was refused must not leave this to the next.
      helper("watchNextRequest", null);
    }
  }

  /** Gives an event to its callback. False for those of the reply itself. */
  async takes(event: Loose): Promise<boolean> {
    const { model, callbacks } = this;
    switch (event.type) {
      case "payload":
        await this.#answer(event);
        return true;
      case "response":
        this.#hasResponse = true;
        await callbacks.onResponse?.({ status: event.status, headers: event.headers }, model);
        return true;
      case "frame":
        await callbacks.onProviderStreamEvent?.(event.data, model);
        return true;
      default:
        if (event.type === "done" && !this.#hasResponse)
          warn(
            `onPayload, onResponse and onProviderStreamEvent are not called for ${model.provider}, whose requests an extension answers`,
          );
        return false;
    }
  }

  /** The callback may change the body in place, or return another. Only a change needs `steer`. */
  async #answer({ number, payload }: Loose): Promise<void> {
    const before = toJson(payload);
    const after = (await this.callbacks.onPayload?.(payload, this.model)) ?? payload;
    const isChanged = toJson(after) !== before;
    if (isChanged) host.environment.request("steer");
    helper("answerPayload", number, isChanged ? after : null);
  }
}
