/** The module `pi-ai`. */

import type {
  CreateProviderOptions,
  ModelThinkingLevel,
  Provider,
  Tool,
  ToolCall,
  Usage,
} from "@earendil-works/pi-ai";
import { helper, host, type Maybe } from "../host.ts";
import { part } from "../parts.ts";
import { lacking } from "../unavailable.ts";
import {
  type AnyModel,
  allModels,
  complete,
  findModel,
  ownApis,
  type Streamer,
  stream,
  streamThroughHost,
} from "./models.ts";
import * as replies from "./replies.ts";
import * as transcript from "./transcript.ts";
import { Type } from "./typebox.ts";

const THINKING_LEVELS: ModelThinkingLevel[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/** As they appear in `anthropicMessagesApi`, and in `streamAnthropic` and `streamSimpleAnthropic`. */
const WIRE_FORMATS = {
  anthropicMessages: "Anthropic",
  azureOpenAIResponses: "AzureOpenAIResponses",
  bedrockConverseStream: "Bedrock",
  googleGenerativeAI: "Google",
  googleVertex: "GoogleVertex",
  mistralConversations: "Mistral",
  openAICodexResponses: "OpenAICodexResponses",
  openAICompletions: "OpenAICompletions",
  openAIResponses: "OpenAIResponses",
};

/** A built-in wire format, whichever the model itself names. */
function wireFormat(name: string) {
  const api = name
    .replace("AI", name.startsWith("google") ? "-ai" : "ai")
    .replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  const streamer: Streamer = (model, context, options) =>
    streamThroughHost({ ...model, api }, context, options);
  return { stream: streamer, streamSimple: streamer };
}

const wireFormats = Object.entries(WIRE_FORMATS).flatMap(([name, olderName]) => {
  const format = wireFormat(name);
  return [
    [`${name}Api`, () => format],
    [`stream${olderName}`, format.stream],
    [`streamSimple${olderName}`, format.stream],
  ];
});

function createProvider({ models, fetchModels, api, ...provider }: CreateProviderOptions): Provider {
  let known = models as readonly AnyModel[];
  const route: Streamer = (model, ...rest) => {
    const format: Maybe<{ streamSimple: Streamer }> =
      api && Reflect.get({ [model.api]: api, ...api }, model.api);
    return (format?.streamSimple ?? streamThroughHost)(model, ...rest);
  };
  const refreshModels: Provider["refreshModels"] = async (context) => {
    known = [...models, ...((await fetchModels?.(context)) ?? [])] as AnyModel[];
  };
  const streams = { stream: route, streamSimple: route } as unknown as Pick<
    Provider,
    "stream" | "streamSimple"
  >;
  return {
    name: provider.id,
    ...provider,
    ...streams,
    getModels: () => known,
    refreshModels: fetchModels && refreshModels,
  };
}

function getSupportedThinkingLevels({
  reasoning,
  thinkingLevelMap: map = {},
}: AnyModel): ModelThinkingLevel[] {
  const needsMapping = (level: string) => level === "xhigh" || level === "max";
  return reasoning
    ? THINKING_LEVELS.filter((level) => (level in map ? map[level] !== null : !needsMapping(level)))
    : ["off"];
}

function clampThinkingLevel(model: AnyModel, level: ModelThinkingLevel): ModelThinkingLevel {
  const supported = getSupportedThinkingLevels(model);
  return (
    supported.find((other) => THINKING_LEVELS.indexOf(other) >= THINKING_LEVELS.indexOf(level)) ??
    supported.at(-1) ??
    "off"
  );
}

function uuidv7(): string {
  const bytes = host.crypto.randomBytes(16);
  bytes.set(Uint8Array.fromHex(Date.now().toString(16).padStart(12, "0")));
  return part("crypto").uuidOf(bytes, 7);
}

export function validateToolArguments({ name, parameters }: Tool, call: ToolCall): unknown {
  const { Convert, Errors } = part("validation").value;
  const converted = Convert(parameters, structuredClone(call.arguments));
  const problems = Errors(parameters, converted).map(
    ({ instancePath, message }) => `${instancePath} ${message}`,
  );
  if (problems.length > 0)
    throw new Error(`The arguments of ${name} don't fit its schema: ${problems.join("; ")}`);
  return converted;
}

const cleanups = new Set<(sessionId?: string) => void>();
const getModels = (provider: string) => allModels().filter((model) => model.provider === provider);
const getProviders = () => [...new Set(allModels().map(({ provider }) => provider))];

export const ai = {
  ...lacking("pi-ai", "createModels builtinModels generateImages registerFauxProvider retryAssistantCall"),
  ...replies,
  ...transcript,
  ...Object.fromEntries(wireFormats),
  ...{ Type, uuidv7, createProvider, getSupportedThinkingLevels, clampThinkingLevel, validateToolArguments },
  ...{ stream, streamSimple: stream, complete, completeSimple: complete },
  ...{ getModel: findModel, getModels, getProviders },
  ...{ getBuiltinModel: findModel, getBuiltinModels: getModels, getBuiltinProviders: getProviders },
  StringEnum: (values: readonly string[], options?: object) =>
    Type.Unsafe({ type: "string", enum: values, ...options }),
  calculateCost: (model: AnyModel, usage: Usage) =>
    Object.assign(usage.cost, helper("calculateCost", model.cost, usage)),
  isContextOverflow: (message: unknown, contextWindow?: number) =>
    helper("isContextOverflow", message, contextWindow),
  isRetryableAssistantError: (message: unknown) => helper("isRetryableAssistantError", message),
  modelsAreEqual: (a?: AnyModel, b?: AnyModel) =>
    Boolean(a && b && a.id === b.id && a.provider === b.provider),
  hasApi: (model: AnyModel, api: string) => model.api === api,
  // Keys stay in the host, which finds this one itself when no key is given.
  getEnvApiKey: () => undefined,
  registerApiProvider: (provider: { api: string; streamSimple: Streamer }) =>
    void ownApis.set(provider.api, provider),
  getApiProvider: (api: string) =>
    ownApis.get(api) ?? { api, stream: streamThroughHost, streamSimple: streamThroughHost },
  unregisterApiProviders: () => ownApis.clear(),
  registerSessionResourceCleanup(cleanup: (sessionId?: string) => void) {
    cleanups.add(cleanup);
    return () => cleanups.delete(cleanup);
  },
  cleanupSessionResources(sessionId?: string) {
    for (const cleanup of cleanups) cleanup(sessionId);
  },
};
