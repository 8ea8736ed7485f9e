/** `pi`, the object that an extension's default export receives. */

import type { ExtensionAPI, MarkdownTransformContext } from "@earendil-works/pi-coding-agent";
import { facts, type HostError, host, optionalJson, parseOptional, toJson } from "../host.ts";
import { part } from "../parts.ts";
import { events } from "./bus.ts";
import { sending } from "./context.ts";
import { allTools, getPendingNamespaces, registerPendingNamespace } from "./loadout.ts";
import { registerProvider, unregisterProvider } from "./providers.ts";
import { registerEntryRenderer, registerMessageRenderer, registerToolRenderer } from "./rows.ts";
import { state } from "./session.ts";
import { type Handler, handlersOf, subscribe } from "./subscriptions.ts";
import { registerCommand, registerShortcut, registerTool } from "./tools.ts";
import { registerVirtualModel, unregisterVirtualModel } from "./virtual-models.ts";

const MAX_EXEC_OUTPUT = 64 * 1024 * 1024;

function on(name: string, handler: Handler): () => void {
  // Each delta is added to the message that this event starts.
  if (name === "message_update" && handlersOf("message_start").length === 0)
    subscribe("message_start", () => {});
  return subscribe(name, handler);
}

const exec: ExtensionAPI["exec"] = (command, parameters = [], options = {}) =>
  new Promise((resolve, reject) => {
    const done = (error: NodeJS.ErrnoException | null, stdout: string, stderr: string) => {
      if (error?.code === "EACCES") return reject(error);
      const truncated = error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      resolve({ stdout, stderr, code: child.exitCode ?? 1, killed: child.killed, truncated });
    };
    const { execFile } = part("childProcess");
    const child = execFile(command, parameters, { maxBuffer: MAX_EXEC_OUTPUT, ...options }, done);
    child.stdin?.end();
  });

export const pi: ExtensionAPI = {
  ...sending,
  on: on as ExtensionAPI["on"],
  events,
  exec,
  registerTool: registerTool as ExtensionAPI["registerTool"],
  registerCommand,
  registerShortcut,
  registerProvider,
  unregisterProvider,
  registerToolRenderer,
  registerMessageRenderer: registerMessageRenderer as ExtensionAPI["registerMessageRenderer"],
  registerEntryRenderer: registerEntryRenderer as ExtensionAPI["registerEntryRenderer"],
  registerMarkdownTransformer(
    transformer,
    { messageTypes = ["user", "assistant", "assistant-thinking"] } = {},
  ) {
    if (facts.mode !== "Tui") return;
    subscribe("markdown", (event) =>
      messageTypes.includes(event.messageType)
        ? { markdown: transformer(event.markdown, event as MarkdownTransformContext) }
        : undefined,
    );
  },
  registerFlag(name, flag) {
    const kind = flag.type === "boolean" ? { Switch: flag.default } : { Text: flag.default };
    host.registry.register({
      Flag: { name: name.replace(/^--/, ""), description: flag.description ?? "", kind },
    });
  },
  getFlag: (name) => parseOptional(host.environment.flag(name.replace(/^--/, ""))),
  appendEntry: (customType, data) => host.session.appendEntry(customType, optionalJson(data)),
  appendUsage: (usage) => host.session.appendUsage(toJson(usage)),
  setSessionName: (name) => host.session.setName(name),
  getSessionName: () => state().sessionName ?? undefined,
  setLabel: (entryId, label) => host.session.setLabel(entryId, label),
  getActiveTools: () => host.registry.activeTools(),
  getAllTools: allTools,
  setActiveTools: (names) => host.registry.setActiveTools([...names]),
  getCommands: () => JSON.parse(host.registry.allCommands()),
  getSettings: () => JSON.parse(host.environment.settings()),
  async setModel({ provider, id }) {
    try {
      await host.models.select(provider, id);
      return true;
    } catch (error) {
      if ((error as HostError).kind === "Denied") throw error;
      return false;
    }
  },
  getThinkingLevel: () => host.models.thinkingLevel() as ReturnType<ExtensionAPI["getThinkingLevel"]>,
  setThinkingLevel: (level) => host.models.setThinkingLevel(level),
  registerVirtualModel: registerVirtualModel as ExtensionAPI["registerVirtualModel"],
  unregisterVirtualModel,
  registerMcpServer: (name, config) => host.registry.setMcpServer(name, toJson(config)),
  unregisterMcpServer: (name) => host.registry.setMcpServer(name, undefined),
  getMcpServers: () => JSON.parse(host.registry.mcpServers()),
  registerPendingNamespace,
  getPendingNamespaces,
};
