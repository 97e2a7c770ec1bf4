import { isIP } from "node:net";
import type { HttpConfig } from "./config.ts";
import { HTTP_KEYS } from "./schema.ts";
import type { Setting } from "./setting.ts";

export const DEFAULT_LISTEN = { host: "127.0.0.1", port: 7537 };
export const LISTEN_REMEDY = "Write it as 127.0.0.1:7537, or as 0.0.0.0:7537 for every address.";
const HIGHEST_PORT = 65_535;
const TOKEN = /^[\w.~+/=-]{16,512}$/;

export function parseListen(text: string): Pick<HttpConfig, "host" | "port"> | undefined {
  const [, name, bracketed, port] = /^(?:([\w.-]+)|\[([0-9a-f:.]+)\]):(0|[1-9]\d{0,4})$/i.exec(text) ?? [];
  const host = (name ?? bracketed)?.toLowerCase();
  return host === undefined || Number(port) > HIGHEST_PORT ? undefined : { host, port: Number(port) };
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

export function readHttp(setting: Setting | undefined): HttpConfig | null {
  if (setting && !setting.isMapping) {
    if (setting.text() !== "off") setting.fail("must be a mapping, or off", 'Write `{ listen: "127.0.0.1:7537" }`.');
    return null;
  }
  const section = setting?.section(HTTP_KEYS);
  const [listen, token] = [section?.optional("listen"), section?.optional("token")];
  const address = listen
    ? (parseListen(listen.text()) ?? listen.refuse("is not an address", LISTEN_REMEDY))
    : DEFAULT_LISTEN;
  if (token && !TOKEN.test(token.text())) {
    token.refuse(
      "is not 16 to 512 letters, digits and signs of . ~ + / = _ -",
      "Make one with `openssl rand -hex 16`.",
    );
  }
  if (!token && !isLoopback(address.host)) {
    listen?.refuse("is not a loopback address, and there is no token", `Add \`token: "\${SKEP_TOKEN}"\` under http.`);
  }
  return { ...address, isPortChosen: listen !== undefined, ...(token && { token: token.text() }) };
}
