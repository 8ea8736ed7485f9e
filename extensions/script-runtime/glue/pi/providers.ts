/** The script's providers, behind the contract's `providers` exports. */

import type { AuthEvent, OAuthCredentials, OAuthLoginCallbacks, Provider } from "@earendil-works/pi-ai";
import type { ProviderConfig } from "@earendil-works/pi-coding-agent";
import { guarded, warn } from "../errors.ts";
import { abortable, host, type Json, type Offer, toJson } from "../host.ts";
import type { Call } from "./calls.ts";
import type { Loose } from "./subscriptions.ts";
import { normalizeContext } from "./transcript.ts";

export const providers = new Map<string, ProviderConfig>();

/** The login that the host last showed each provider, which it does before it asks for the models. */
const logins = new Map<string, OAuthCredentials>();

/** The host's default is the model of the lowest rank. */
function ranked({ getDefaultModelId }: ProviderConfig, models: Loose[] | undefined): Loose[] | undefined {
  const id = guarded(() => getDefaultModelId?.());
  return models?.map((model) => (model.id === id ? { ...model, rank: -1 } : model));
}

function offerOf(id: string, config: ProviderConfig): Offer {
  const { name, baseUrl, api, apiKey, headers, authHeader, models, oauth, streamSimple, refreshModels } =
    config;
  const modelsNeedLogin = oauth && true;
  const plain = toJson({
    modelsNeedLogin,
    name,
    baseUrl,
    api,
    apiKey,
    headers,
    authHeader,
    models: ranked(config, models),
  });
  return {
    Provider: {
      id,
      config: plain,
      generates: Boolean(streamSimple),
      lists_models: Boolean(refreshModels || (oauth?.modifyModels && models)),
      sign_in: oauth?.name,
    },
  };
}

/** pi-ai's own kind of provider, in the terms of the simpler kind. Its key comes from `/login`. */
function configOf(provider: Provider): ProviderConfig {
  const { name, baseUrl, headers, auth } = provider;
  const models = provider.getModels();
  const { oauth } = auth;
  return {
    name,
    baseUrl: baseUrl ?? models[0]?.baseUrl,
    api: models[0]?.api,
    headers: headers as Record<string, string>,
    models: [...models] as ProviderConfig["models"],
    getDefaultModelId: () => provider.getDefaultModelId?.(),
    streamSimple: (...request) => provider.streamSimple(...request),
    refreshModels:
      provider.refreshModels &&
      (async (context) => {
        await provider.refreshModels?.(context);
        return [...provider.getModels()] as never;
      }),
    oauth: oauth && {
      name: oauth.name,
      login: (callbacks) => oauth.login(callbacks as never),
      refreshToken: (credential, signal) => oauth.refresh({ ...credential, type: "oauth" }, signal),
      getApiKey: (async (credential: never) => (await oauth.toAuth(credential)).apiKey) as never,
    },
  };
}

export function registerProvider(provider: string | Provider, given: ProviderConfig = {}): void {
  const id = typeof provider === "string" ? provider : provider.id;
  const config = typeof provider === "string" ? { ...providers.get(id), ...given } : configOf(provider);
  host.registry.register(offerOf(id, config));
  providers.set(id, config);
  if ((given.getDefaultModelId || given.oauth?.modifyModels) && !config.models && !config.refreshModels)
    warn(`getDefaultModelId and oauth.modifyModels have no effect for ${id}, as the script lists no models`);
}

export function unregisterProvider(id: string): void {
  if (providers.delete(id)) host.registry.withdraw(offerOf(id, {}));
}

function part<Name extends keyof ProviderConfig>(id: string, name: Name): NonNullable<ProviderConfig[Name]> {
  const found = providers.get(id)?.[name];
  if (!found) throw new Error(`The provider ${id} has no ${name}`);
  return found;
}

function emit(call: Call, event: object): void {
  if (call.id !== undefined) host.calls.emit(call.id, toJson(event));
}

