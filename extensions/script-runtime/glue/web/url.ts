/** `URL`, which core-js installs as a global. */

import "core-js/stable/url/index.js";

export const { URL, URLSearchParams } = globalThis;
