/** `stream`: the `readable-stream` package, with its bridges to web streams. */

import type * as NodeStream from "node:stream";
import portable from "readable-stream/lib/stream.js";
import { part } from "../parts.ts";

export const stream = portable as typeof NodeStream & typeof NodeStream.Stream;

Object.assign(stream.Readable, {
  fromWeb: (source: AsyncIterable<unknown>) => stream.Readable.from(source, { objectMode: false }),
  toWeb: (source: AsyncIterable<unknown>) => part("webStreams").ReadableStream.from(source),
});
