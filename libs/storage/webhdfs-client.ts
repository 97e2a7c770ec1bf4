// The HTTP side of WebHDFS: connections, time-outs, path encoding and the redirect to a DataNode.
import pLimit, { type LimitFunction } from "p-limit";
import { Agent } from "undici";
import type { z } from "zod";
import type { WebHdfsConfig } from "../config/config.ts";
import { messageOf } from "../errors/errors.ts";
import type { Content } from "./requests.ts";
import { type Answer, bodyOf, chunksOf, parseAnswer, resultOf } from "./webhdfs-answers.ts";
import { type Call, faultOfAnswer, unavailable } from "./webhdfs-faults.ts";
import { type NameNode, NameNodes } from "./webhdfs-name-nodes.ts";
import { Uploader } from "./webhdfs-upload.ts";

export interface WebHdfsLimits {
  /** To the NameNode; as many again for uploads to each DataNode; and downloads being opened at a time. */
  connections: number;
  connectTimeoutMs: number;
  /** The longest that a server may be silent. A transfer that moves has no limit. */
  silenceTimeoutMs: number;
  /** How long a call waits for one of several NameNodes to become active. */
  failoverTimeoutMs: number;
}

export const DEFAULT_LIMITS: WebHdfsLimits = {
  connections: 64,
  connectTimeoutMs: 10_000,
  silenceTimeoutMs: 60_000,
  failoverTimeoutMs: 10_000,
};

const REDIRECT = /^(https?:\/\/[^/?#]+)(\/[^?]*)(\?.*)?$/i;

export interface Operation {
  /** Completes "Cannot ...". */
  action: string;
  method: "GET" | "PUT" | "POST" | "DELETE";
  path: string;
  query: Record<string, string>;
  signal?: AbortSignal;
}

export interface Download {
  /** Undefined if the server did not announce it. */
  length: number | undefined;
  chunks: AsyncIterable<Uint8Array>;
  call: Call;
}

interface Target {
  origin: string;
  /** With the query, and encoded. */
  path: string;
}

export class WebHdfsClient {
  readonly #fileSystem: string;
  readonly #user: string | undefined;
  readonly #nameNodes: NameNodes;
  // A copy holds an upload and a download at once, often to one DataNode. So they never share a pool, and a download
  // never waits for another to finish, only to open: whatever an upload waits for can always go on.
  readonly #calls: Agent;
  readonly #uploader: Uploader;
  readonly #downloads: Agent;
  readonly #opening: LimitFunction;

  constructor(fileSystem: string, { webhdfs, user }: WebHdfsConfig, limits: WebHdfsLimits) {
    const timeouts = {
      connectTimeout: limits.connectTimeoutMs,
      headersTimeout: limits.silenceTimeoutMs,
      bodyTimeout: limits.silenceTimeoutMs,
    };
    this.#fileSystem = fileSystem;
    this.#user = user;
    this.#nameNodes = new NameNodes(webhdfs, limits.failoverTimeoutMs);
    this.#calls = new Agent({ ...timeouts, connections: limits.connections });
    this.#uploader = new Uploader(limits.connections, limits.silenceTimeoutMs);
    this.#downloads = new Agent(timeouts);
    this.#opening = pLimit(limits.connections);
  }

  /** An operation that the NameNode answers by itself. `shape` sees undefined for an empty answer. */
  async ask<Result>(operation: Operation, shape: z.ZodType<Result>): Promise<Result> {
    const askOne = async (nameNode: NameNode): Promise<Result> =>
      resultOf(await this.#send(this.#calls, this.#targetOf(nameNode, operation), operation), shape);
    return this.#nameNodes.onActive(askOne, operation.method === "GET", operation.signal);
  }

  /** An operation that the NameNode passes on to a DataNode, and that has a short answer. */
  async askDataNode<Result>(operation: Operation, shape: z.ZodType<Result>): Promise<Result> {
    return resultOf(await this.#send(this.#calls, await this.#locate(operation), operation), shape);
  }

  /** The caller must start on the chunks at once: that is what frees the connection in the end. */
  async download(operation: Operation): Promise<Download> {
    const answer = await this.#opening(async () =>
      this.#send(this.#downloads, await this.#locate(operation), operation),
    );
    const { statusCode, headers } = answer.response;
    if (statusCode !== 200) throw faultOfAnswer(answer.call, statusCode, await bodyOf(answer));
    const length = headers["content-length"];
    return { length: length === undefined ? undefined : Number(length), chunks: chunksOf(answer), call: answer.call };
  }

  async upload(operation: Operation, content: Content): Promise<void> {
    const { origin, path } = await this.#locate(operation);
    const call = { action: operation.action, fileSystem: this.#fileSystem, address: origin };
    const { statusCode, text } = await this.#uploader.put(origin, path, content, operation.signal).catch((error) => {
      operation.signal?.throwIfAborted();
      throw unavailable(call, `did not answer (${messageOf(error)})`, error);
    });
    if (statusCode !== 201) throw faultOfAnswer(call, statusCode, parseAnswer(text));
  }

  async close(): Promise<void> {
    this.#uploader.close();
    // Not `close`, which would wait for streams that their readers have left.
    await Promise.all([this.#calls.destroy(), this.#downloads.destroy()]);
  }

  /** Asks the NameNode, with no body, which DataNode takes the operation. That changes nothing, even for CREATE. */
  #locate(operation: Operation): Promise<Target> {
    return this.#nameNodes.onActive((nameNode) => this.#locateAt(nameNode, operation), true, operation.signal);
  }

  async #locateAt(nameNode: NameNode, operation: Operation): Promise<Target> {
    const answer = await this.#send(this.#calls, this.#targetOf(nameNode, operation), operation);
    const body = await bodyOf(answer);
    const { statusCode, headers } = answer.response;
    const [, origin, path, query = ""] = REDIRECT.exec(String(headers.location)) ?? [];
    if (statusCode !== 307 || !origin || !path) throw faultOfAnswer(answer.call, statusCode, body);
    // The NameNode rewrites the file's path in the redirect, composing accents (NFC), and so can name another file.
    // We keep only what precedes that path, which a gateway may have set.
    const prefix = path.split("/").slice(0, 1 - operation.path.split("/").length);
    return { origin, path: prefix.join("/") + encodePath(operation.path) + query };
  }

  #targetOf(nameNode: NameNode, { path, query }: Operation): Target {
    const parameters = Object.entries(this.#user === undefined ? query : { ...query, "user.name": this.#user });
    const encodedQuery = parameters.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
    return { origin: nameNode.origin, path: `${nameNode.path}${encodePath(path)}?${encodedQuery}` };
  }

  async #send(agent: Agent, target: Target, { action, method, signal }: Operation): Promise<Answer> {
    const call = { action, fileSystem: this.#fileSystem, address: target.origin };
    signal?.throwIfAborted();
    try {
      return { call, signal, response: await agent.request({ ...target, method, signal }) };
    } catch (error) {
      signal?.throwIfAborted();
      throw unavailable(call, `did not answer (${messageOf(error)})`, error);
    }
  }
}

function encodePath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}
