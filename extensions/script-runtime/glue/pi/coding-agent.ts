/** The module `pi-coding-agent`. */

import { facts, helper, host } from "../host.ts";
import { resolve } from "../node/path.ts";
import { defer } from "../parts.ts";
import { lacking, mostlyUnavailable, unavailable } from "../unavailable.ts";
import { builtInTools } from "./built-in-tools.ts";
import { createEventBus } from "./bus.ts";
import * as components from "./components.ts";
import { keyHint, keyText, rawKeyHint } from "./keys.ts";
import { modelRegistry, readStoredCredential } from "./models.ts";
import { buildContextEntries, buildSessionProjection } from "./session.ts";
import type { Loose } from "./subscriptions.ts";
import { getMarkdownTheme, getSelectListTheme, getSettingsListTheme, highlightCode, Theme } from "./theme.ts";

/** Pure functions that the host has. */
const HELPERS = `truncateHead truncateTail formatSize parseFrontmatter convertToLlm serializeConversation estimateTokens
  generateDiffString formatSkillsForPrompt`;

/** pi's own program, its screens and its loaders, none of which is in the sandbox. */
const LACKING = `main parseArgs InteractiveMode RpcClient runPrintMode runRpcMode AgentSessionRuntime ExtensionRunner
  createAgentSessionFromServices createAgentSessionRuntime createAgentSessionServices createExtensionRuntime
  discoverAndLoadExtensions wrapRegisteredTool wrapRegisteredTools DefaultPackageManager ProjectTrustStore
  loadProjectContextFiles loadSkills loadSkillsFromDir resolveModelScopeWithDiagnostics
  compact generateSummary generateSummaryWithUsage generateBranchSummary findCutPoint findTurnStartIndex
  collectEntriesForBranchSummary prepareBranchEntries migrateSessionEntries generateUnifiedPatch parseSkillBlock
  createCodemodeExtension createMcpExtension createToolSearchExtension createPowerShellTool createPowerShellToolDefinition
  copyToClipboard convertToPng resizeImage formatDimensionNote detectSupportedImageMimeTypeFromFile
  AssistantMessageComponent BashExecutionComponent BranchSummaryMessageComponent CompactionSummaryMessageComponent
  CustomMessageComponent ExtensionEditorComponent ExtensionInputComponent ExtensionSelectorComponent FooterComponent
  LoginDialogComponent ModelSelectorComponent OAuthSelectorComponent SessionSelectorComponent SettingsSelectorComponent
  SkillInvocationMessageComponent ThemeSelectorComponent ThinkingSelectorComponent ToolExecutionComponent
  TreeSelectorComponent UserMessageComponent UserMessageSelectorComponent`;

const helpers = HELPERS.split(/\s+/).map((name) => [
  name,
  (...parameters: unknown[]) => helper(name, ...parameters),
]);

const resultTests = ["Bash", "Edit", "Find", "Grep", "Ls", "Read", "Write", "PowerShell"].map((name) => [
  `is${name}ToolResult`,
  (event: Loose) => event.toolName === name.toLowerCase(),
]);

const lastMutations = new Map<string, Promise<unknown>>();

/** Orders the script's own changes to a file. */
function withFileMutationQueue<T>(path: string, mutate: () => Promise<T>): Promise<T> {
  const file = resolve(path);
  const result = (lastMutations.get(file) ?? Promise.resolve()).then(mutate);
  const forget = () => lastMutations.get(file) === last && lastMutations.delete(file);
  const last: Promise<unknown> = result.then(forget, forget);
  lastMutations.set(file, last);
  return result;
}

