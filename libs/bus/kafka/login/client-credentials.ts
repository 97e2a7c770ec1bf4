// OAuth's client credentials grant: RFC 6749, section 4.4.
import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import * as z from "zod";
import type { OAuthClient } from "../../../config/kafka-config.ts";
import { agentsFor } from "../../../security/agents.ts";
import { explainTlsFailure } from "../../../security/tls-failures.ts";
import { unlessAborted } from "../../../support/async/signals.ts";
import { messageOf, UnavailableError } from "../../../support/errors/errors.ts";
import { PROVIDER_TIMEOUT_MS, type Token } from "./token.ts";

const LONGEST_ANSWER_BYTES = 256 * 1024;
/** If the provider names none. A token that ends sooner is replaced once a broker refuses it. */
const USUAL_LIFE_SECONDS = 300;

const Granted = z.object({
  access_token: z.string().min(1),
  expires_in: z.coerce.number().positive().catch(USUAL_LIFE_SECONDS),
});
/** Only the code is shown: a description may quote the request. */
const Refused = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) });

export async function requestToken(client: OAuthClient): Promise<Token> {
  const { origin, pathname } = new URL(client.endpoint);
  const fail = (problem: string, remedy: string): never => {
    throw new UnavailableError(`the token endpoint ${origin}${pathname} gave no token: ${problem}`, remedy);
  };
  const login = [client.clientId, client.clientSecret()].map(encodeURIComponent).join(":");
  const { status, body } = await post(client, login).catch((error: unknown) => {
    if (error instanceof UnavailableError) throw error;
    const tls = explainTlsFailure(error);
    return tls
      ? fail(tls.problem, `${tls.remedy} The endpoint's \`tls\` is under \`kafka.oauth\`.`)
      : fail(messageOf(error), "Check `kafka.oauth.endpoint`, and that it can be reached from here.");
  });
  const granted = Granted.safeParse(body).data;
  if (status === 200 && granted) return { value: granted.access_token, lifeMs: 1000 * granted.expires_in };
  const code = Refused.safeParse(body).data?.error;
  return code
    ? fail(`it answered ${code}`, "Check the client, its secret and the scope under `kafka.oauth`.")
    : fail(`it answered HTTP ${status}`, "Check `kafka.oauth.endpoint`. Skep follows no redirect.");
}

async function post(client: OAuthClient, login: string): Promise<{ status?: number; body: unknown }> {
  const { endpoint, scope, audience } = client;
  const { httpAgent, httpsAgent } = agentsFor(client);
  const [library, agent] = endpoint.startsWith("https:") ? [https, httpsAgent] : [http, httpAgent];
  const headers = {
    accept: "application/json",
    authorization: `Basic ${btoa(login)}`,
    "content-type": "application/x-www-form-urlencoded",
  };
  const form = { grant_type: "client_credentials", ...(scope && { scope }), ...(audience && { audience }) };
  const request = library.request(endpoint, { method: "POST", agent, headers }).on("error", () => {});
  const exchange = async (): Promise<{ status?: number; body: unknown }> => {
    const [response] = (await once(request.end(String(new URLSearchParams(form))), "response")) as [IncomingMessage];
    return { status: response.statusCode, body: await readJson(response) };
  };
  try {
    return await unlessAborted(exchange(), AbortSignal.timeout(PROVIDER_TIMEOUT_MS));
  } finally {
    request.destroy();
    agent.destroy();
  }
}

/** Undefined if it is not JSON. The parser's complaint would quote it. */
async function readJson(response: IncomingMessage): Promise<unknown> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of response) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > LONGEST_ANSWER_BYTES) throw new Error(`its answer is over ${LONGEST_ANSWER_BYTES / 1024} KiB`);
  }
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
