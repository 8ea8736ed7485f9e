/** Installs the globals that libraries look for while they load. Nothing here may need them to load. */

import { Buffer } from "./node/buffer.ts";
import { process } from "./node/process.ts";
import { defer, named } from "./parts.ts";
import * as events from "./web/abort.ts";
import { installLocaleMethods, intl } from "./web/intl.ts";
import { TextDecoder, TextEncoder } from "./web/text.ts";
import * as timers from "./web/timers.ts";

const { promises, jobsDone, announceJobsDone, ...timerGlobals } = timers;

export function install(globals: object): void {
  for (const [name, value] of Object.entries(named(globals))) {
    Object.defineProperty(globalThis, name, {
      value,
      writable: true,
      configurable: true,
    });
  }
}

install({ ...events, ...timerGlobals, Buffer, process, TextDecoder, TextEncoder });
// `Atomics` is only named, by the library behind `util.inspect`.
install({ global: globalThis, Intl: intl, Atomics: {} });
installLocaleMethods();

defer(globalThis, "url", ["URL", "URLSearchParams"]);
defer(globalThis, "clone", ["structuredClone"]);
defer(globalThis, "fetch", ["fetch", "Headers", "Request", "Response", "Blob", "File", "FormData"]);
defer(globalThis, "webStreams", [
  "ByteLengthQueuingStrategy",
  "CountQueuingStrategy",
  "ReadableStream",
  "ReadableStreamDefaultReader",
  "TextDecoderStream",
  "TextEncoderStream",
  "TransformStream",
  "WritableStream",
]);
