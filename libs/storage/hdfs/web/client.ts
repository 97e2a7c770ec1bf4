// The HTTP side of WebHDFS: connections, time-outs, path encoding and the redirect to a DataNode.
import { posix } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { Agent, buildConnector } from "undici";
import type * as z from "zod";
import type { Secret, TlsConfig } from "../../../config/security-config.ts";
import type { HdfsConfig } from "../../../config/storage-config.ts";
import { type BeginKerberos, kerberosLogin } from "../../../security/kerberos.ts";
import { tlsOptions } from "../../../security/tls.ts";
import { hasFault, StorageError } from "../../../support/errors/storage-error.ts";
import type { Content } from "../../storage.ts";
import { type Call, describe, faultOfAnswer, faultOfException, HdfsError, LoginError, unanswered } from "../faults.ts";
import { NameNodes } from "../name-nodes.ts";
import { type Answer, bodyOf, chunksOf, parseAnswer, resultOf } from "./answers.ts";
import { Dialect, encodePath } from "./dialect.ts";
import { renameThroughHttpFs } from "./httpfs-rename.ts";
import { type Headers, NameNodeLogin } from "./login.ts";
import { type Operation, STATUS_ANSWER } from "./operations.ts";
import { Shortcuts } from "./shortcuts.ts";
import { Uploader } from "./upload.ts";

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

