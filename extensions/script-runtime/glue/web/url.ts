/** `URL`, which core-js installs as a global. */

// Given `Headers`, it would also wrap `fetch` and `Request`, to teach them what ours know already.
const headers = Object.getOwnPropertyDescriptor(globalThis, "Headers");
Reflect.deleteProperty(globalThis, "Headers");
require("core-js/stable/url/index.js");
if (headers) Object.defineProperty(globalThis, "Headers", headers);

export const { URL, URLSearchParams } = globalThis;
