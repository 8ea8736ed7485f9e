/** What a script hands to `createAgentSession`. These keep its choices; the host does the loading. */

import { host, type Maybe } from "../host.ts";
import { existsSync } from "../node/fs.ts";
import { mostlyUnavailable, unavailable } from "../unavailable.ts";
import { ChildExtensions } from "./child-extensions.ts";
import { allModels } from "./models.ts";
import type { Loose } from "./subscriptions.ts";

export class DefaultResourceLoader {
  extensions = new ChildExtensions();

  constructor(readonly options: Loose = {}) {}

  async reload(): Promise<void> {
    this.extensions.close();
    this.extensions = new ChildExtensions();
    await this.extensions.load(this.options.extensionFactories ?? []);
    for (const path of this.options.additionalExtensionPaths ?? []) {
      this.extensions.errors.push({ path, error: "A script can't load another extension" });
    }
  }

  getSystemPrompt(): Maybe<string> {
    const { systemPrompt, systemPromptOverride } = this.options;
    return systemPromptOverride ? systemPromptOverride(systemPrompt) : systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    const given = [this.options.appendSystemPrompt ?? []].flat();
    return this.options.appendSystemPromptOverride?.(given) ?? given;
  }

  getExtensions() {
    return { extensions: this.extensions.loaded, errors: this.extensions.errors, runtime: {} };
  }

  getSkills() {
    return { skills: JSON.parse(host.registry.skills()), diagnostics: [] };
  }
}

/** The host keeps a child's session itself, so these only say whether to resume one. */
function childSession(file?: string): object {
  const resume = file && existsSync(file) ? file : undefined;
  return mostlyUnavailable("SessionManager", { resume, getSessionFile: () => resume, getHeader: () => null });
}

export const SessionManager = Object.assign(unavailable("SessionManager"), {
  inMemory: () => childSession(),
  create: () => childSession(),
  open: childSession,
});

/** Finds `provider/id` or a bare id, either with an optional `:level`. */
export function resolveCliModel({ cliProvider, cliModel = "" }: { cliProvider?: string; cliModel?: string }) {
  const [, name, thinkingLevel] =
    /^(.*?)(?::(off|minimal|low|medium|high|xhigh|max))?$/s.exec(cliModel) ?? [];
  const models = allModels().filter(({ provider }) => !cliProvider || provider === cliProvider);
  const model =
    models.find(({ provider, id }) => `${provider}/${id}` === name) ?? models.find(({ id }) => id === name);
  return { model, thinkingLevel, error: model || !name ? undefined : `There is no model ${name}` };
}
