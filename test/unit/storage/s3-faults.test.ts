import { inspect } from "node:util";
import { describe, expect, it, vi } from "vitest";
import { canCompute } from "../../../libs/storage/compute-checksum.ts";
import { expectFault, readAll } from "../../contract/storage-helpers.ts";
import { holdTimeouts } from "../fake-time.ts";
import { describeObject, KEYS, listing, mockS3, refuse } from "./mock-s3.ts";

const A = "s3a://bucket/a";

describe("a failure of S3", () => {
  it.each([
    [403, "AccessDenied", "denied"],
    [400, "ExpiredToken", "denied"],
    [507, "XMinioStorageFull", "full"],
    [400, "XMinioAdminBucketQuotaExceeded", "full"],
    [403, "QuotaExceeded", "full"],
    [500, "InternalError", "unavailable"],
    [400, "BadDigest", "unavailable"],
    [400, "KeyTooLongError", "invalid"],
    [404, "NoSuchBucket", "invalid"],
  ] as const)("with %i %s is %s, and shows no secret", async (status, code, fault) => {
    const { storage } = await mockS3((_, response) => refuse(response, status, code, Object.values(KEYS).join()));
    const error = await expectFault(storage.write(A, Buffer.from("x")), fault);
    expect(error.problem).toContain(code);
    for (const secret of Object.values(KEYS)) expect(inspect(error, { depth: 9 })).not.toContain(secret);
  });

  it.each([
    [404, ""],
    [404, "<html><body>Not here</body></html>"],
    [200, ""],
    [200, "Welcome"],
  ])("to be S3 at all (%i %j) is never a missing or empty directory", async (status, body) => {
    const { storage } = await mockS3((_, response) => response.writeHead(status).end(body));
    await expectFault(storage.list(A), "unavailable");
    await expectFault(storage.status(A), "unavailable");
  });

  it("to answer, or to finish an answer, ends at the time limit", async () => {
    const { storage } = await mockS3(
      ({ operation }, response) => operation === "PutObject" || describeObject(response, 99).write("<"),
      {},
      { timeoutMs: 300 },
    );
    const calls = [storage.write(A, Buffer.from("x")), storage.list(A), readAll(storage.read(A))];
    await Promise.all(calls.map((call) => expectFault(call, "unavailable")));
  });

  it("is not made up when the reader is slow", async () => {
    holdTimeouts();
    let finish = (): unknown => undefined;
    const { storage } = await mockS3(
      (_, response) => {
        finish = () => response.end("b");
        describeObject(response, 2).write("a");
        return true;
      },
      {},
      { timeoutMs: 1000 },
    );
    let text = "";
    for await (const chunk of storage.read(A)) {
      text += chunk;
      vi.advanceTimersByTime(1100);
      if (text === "a") finish();
    }
    expect(text).toBe("ab");
  });

  it("in the middle of a body fails the read, even if no length was announced", async () => {
    const { storage } = await mockS3(({ operation, url }, response) => {
      if (operation !== "GetObject") return false;
      if (url.pathname.endsWith("a")) return describeObject(response, 12).write("half", () => response.destroy());
      return response.writeHead(200, { "transfer-encoding": "chunked" }).end("half");
    });
    await expectFault(readAll(storage.read(A)), "unavailable");
    await expectFault(readAll(storage.read("s3a://bucket/b")), "unavailable");
  });

  it("to heed a range fails the read", async () => {
    const { storage } = await mockS3((_, response) => describeObject(response, 5).end("whole"));
    await expectFault(readAll(storage.read(A, undefined, { offset: 1, length: 2 })), "unavailable");
  });

  it("inside a bulk delete's answer of 200 fails the removal", async () => {
    const { storage } = await mockS3(({ operation }, response) => {
      if (operation === "HeadObject") return response.writeHead(404).end();
      if (operation === "ListObjects") return response.end(listing({ "a/1": 1, "a/2": 1 }));
      return response.end("<DeleteResult><Error><Key>a/2</Key><Code>AccessDenied</Code></Error></DeleteResult>");
    });
    expect((await expectFault(storage.remove(A), "denied")).problem).toContain("a/2");
  });
});

describe("keys that are no tree", () => {
  it.each([{ "a/b//c": 1 }, { "a/../c": 1 }, { "a/b": 1, "a/b/c": 1 }])("are refused: %j", async (sizes) => {
    const { storage } = await mockS3((_, response) => response.end(listing(sizes as Record<string, number>)));
    await expectFault(storage.listBelow(A, 9), "invalid");
  });

  it("may hold an empty object with a directory's name", async () => {
    const { storage } = await mockS3(({ operation }, response) =>
      operation === "HeadObject" ? describeObject(response, 0).end() : response.end(listing({ "a/b": 0, "a/b/c": 1 })),
    );
    expect(await storage.listBelow(A, 9)).toMatchObject([{ name: "b/c" }]);
    expect(await storage.status(`${A}/b`)).toMatchObject({ kind: "directory" });
  });
});

it("only S3's checksums can be computed", () => {
  const algorithms = ["md5", "md5-of-5-byte-parts", "md5-of-0-byte-parts", "COMPOSITE-CRC32C"];
  expect(algorithms.map(canCompute)).toEqual([true, true, false, false]);
});
