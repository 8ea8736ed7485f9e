/** The modules that pi supplies to extensions, under their present and former names. */

import { supply } from "../modules.ts";
import { part } from "../parts.ts";
import { piTui } from "../tui/module.ts";
import { mostlyUnavailable } from "../unavailable.ts";
import { ai } from "./ai.ts";
import { typebox } from "./typebox.ts";

const scoped = (...names: string[]) =>
  names.flatMap((name) => [`@earendil-works/${name}`, `@mariozechner/${name}`]);

supply(scoped("pi-tui"), () => piTui);
supply(scoped("pi-coding-agent"), () => part("codingAgent").codingAgent);
supply(scoped("pi-agent-core"), () => mostlyUnavailable("pi-agent-core", { ...part("agentCore") }));
supply(scoped("pi-ai", "pi-ai/compat", "pi-ai/models", "pi-ai/providers/all"), () => ai);
supply(scoped("pi-ai/oauth"), () => mostlyUnavailable("pi-ai/oauth"));

const asModule = (exports: object) => ({ ...exports, __esModule: true });

supply(["typebox", "@sinclair/typebox"], () => typebox);
for (const name of ["compile", "value"] as const)
  supply([`typebox/${name}`, `@sinclair/typebox/${name}`], () => asModule(part("validation")[name]));
