/** `zlib`, for whole buffers. */

import * as fflate from "fflate";
import type { Binary } from "../web/text.ts";
import { bufferOf, toBuffer } from "./buffer.ts";
import { callbackify } from "./util.ts";

const CODECS = {
  gzip: fflate.gzipSync,
  gunzip: fflate.gunzipSync,
  deflate: fflate.zlibSync,
  inflate: fflate.unzlibSync,
  deflateRaw: fflate.deflateSync,
  inflateRaw: fflate.inflateSync,
  unzip: fflate.decompressSync,
};

export const zlib = Object.fromEntries(
  Object.entries(CODECS).flatMap(([name, codec]) => {
    const run = (data: string | Binary) => bufferOf(codec(new Uint8Array(toBuffer(data))));
    return [
      [`${name}Sync`, run],
      [name, callbackify(run)],
    ];
  }),
);