const API_PATH = "/webhdfs/v1";
const SMALL_BYTES = 1024 * 1024;
const REDIRECT = /^(https?:\/\/[^/?#]+)(\/[^?]*)(\?.*)?$/i;

/** Or what stands in its place: a router, HttpFS or Knox. */
interface NameNode {
  origin: string;
  /** Ends with `API_PATH`. */
  path: string;
  dialect: Dialect;
  /** With Kerberos. */
  login?: NameNodeLogin;
  /** Set once it has answered a read itself, as HttpFS does. */
  servesFiles?: true;
}

export interface Download {
  /** Undefined if the server did not announce it. */
  length: number | undefined;
  chunks: AsyncIterable<Uint8Array>;
  call: Call;
}

/** A DataNode's address for an operation, but for the file's path. */
interface Redirect {
  origin: string;
  prefix: string;
  query: string;
  from: NameNode;
}

interface Target {
  origin: string;
  /** With the query, and encoded. */
  path: string;
  headers?: Headers;
}

class NoRedirect extends Error {}

/** A question that comes before an operation fails like a login: the operation was not done. */
function beforeSending<Value>(question: Promise<Value>): Promise<Value> {
  return question.catch((error: unknown) => {
    if (!(error instanceof StorageError) || error.fault !== "unavailable" || error instanceof HdfsError) throw error;
    throw new LoginError(error.problem, error.remedy, { cause: error });
  });
}

export class WebHdfsClient {
  readonly #fileSystem: string;
  readonly #user: string | undefined;
  readonly #nameNodes: NameNodes<NameNode>;
  readonly #password: Secret | undefined;
  // A copy holds an upload and a download at once, often to one DataNode. So they never share a pool, and a download
  // never waits for another to finish, only to open: whatever an upload waits for can always go on.
  readonly #calls: Agent;
  readonly #uploader: Uploader;
  readonly #downloads: Agent;
  readonly #opening: LimitFunction;
  readonly #shortcuts = new Shortcuts<Redirect>();

  constructor(fileSystem: string, { webhdfs, user, password, tls, kerberos }: HdfsConfig, limits: WebHdfsLimits) {
    const options = {
      connect: connector(tls, limits.connectTimeoutMs),
      headersTimeout: limits.silenceTimeoutMs,
      bodyTimeout: limits.silenceTimeoutMs,
    };
    this.#fileSystem = fileSystem;
    this.#user = user;
    this.#password = password;
    const begin = kerberos && kerberosLogin(kerberos.client, kerberos.principal);
    const nameNodes = [webhdfs].flat().map((address) => this.#nameNodeAt(address, begin));
    this.#nameNodes = new NameNodes(nameNodes, limits.failoverTimeoutMs, (one) => this.#checkActive(one));
    this.#calls = new Agent({ ...options, connections: limits.connections });
    this.#uploader = new Uploader(limits.connections, limits.silenceTimeoutMs, tls);
    this.#downloads = new Agent(options);
    this.#opening = pLimit(limits.connections);
  }

  /** An operation that the NameNode answers by itself. `shape` sees undefined for an empty answer. */
  ask<Result>(operation: Operation, shape: z.ZodType<Result>): Promise<Result> {
    const askOne = async (nameNode: NameNode): Promise<Result> => {
      const ask: WebHdfsClient["ask"] = async (one, itsShape) => resultOf(await this.#askAt(nameNode, one), itsShape);
      if (operation.query.op !== "RENAME" || !(await beforeSending(nameNode.dialect.isHttpFs())))
        return ask(operation, shape);
      await renameThroughHttpFs(ask, this.#callTo(nameNode.origin, operation.action), operation);
      return shape.parse(undefined);
    };
    return this.#nameNodes.onActive(askOne, operation.method === "GET", operation.signal);
  }

  /** An operation that the NameNode passes on to a DataNode, and that has a short answer. */
  askDataNode<Result>(operation: Operation, shape: z.ZodType<Result>): Promise<Result> {
    return this.#fetch(this.#calls, operation, true, (answer) => resultOf(answer, shape));
  }

  /** The caller must start on the chunks at once: that is what frees the connection in the end. */
  download(operation: Operation): Promise<Download> {
    const open = async (answer: Answer): Promise<Download> => {
      const { statusCode, headers } = answer.response;
      if (statusCode !== 200) throw faultOfAnswer(answer.call, statusCode, await bodyOf(answer));
      const length = headers["content-length"];
      return { length: length === undefined ? undefined : Number(length), chunks: chunksOf(answer), call: answer.call };
    };
    const isSmall = Number(operation.query.length) <= SMALL_BYTES;
    return this.#opening(() => this.#fetch(this.#downloads, operation, isSmall, open));
  }

  upload(operation: Operation, content: Content): Promise<void> {
    const isSmall = content instanceof Uint8Array && content.length <= SMALL_BYTES;
    return this.#atDataNode(operation, isSmall, async ({ origin, path, headers }) => {
      const call = this.#callTo(origin, operation.action);
      // Node makes basic authentication of a login in the address.
      const login = headers && [this.#user, this.#password?.()].map((part) => encodeURIComponent(part ?? "")).join(":");
      const address = login ? origin.replace("://", () => `://${login}@`) : origin;
      const { statusCode, text } = await this.#uploader.put(address, path, content, operation.signal).catch((error) => {
        operation.signal?.throwIfAborted();
        throw unanswered(call, error);
      });
      if (statusCode === 201) return;
      // A DataNode that refuses a file hangs up on Knox, which then has only its own error page to give.
      const obstacle = statusCode === 500 && headers ? await this.#obstacleTo(operation) : undefined;
      if (obstacle) throw faultOfException(call, "FileAlreadyExistsException", `${obstacle} is in the way`);
      throw faultOfAnswer(call, statusCode, parseAnswer(text));
    });
  }

  async close(): Promise<void> {
    this.#uploader.close();
    // Not `close`, which would wait for streams that their readers have left.
    await Promise.all([this.#calls.destroy(), this.#downloads.destroy()]);
  }

  /** The path of what keeps a file from being created, if anything does. */
  async #obstacleTo({ action, path: wanted, query }: Operation): Promise<string | undefined> {
    for (let path = wanted; path !== "/"; path = posix.dirname(path)) {
      try {
        const { FileStatus } = await this.ask(
          { action, method: "GET", path, query: { op: "GETFILESTATUS" } },
          STATUS_ANSWER,
        );
        const isFile = FileStatus.type === "FILE";
        return (path === wanted ? !isFile || query.overwrite === "false" : isFile) ? path : undefined;
      } catch (error) {
        if (!hasFault(error, "missing")) throw error;
      }
    }
    return undefined;
  }

  /** A GET that a DataNode answers, or else HttpFS. */
  async #fetch<Result>(
    agent: Agent,
    operation: Operation,
    isSmall: boolean,
    take: (answer: Answer) => Promise<Result>,
  ): Promise<Result> {
    if (!this.#nameNodes.all.some(({ servesFiles }) => servesFiles)) {
      try {
        const send = async (target: Target): Promise<Result> => take(await this.#send(agent, target, operation));
        return await this.#atDataNode(operation, isSmall, send);
      } catch (error) {
        if (!(error instanceof NoRedirect)) throw error;
      }
    }
    const askOne = async (nameNode: NameNode): Promise<Result> => take(await this.#askAt(nameNode, operation, agent));
    return this.#nameNodes.onActive(askOne, true, operation.signal);
  }

  /** For a small read, `send` may be run twice. */
  async #atDataNode<Result>(
    operation: Operation,
    isSmall: boolean,
    send: (target: Target) => Promise<Result>,
  ): Promise<Result> {
    const use = async ({ origin, prefix, query, from }: Redirect): Promise<Result> => {
      const path = encodePath(operation.path, await from.dialect.decodesTwice(operation.path));
      // A gateway redirects to itself. No other server gets its password.
      const headers = new URL(origin).origin === from.origin ? this.#authorization() : undefined;
      return send({ origin, path: prefix + path + query, headers });
    };
    if (!isSmall) return use(await this.#locate(operation));
    return this.#shortcuts.send(
      JSON.stringify(operation.query),
      operation.method === "GET",
      () => this.#locate(operation),
      use,
    );
  }

  /** Asks the NameNode, with no body, which DataNode takes the operation. That changes nothing, even for CREATE. */
  #locate(operation: Operation): Promise<Redirect> {
    const locateAt = (nameNode: NameNode): Promise<Redirect> => {
      const withToken = (delegation: string): Promise<Redirect> =>
        this.#locateAt(nameNode, { ...operation, query: { ...operation.query, delegation } });
      return nameNode.login?.withToken(withToken) ?? this.#locateAt(nameNode, operation);
    };
    return this.#nameNodes.onActive(locateAt, true, operation.signal);
  }

  async #locateAt(nameNode: NameNode, operation: Operation): Promise<Redirect> {
    const answer = await this.#sendTo(nameNode, operation);
    const { statusCode, headers } = answer.response;
    if (statusCode === 200 && operation.method === "GET") {
      // It may be a whole file, on a connection that is meant for short calls.
      answer.response.body.on("error", () => {}).destroy();
      // Anything else that answers so, such as a login page, must not be taken for the file.
      if (!(await nameNode.dialect.isHttpFs())) throw faultOfAnswer(answer.call, statusCode, undefined);
      nameNode.servesFiles = true;
      throw new NoRedirect();
    }
    const body = await bodyOf(answer);
    const [, origin, path, query = ""] = REDIRECT.exec(String(headers.location)) ?? [];
    if (statusCode !== 307 || !origin || !path) throw faultOfAnswer(answer.call, statusCode, body);
    if (nameNode.origin.startsWith("https:") && !/^https:/i.test(origin)) {
      const problem = describe(answer.call, `redirected to ${origin}, which has no TLS`);
      throw new StorageError("unavailable", problem, "Set dfs.http.policy to HTTPS_ONLY on every DataNode.");
    }
    // The NameNode rewrites the file's path in the redirect, composing accents (NFC), and so can name another file.
    // We keep only what precedes that path, which a gateway may have set.
    const prefix = path.split("/").slice(0, 1 - operation.path.split("/").length);
    return { origin, prefix: prefix.join("/"), query, from: nameNode };
  }

  #nameNodeAt(address: string, begin: BeginKerberos | undefined): NameNode {
    const { origin, pathname } = new URL(address);
    const sendGet = (action: string, path: string, op: string, headers?: Headers): Promise<Answer> => {
      const operation: Operation = { action, method: "GET", path, query: { op } };
      return this.#send(this.#calls, this.#targetAt(nameNode, operation, false, headers), operation);
    };
    const loggingIn = this.#callTo(origin, `log in to ${this.#fileSystem}`);
    const nameNode: NameNode = {
      origin,
      path: pathname.replace(/(\/webhdfs\/v1)?\/*$/, "") + API_PATH,
      dialect: new Dialect((path, op) =>
        loggedIn(nameNode, (headers) => sendGet(`use ${this.#fileSystem}`, path, op, headers)),
      ),
      login: begin && new NameNodeLogin(loggingIn, begin, (op, headers) => sendGet(loggingIn.action, "/", op, headers)),
    };
    return nameNode;
  }

  /** A server without that page has no observers. */
  async #checkActive(nameNode: NameNode): Promise<void> {
    const [action, path] = [`use ${this.#fileSystem}`, `${nameNode.path.slice(0, -API_PATH.length)}/isActive`];
    const query = this.#user === undefined ? "" : `?user.name=${encodeURIComponent(this.#user)}`;
    const answer = await loggedIn(nameNode, (headers) =>
      this.#send(this.#calls, { origin: nameNode.origin, path: path + query, headers }, { action, method: "GET" }),
    );
    if (String(await bodyOf(answer)).includes("I am not Active"))
      throw faultOfException(answer.call, "StandbyException", "It is a standby or an observer");
  }

  #askAt(nameNode: NameNode, operation: Operation, agent?: Agent): Promise<Answer> {
    return loggedIn(nameNode, (headers) => this.#sendTo(nameNode, operation, headers, agent));
  }

  async #sendTo(nameNode: NameNode, operation: Operation, headers?: Headers, agent = this.#calls): Promise<Answer> {
    const isDecodedTwice = operation.method === "GET" && (await nameNode.dialect.decodesTwice(operation.path));
    return this.#send(agent, this.#targetAt(nameNode, operation, isDecodedTwice, headers), operation);
  }

  #targetAt(nameNode: NameNode, { path, query }: Operation, isDecodedTwice: boolean, headers?: Headers): Target {
    const user = this.#password ? undefined : this.#user;
    const parameters = Object.entries(user === undefined ? query : { ...query, "user.name": user });
    const encodedQuery = parameters.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
    return {
      origin: nameNode.origin,
      path: `${nameNode.path}${encodePath(path, isDecodedTwice)}?${encodedQuery}`,
      headers: headers ?? this.#authorization(),
    };
  }

  #authorization(): Headers | undefined {
    const login = this.#password && Buffer.from(`${this.#user}:${this.#password()}`).toString("base64");
    return login ? { authorization: `Basic ${login}` } : undefined;
  }

  #callTo(address: string, action: string): Call {
    return { action, fileSystem: this.#fileSystem, address };
  }

  async #send(
    agent: Agent,
    target: Target,
    { action, method, signal }: Pick<Operation, "action" | "method" | "signal">,
  ): Promise<Answer> {
    const call = this.#callTo(target.origin, action);
    signal?.throwIfAborted();
    try {
      return { call, signal, response: await agent.request({ ...target, method, signal }) };
    } catch (error) {
      signal?.throwIfAborted();
      throw unanswered(call, error);
    }
  }
}

/** Reads the certificates for each connection, so that they can be replaced. */
function connector(tls: TlsConfig | undefined, timeout: number): buildConnector.connector {
  return (target, done) =>
    buildConnector({ ...(target.protocol === "https:" && tlsOptions(tls)), timeout })(target, done);
}

function loggedIn({ login }: NameNode, send: (headers?: Headers) => Promise<Answer>): Promise<Answer> {
  return login?.withCookie(send) ?? send();
}
