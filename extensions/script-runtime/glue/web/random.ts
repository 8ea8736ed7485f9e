/** `Math.random`, whose own seed the snapshot would give to every instance. */

import { host } from "../host.ts";

let pool = new Uint32Array();
let unused = 0;

export function random(): number {
  if (unused === 0) {
    pool = new Uint32Array(host.crypto.randomBytes(1024).buffer);
    unused = pool.length;
  }
  unused -= 2;
  return ((pool[unused] >>> 11) * 2 ** 32 + pool[unused + 1]) / 2 ** 53;
}