export async function generate(call: Call, id: string, request: Json): Promise<void> {
  const { type, model, context, options } = JSON.parse(request);
  if (type) {
    const asked = [model, context, { ...options, signal: call.signal }] as const;
    const result = await (type === "image"
      ? part(id, "images")[model.api]?.generateImages(...asked)
      : part(id, "classifiers")[model.api]?.classify(...asked));
    return emit(call, { type: "done", result });
  }
  const events = part(id, "streamSimple")(model, normalizeContext(context) as never, {
    ...options,
    signal: call.signal,
  });
  for await (const { partial, ...event } of events as AsyncIterable<Loose>) {
    // Only the partial message says which tool is being called.
    const started = event.type === "toolcall_start" ? partial?.content[event.contentIndex] : undefined;
    emit(call, { ...event, id: started?.id, toolName: started?.name });
  }
}

export async function listModels(call: Call, id: string): Promise<Json> {
  const publish = async ({ update }: { update?(): void }) => {
    update?.();
    return true;
  };
  const config = providers.get(id) ?? {};
  const login = logins.get(id);
  const credential = login && { ...login, type: "oauth" as const };
  const refreshed = await config.refreshModels?.({
    signal: call.signal,
    allowNetwork: true,
    publish,
    credential,
  });
  const models: Loose[] = refreshed ?? config.models ?? [];
  if (!login || !config.oauth?.modifyModels) return toJson(ranked(config, models));
  const chats = ({ type = "chat" }: Loose) => type === "chat";
  const whole = models
    .filter(chats)
    .map((model) => ({ baseUrl: config.baseUrl, api: config.api, ...model, provider: id }));
  const modified = config.oauth
    .modifyModels(whole as never, login)
    .flatMap(({ provider, ...model }) => (provider === id ? [model] : []));
  return toJson(ranked(config, [...modified, ...models.filter((model) => !chats(model))]));
}

interface Question {
  message: string;
  placeholder?: string;
  options?: readonly { id: string; label: string }[];
  signal?: AbortSignal;
}

export async function signIn(call: Call, id: string): Promise<Json> {
  // A question may still be open when the answer has come another way, as from the browser.
  const ended = new AbortController();
  const offer = async ({ message, placeholder, options, signal }: Question) => {
    const dialog = { title: message, call: call.id };
    const labels = options?.map(({ label }) => label);
    const answer = await abortable(
      () => (labels ? host.ui.select(dialog, labels) : host.ui.input(dialog, placeholder)),
      signal ? AbortSignal.any([signal, ended.signal]) : ended.signal,
    ).catch((error) => {
      if (ended.signal.aborted) return new Promise<never>(() => {});
      throw error;
    });
    return options?.find(({ label }) => label === answer)?.id ?? answer;
  };
  const ask = async (question: Question) => {
    const answer = await offer(question);
    if (answer === undefined) throw new Error("Signing in was cancelled");
    return answer;
  };
  const onProgress = (message: string) => emit(call, { type: "progress", message });
  const callbacks: OAuthLoginCallbacks = {
    signal: call.signal,
    onAuth: (page) => emit(call, { type: "auth_url", ...page }),
    onDeviceCode: (code) => emit(call, { type: "device_code", ...code }),
    onProgress,
    onPrompt: ask,
    onSelect: offer,
    onManualCodeInput: () => ask({ message: "Paste the code, or the address that the browser ended on" }),
  };
  const notify = (event: AuthEvent) =>
    event.type === "info"
      ? onProgress([event.message, ...(event.links ?? []).map(({ url }) => url)].join(" "))
      : emit(call, event);
  const interaction = { ...callbacks, prompt: ask, notify };
  try {
    return toJson(await part(id, "oauth").login(interaction));
  } finally {
    ended.abort();
  }
}

export async function refresh(call: Call, id: string, credential: Json): Promise<Json> {
  return toJson(await part(id, "oauth").refreshToken(JSON.parse(credential), call.signal));
}

export function apiKey(_: Call, id: string, credential: Json): string {
  logins.set(id, JSON.parse(credential));
  return part(id, "oauth").getApiKey(JSON.parse(credential));
}
