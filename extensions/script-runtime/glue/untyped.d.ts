// Libraries that come without types for these entry points.
declare module "core-js/*";
declare module "readable-stream/*";
declare module "event-target-shim" {
  export const Event: typeof globalThis.Event;
  export const EventTarget: typeof globalThis.EventTarget;
  export function setErrorHandler(handler: (error: Error) => void): void;
  export function getEventAttributeValue(target: object, type: string): unknown;
  export function setEventAttributeValue(target: object, type: string, listener: unknown): void;
}
