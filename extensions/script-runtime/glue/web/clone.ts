/** `structuredClone`, which core-js installs as a global. */

import "core-js/modules/web.structured-clone.js";

export const { structuredClone } = globalThis;
