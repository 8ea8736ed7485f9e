/** The modules that pi supplies to extensions, under their present and former names. */

import * as tui from "@earendil-works/pi-tui";
import * as typebox from "typebox";
import * as compile from "typebox/compile";
import * as value from "typebox/value";
import { supplied } from "../modules.ts";
import { mostlyUnavailable } from "../unavailable.ts";
import { ai } from "./ai.ts";
import { codingAgent } from "./coding-agent.ts";

// Only colours and text styles reach the terminal, and detecting more would run programs.
tui.setCapabilities({ images: null, trueColor: true, hyperlinks: false });

const modules = {
  "pi-tui": { ...tui },
  "pi-coding-agent": codingAgent,
  "pi-agent-core": mostlyUnavailable("pi-agent-core"),
  "pi-ai": ai,
  "pi-ai/compat": ai,
  "pi-ai/models": ai,
  "pi-ai/providers/all": ai,
  "pi-ai/oauth": mostlyUnavailable("pi-ai/oauth"),
};

for (const [name, exports] of Object.entries(modules)) {
  supplied.set(`@earendil-works/${name}`, exports).set(`@mariozechner/${name}`, exports);
}

for (const [part, exports] of Object.entries({ "": typebox, "/compile": compile, "/value": value })) {
  const module = { ...exports, __esModule: true };
  supplied.set(`typebox${part}`, module).set(`@sinclair/typebox${part}`, module);
}