/** Reads the settings in force: `getDefaultModel()` gives `defaultModel`, and so on. */
function settingsManager(): object {
  const all = (): Loose => JSON.parse(host.environment.settings());
  const members = {
    getGlobalSettings: all,
    getSettings: all,
    // The host has merged the project's into the rest.
    getProjectSettings: () => ({}),
    getCompactionSettings: () => ({ ...DEFAULT_COMPACTION_SETTINGS, ...all().compaction }),
    isProjectTrusted: () => facts.project_trusted,
    drainErrors: () => [],
    async reload() {},
  };
  return new Proxy(mostlyUnavailable("SettingsManager", members), {
    get(target, name) {
      const [, first, rest] = /^get([A-Z])(.*)/.exec(String(name)) ?? [];
      return first && !(name in members)
        ? () => all()[first.toLowerCase() + rest]
        : Reflect.get(target, name);
    },
  });
}

const DEFAULT_COMPACTION_SETTINGS = { enabled: true, reserveTokens: 16384, keepRecentTokens: 20000 };

/** There is no installed pi package; a script that looks for its files finds none here. */
const packagePath = (name: string) => () => resolve(facts.agent_folder, "pi-coding-agent", name);

export const codingAgent = {
  ...lacking("pi-coding-agent", LACKING),
  ...Object.fromEntries([...helpers, ...resultTests]),
  ...builtInTools,
  ...components,
  ...{
    Theme,
    keyHint,
    keyText,
    rawKeyHint,
    createEventBus,
    readStoredCredential,
  },
  ...{ getMarkdownTheme, getSelectListTheme, getSettingsListTheme, highlightCode, withFileMutationQueue },
  ...{ buildContextEntries, buildSessionProjection, buildSessionContext: buildSessionProjection },
  CONFIG_DIR_NAME: ".pi",
  CURRENT_SESSION_VERSION: 3,
  DEFAULT_MAX_LINES: 2000,
  DEFAULT_MAX_BYTES: 50 * 1024,
  DEFAULT_COMPACTION_SETTINGS,
  get VERSION() {
    return facts.version.replace(/\+.*/, "");
  },
  SettingsManager: Object.assign(unavailable("SettingsManager"), {
    create: settingsManager,
    inMemory: settingsManager,
  }),
  ModelRegistry: Object.assign(unavailable("ModelRegistry"), { create: () => modelRegistry }),
  ModelRuntime: Object.assign(unavailable("ModelRuntime"), { create: async () => modelRegistry }),
  getAgentDir: () => facts.agent_folder,
  getPackageDir: packagePath(""),
  getDocsPath: packagePath("docs"),
  getExamplesPath: packagePath("examples"),
  getReadmePath: packagePath("README.md"),
  getShellConfig: () => ({ shell: "bash", args: ["-c"] }),
  // The theme is always the user's.
  initTheme() {},
  defineTool: <T>(tool: T): T => tool,
  isToolCallEventType: (name: string, event: Loose) => event.toolName === name,
  stripFrontmatter: (text: string) => helper<{ body: string }>("parseFrontmatter", text).body,
  truncateLine(line: string, limit = 500) {
    return line.length > limit
      ? { text: `${line.slice(0, limit)}... [truncated]`, wasTruncated: true }
      : { text: line, wasTruncated: false };
  },
  calculateContextTokens: (usage: Loose) =>
    usage.totalTokens || usage.input + usage.output + usage.cacheRead + usage.cacheWrite,
  shouldCompact: (tokens: number, window: number, settings: Loose) =>
    settings.enabled && tokens > window - settings.reserveTokens,
  getLatestCompactionEntry: (entries: Loose[]) =>
    entries.findLast(({ type }) => type === "compaction") ?? null,
  getLastAssistantUsage: (entries: Loose[]) =>
    entries.findLast(
      ({ message }) => message?.role === "assistant" && !["aborted", "error"].includes(message.stopReason),
    )?.message.usage,
  parseSessionEntries: (text: string) =>
    text
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => JSON.parse(line)),
};

defer(codingAgent, "agentSession", ["AgentSession", "createAgentSession"]);
defer(codingAgent, "childSetup", ["DefaultResourceLoader", "SessionManager", "resolveCliModel"]);
defer(codingAgent, "operations", ["createLocalBashOperations"]);
defer(codingAgent, "editor", ["CustomEditor"]);
