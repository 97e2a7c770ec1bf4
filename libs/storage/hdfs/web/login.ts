// Kerberos with one NameNode. SPNEGO earns a cookie, which goes with each call; the cookie earns a delegation token,
// which goes with each transfer, because a DataNode takes nothing else.
import * as z from "zod";
import type { BeginKerberos } from "../../../security/kerberos.ts";
import { Renewable } from "../../../security/renewable.ts";
import { SkepError } from "../../../support/errors/errors.ts";
import { StorageError } from "../../../support/errors/storage-error.ts";
import { type Call, describe, entryOf, faultOfAnswer, HdfsError, LoginError } from "../faults.ts";
import { type Answer, bodyOf, resultOf } from "./answers.ts";

/** HDFS honours one for a day by default, so a transfer that begins with the oldest still has nearly that long. */
const TOKEN_USE_MS = 10 * 60_000;
/** A Java server can take two logins of one principal in the same instant for one that was recorded and sent again. */
const REPLAY_ATTEMPTS = 3;
const TOKEN_ANSWER = z.object({ Token: z.object({ urlString: z.string() }) });

export type Headers = Record<string, string>;
/** Sends a GET about the root directory. */
export type AskRoot = (op: string, headers: Headers) => Promise<Answer>;

class CookieRefused extends LoginError {}

export class NameNodeLogin {
  readonly #call: Call;
  readonly #begin: BeginKerberos;
  readonly #askRoot: AskRoot;
  readonly #cookie = new Renewable(() => this.#logIn());
  readonly #token = new Renewable(() => this.#fetchToken(), TOKEN_USE_MS);

  constructor(call: Call, begin: BeginKerberos, askRoot: AskRoot) {
    this.#call = call;
    this.#begin = begin;
    this.#askRoot = askRoot;
  }

  /** Even a write is sent again if the cookie has expired: a 401 comes before the NameNode looks at the operation. */
  withCookie(send: (headers: Headers) => Promise<Answer>): Promise<Answer> {
    const attempt = async (cookie: string): Promise<Answer> => {
      const answer = await send({ cookie });
      if (answer.response.statusCode !== 401) return answer;
      await bodyOf(answer);
      const remedy = "Check that the address leads to one NameNode, and through nothing that drops cookies.";
      throw new CookieRefused(describe(answer.call, "refused the cookie that it had just given"), remedy);
    };
    return this.#cookie.use(attempt, (error) => error instanceof CookieRefused);
  }

  /** Left to itself, the NameNode would make a token for each file, and keep them all in memory for a day. */
  withToken<Result>(locate: (token: string) => Promise<Result>): Promise<Result> {
    const isStale = (error: unknown): boolean =>
      error instanceof HdfsError && /InvalidToken/.test(`${error.exception} ${error.reason}`);
    return this.#token.use(locate, isStale);
  }

  async #fetchToken(): Promise<string> {
    const answer = await this.withCookie((headers) => this.#askRoot("GETDELEGATIONTOKEN", headers));
    return (await resultOf(answer, TOKEN_ANSWER)).Token.urlString;
  }

  /** By a call of its own, so that no operation goes to a server which has not yet proved who it is. */
  async #logIn(): Promise<string> {
    try {
      return await this.#negotiate(REPLAY_ATTEMPTS);
    } catch (error) {
      if (!(error instanceof SkepError) || error instanceof LoginError || error instanceof HdfsError) throw error;
      const about = error instanceof StorageError ? "" : `Cannot ${this.#call.action} at ${this.#call.address}. `;
      throw new LoginError(about + error.problem, error.remedy, { cause: error });
    }
  }

  async #negotiate(attempts: number): Promise<string> {
    const call = this.#call;
    const exchange = await this.#begin(new URL(call.address).hostname, "SPNEGO");
    const authorization = `Negotiate ${exchange.greeting.toString("base64")}`;
    const answer = await this.#askRoot("GETHOMEDIRECTORY", { authorization });
    const body = await bodyOf(answer);
    const { statusCode, headers } = answer.response;
    const proof = valueIn(headers["www-authenticate"], /\bNegotiate ([\w+/]+=*)/i);
    const cookie = valueIn(headers["set-cookie"], /^(hadoop\.auth=(?:"[^"]+"|[^";]+))/);

    // A standby may refuse the operation, and has accepted the login all the same.
    if (proof !== undefined && cookie !== undefined) {
      await exchange.verify(Buffer.from(proof, "base64"));
      return cookie;
    }
    if (statusCode === 401 || statusCode === 403) {
      const [said] = /GSSException[^<\n]*/.exec(String(body)) ?? [`HTTP ${statusCode}`];
      if (/replay/i.test(said) && attempts > 1) return this.#negotiate(attempts - 1);
      const remedy = `Check that ${entryOf(call)}.principal is what it runs as, that its keytab is current, and that the clocks agree.`;
      throw new LoginError(describe(call, `refused the Kerberos login (${said})`), remedy);
    }
    if (statusCode !== 200) throw faultOfAnswer(call, statusCode, body);
    if (proof !== undefined) {
      throw new LoginError(describe(call, "set no hadoop.auth cookie"), "Give the NameNode's own address.");
    }
    const remedy = `If that HDFS has no Kerberos, remove ${entryOf(call)}.auth.`;
    throw new LoginError(describe(call, "answered without Kerberos, and so has not proved who it is"), remedy);
  }
}

function valueIn(header: string | string[] | undefined, pattern: RegExp): string | undefined {
  return [header ?? []]
    .flat()
    .map((line) => pattern.exec(line)?.[1])
    .findLast((value) => value !== undefined);
}
