/** The globals that come with `fetch`. */

export { Blob, File, FormData } from "./blob.ts";
export { fetch, Headers, Request, Response } from "./fetch.ts";
export { ReadableStream } from "./streams.ts";
