/** Sets up a script's world, once for the snapshot, and answers the contract's exports. */

import "./globals.ts";
import "./node/builtins.ts";
import "./pi/builtins.ts";
import { describe, reportRejections, trackRejection } from "./errors.ts";
import { type HostError, host, type Json, type Maybe, refreshFacts } from "./host.ts";
import { forgetTypeScriptModules, importModule } from "./modules.ts";
import { learnEnvironment } from "./node/process.ts";
import { pi } from "./pi/api.ts";
import { Call } from "./pi/calls.ts";
import * as hooks from "./pi/hooks.ts";
import { directCallError, prepareLoadout } from "./pi/loadout.ts";
import * as providers from "./pi/providers.ts";
import { render } from "./pi/rows.ts";
import * as tools from "./pi/tools.ts";
import { route } from "./pi/virtual-models.ts";
import { announceJobsDone, asyncContext } from "./web/timers.ts";

async function start(data: Maybe<Json>): Promise<void> {
  if (!data) throw new Error("This component runs TypeScript extensions: give pi the script instead");
  refreshFacts();
  learnEnvironment();
  const { script, others = [] } = JSON.parse(data);
  for (const entry of [script, ...others]) {
    // As in pi, each entry has its own copy of the TypeScript modules that it imports.
    forgetTypeScriptModules();
    const { default: factory } = await importModule(entry, script);
    if (typeof factory !== "function") throw new Error(`${entry} must export a function as its default`);
    await factory({ ...pi });
  }
}

/** The exports that are made on behalf of a call, by their names in `src/exports.rs`. */
const EXPORTS: Record<string, (call: Call, ...parameters: never[]) => unknown> = {
  execute: tools.execute,
  prepare_arguments: tools.prepareArguments,
  run: tools.runCommand,
  complete: tools.completeCommand,
  shortcut: tools.runShortcut,
  on_event: hooks.notify,
  hook: hooks.hook,
  tool_call: hooks.toolCall,
  tool_result: hooks.toolResult,
  bash_operations: hooks.bashOperations,
  prepare_loadout: prepareLoadout,
  direct_call_error: directCallError,
  route,
  render,
  generate: providers.generate,
  list_models: providers.listModels,
  sign_in: providers.signIn,
  refresh: providers.refresh,
  api_key: providers.apiKey,
};

async function answer(name: string, [first, ...rest]: unknown[]): Promise<unknown> {
  if (name === "start") return start(first as Maybe<Json>);
  const { id, cwd, agent } = first as { id: number; cwd: string; agent?: { id: string } };
  const call = new Call(id, cwd, agent?.id);
  try {
    return await EXPORTS[name](call, ...(rest as never[]));
  } finally {
    call.id = undefined;
  }
}

host.glue = {
  dispatch(name: string, parameters: unknown[], reply: (outcome: unknown) => void): void {
    const fail = (error: unknown) => {
      const kind = (error as Maybe<HostError>)?.kind === "Denied" ? "Denied" : "Failed";
      reply({ Err: { kind, message: describe(error) } });
    };
    answer(name, parameters).then((value) => reply({ Ok: value }), fail);
  },
  trackRejection,
  /** Called when no promise job is left. Returns whether it made more. */
  afterJobs(): boolean {
    asyncContext.stores = undefined;
    return announceJobsDone() || reportRejections();
  },
};
