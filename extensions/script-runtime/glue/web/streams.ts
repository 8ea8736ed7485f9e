/** Web streams. */

import { TransformStream } from "web-streams-polyfill";
import { type Binary, TextDecoder, TextEncoder } from "./text.ts";

export {
  ByteLengthQueuingStrategy,
  CountQueuingStrategy,
  ReadableStream,
  ReadableStreamDefaultReader,
  TransformStream,
  WritableStream,
} from "web-streams-polyfill";

export class TextDecoderStream extends TransformStream<Binary, string> {
  constructor(...settings: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...settings);
    const pass = (text: string, output: { enqueue(text: string): void }) => {
      if (text) output.enqueue(text);
    };
    super({
      transform: (piece, output) => pass(decoder.decode(piece, { stream: true }), output),
      flush: (output) => pass(decoder.decode(), output),
    });
  }
}

export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  constructor() {
    super({ transform: (text, output) => output.enqueue(new TextEncoder().encode(text)) });
  }
}
