// The types of speechcodec.js. Times are in seconds, and channels are interleaved.

export type Model = "builtin-1" | "builtin-2";
export type Bytes = Uint8Array | ArrayBuffer;

/** A file that is not held in memory. `read` may return fewer bytes than are asked for. */
export interface Source {
  size: number;
  read(offset: number, size: number): Uint8Array;
}

export interface CodingOptions {
  model?: Model;
  codebooks?: number;
  denoise?: boolean;
}

export interface EncoderOptions extends CodingOptions {
  channels?: number;
  /** Is told of music and the like, which the codes cannot carry. */
  warn?: (message: string) => void;
}

export interface SenderOptions extends CodingOptions {
  /** Earlier frames in each packet, against loss. */
  repeats?: number;
  /** Frames held back for the next packet. With the repeats, at most 8. */
  bundled?: number;
  sendsPauses?: boolean;
}

export interface StreamOptions {
  /** 1 unless given; 0 is the source's. */
  channels?: number;
  /** Decodes a packet of kept music to 80 ms at 48 kHz. */
  opus?: (packet: Uint8Array, channels: number, restart: boolean) => Float32Array | undefined;
}

export interface Encoder {
  push(samples: Float32Array): void;
  finish(): Uint8Array;
  close(): void;
}

export interface Stream {
  readonly duration: number;
  readonly rate: number;
  readonly channels: number;
  readonly model: Model;
  readonly codebooks: number;
  readonly warnings: string[];
  readonly tags: Record<string, string[]>;
  readonly chapters: {start: number; title: string}[];
  readonly picture?: {type: string; data: Uint8Array};
  seek(seconds: number): void;
  read(seconds?: number): Float32Array;
  frames(start?: number): Generator<{codes: Int16Array; opus?: Uint8Array; channels: number}>;
  codes(): Int16Array[];
  close(): void;
}

export interface Sender {
  push(samples: Float32Array, now?: number): Uint8Array[];
  close(): void;
}

export interface Receiver {
  readonly talking: boolean;
  push(packet: Bytes | null, now?: number): boolean;
  play(now?: number): Float32Array;
  close(): void;
}

export interface Codec {
  encode(samples: Float32Array, rate: number, options?: EncoderOptions): Uint8Array;
  encoder(rate: number, options?: EncoderOptions): Encoder;
  decode(source: Bytes | Source, rate?: number, options?: StreamOptions):
    {samples: Float32Array; rate: number; channels: number; warnings: string[]};
  open(source: Bytes | Source, rate?: number, options?: StreamOptions): Stream;
  sender(rate: number, options?: SenderOptions): Sender;
  receiver(rate: number, options?: {model?: Model}): Receiver;
  modelOf(packet: Bytes): Model | undefined;
  addWeights(model: Model, files: Record<string, Bytes>): void;
  spectrogram(samples: Float32Array, columns: number, size?: number): Float32Array[];
}

export function load(source?: string | URL | Bytes): Promise<Codec>;
