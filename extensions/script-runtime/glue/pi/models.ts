/** Asking models, and `ctx.modelRegistry`. The host holds the keys and speaks the wire formats. */

import type { Api, AssistantMessage, Context, Model, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../errors.ts";
import { abortable, host, KEY_PLACEHOLDER, type Maybe, parseOptional, toJson } from "../host.ts";
import { part } from "../parts.ts";
import { providers, registerProvider, unregisterProvider } from "./providers.ts";
import { AssistantMessageEventStream, ReplyBuilder } from "./replies.ts";
import { normalizeContext } from "./transcript.ts";
import { registerVirtualModel, unregisterVirtualModel } from "./virtual-models.ts";

export type AnyModel = Model<Api>;
export type Streamer = (
  model: AnyModel,
  context: Context,
  options?: SimpleStreamOptions,
) => AssistantMessageEventStream;

/** Wire formats of the script's own, by name. */
export const ownApis = new Map<string, { streamSimple: Streamer; stream?: Streamer }>();

export const streamThroughHost: Streamer = (model, context, { signal, apiKey, ...options } = {}) => {
  const events = new AssistantMessageEventStream();
  const reply = new ReplyBuilder({ api: model.api, provider: model.provider, model: model.id });
  const relay = async () => {
    const ownKey = apiKey?.includes(KEY_PLACEHOLDER) ? undefined : apiKey;
    const request = toJson({ model, context, options: { ...options, apiKey: ownKey } });
    const send = () => host.agents.generate(undefined, request);
    const isWatched = options.onPayload || options.onResponse || options.onProviderStreamEvent;
    const watch = isWatched && new (part("requestWatch").RequestWatch)(model, options);
    const handle = watch ? watch.start(send) : send();
    try {
      const next = () => abortable(() => host.reply.next(handle), signal);
      for (let json = await next(); json; json = await next()) {
        const event = JSON.parse(json);
        if (!(watch && (await watch.takes(event)))) events.push(reply.add(event));
      }
    } finally {
      host.resources.release(handle);
    }
  };
  relay().catch((error) => {
    const reason = signal?.aborted ? "aborted" : "error";
    events.push({
      type: "error",
      reason,
      error: { ...reply.message, stopReason: reason, errorMessage: messageOf(error) },
    });
  });
  return events;
};

export const stream: Streamer = (model, context, options) => {
  const own = ownApis.get(model.api);
  return own
    ? own.streamSimple(model, normalizeContext(context), options)
    : streamThroughHost(model, context, options);
};

export function complete(...request: Parameters<Streamer>): Promise<AssistantMessage> {
  return stream(...request).result();
}

export const allModels = (): AnyModel[] => JSON.parse(host.models.catalogue("All"));
export const findModel = (provider: string, id: string): Maybe<AnyModel> =>
  parseOptional(host.models.find(provider, id));

const available = (): AnyModel[] => JSON.parse(host.models.catalogue("Available"));
const isConfigured = (provider: string): boolean => available().some((model) => model.provider === provider);
const keyFor = (provider: string): Maybe<string> =>
  isConfigured(provider) ? KEY_PLACEHOLDER + provider : undefined;

/** A login's public fields, for a script that has `credential:` for it. */
export function readStoredCredential(provider: string): Maybe<{ type: string }> {
  const logins: { provider: string; type: string }[] = JSON.parse(host.models.logins());
  const login = logins.find((stored) => stored.provider === provider);
  return login && { ...login, [login.type === "oauth" ? "access" : "key"]: KEY_PLACEHOLDER + provider };
}

function modelsOfType(type: string, filter: "All" | "Available", provider?: string): AnyModel[] {
  const models: AnyModel[] = JSON.parse(
    type === "chat" ? host.models.catalogue(filter) : host.models.ofType(type, filter),
  );
  return models.filter((model) => !provider || model.provider === provider);
}

const findOfType = (type: string, provider: string, id: string) =>
  modelsOfType(type, "All", provider).find((model) => model.id === id);

/** Asks a model that doesn't chat. */
function runner(type: string) {
  return async (
    { provider, id }: AnyModel,
    context: unknown,
    { signal, ...options }: SimpleStreamOptions = {},
  ) => {
    const request = toJson({ type, model: { provider, id }, context, options });
    return JSON.parse(await abortable(() => host.agents.runModel(undefined, request), signal));
  };
}

export const modelRegistry = {
  getAll: allModels,
  getAvailable: available,
  find: findModel,
  findOfType,
  getModelOfType: findOfType,
  getModelsOfType: (type: string, provider?: string) => modelsOfType(type, "All", provider),
  getAvailableOfType: async (type: string, provider?: string) => modelsOfType(type, "Available", provider),
  classify: runner("classifier"),
  generateImages: runner("image"),
  registerVirtualModel,
  unregisterVirtualModel,
  hasConfiguredAuth: ({ provider }: AnyModel) => isConfigured(provider),
  getProviderAuthStatus: (provider: string) => ({ configured: isConfigured(provider) }),
  isUsingOAuth: ({ provider }: AnyModel) => readStoredCredential(provider)?.type === "oauth",
  getApiKeyForProvider: async (provider: string) => keyFor(provider),
  async getApiKeyAndHeaders({ provider }: AnyModel) {
    const apiKey = keyFor(provider);
    return apiKey
      ? { ok: true, apiKey }
      : { ok: false, error: `${provider} has no credential: sign in with /login` };
  },
  async getProviderAuth(provider: string) {
    const apiKey = keyFor(provider);
    return apiKey ? { auth: { apiKey } } : undefined;
  },
  getProvider(id: string) {
    const models = allModels().filter(({ provider }) => provider === id);
    return models.length > 0
      ? { id, name: id, baseUrl: models[0].baseUrl, getModels: () => models, stream, streamSimple: stream }
      : undefined;
  },
  getProviderDisplayName: (provider: string) => providers.get(provider)?.name ?? provider,
  getRegisteredProviderIds: () => [...providers.keys()],
  getRegisteredProviderConfig: (provider: string) => providers.get(provider),
  getRegisteredNativeProvider: () => undefined,
  getError: () => undefined,
  // Each answer is read from the host when it is asked for.
  refresh: async () => ({ aborted: false, errors: new Map() }),
  stream,
  streamSimple: stream,
  complete,
  registerProvider,
  unregisterProvider,
} as unknown as ModelRegistry;
