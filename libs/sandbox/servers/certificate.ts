import { chmod } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LOOPBACK } from "../ports.ts";
import type { Context } from "./context.ts";

export interface Certificate {
  /** PKCS #12, with the key. */
  keyStore: string;
  password: string;
  /** PEM, for clients. */
  caFile: string;
}

/** Makes a self-signed certificate for the loopback address, with the keytool beside `java`. */
export async function makeCertificate({ directory, supervisor }: Context, java: string): Promise<Certificate> {
  const home = directory.homeOf("certificate");
  await chmod(home, 0o700);
  // Java insists on a password. It is the directory's mode that guards the key.
  const made = { keyStore: join(home, "server.p12"), password: "skep-sandbox", caFile: join(home, "server.pem") };
  const keytool = (...options: string[]): Promise<void> =>
    supervisor.run({
      name: "keytool",
      argv: [join(dirname(java), "keytool"), ...options, "-keystore", made.keyStore, "-storepass", made.password],
    });
  const subject = ["-dname", "CN=Skep sandbox", "-ext", `SAN=IP:${LOOPBACK}`];
  await keytool("-genkeypair", "-keyalg", "EC", "-validity", "365", ...subject);
  await keytool("-exportcert", "-rfc", "-file", made.caFile);
  return made;
}
