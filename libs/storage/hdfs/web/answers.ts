// Reads the body of a WebHDFS answer.
import type { Dispatcher } from "undici";
import type * as z from "zod";
import { messageOf } from "../../../support/errors/errors.ts";
import { type Call, faultOfAnswer, unavailable } from "../faults.ts";

/** Room for an unpaged listing of the million children that HDFS allows a directory. */
const LARGEST_ANSWER_BYTES = 400 * 1024 * 1024;

export interface Answer {
  call: Call;
  response: Dispatcher.ResponseData;
  signal: AbortSignal | undefined;
}

export async function resultOf<Result>(answer: Answer, shape: z.ZodType<Result>): Promise<Result> {
  const body = await bodyOf(answer);
  const parsed = shape.safeParse(body);
  if (answer.response.statusCode === 200 && parsed.success) return parsed.data;
  throw faultOfAnswer(answer.call, answer.response.statusCode, body);
}

export async function* chunksOf({ call, response, signal }: Answer): AsyncIterable<Uint8Array> {
  try {
    for await (const chunk of response.body) yield chunk;
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(call, `broke off (${messageOf(error)})`, error);
  }
}

export async function bodyOf(answer: Answer): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunksOf(answer)) {
    length += chunk.length;
    if (length > LARGEST_ANSWER_BYTES) throw unavailable(answer.call, "sent an answer too large to be WebHDFS's");
    chunks.push(chunk);
  }
  return parseAnswer(Buffer.concat(chunks).toString());
}

/** An answer's JSON; its text if it is not JSON; undefined if it is empty. */
export function parseAnswer(text: string): unknown {
  if (text === "") return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
