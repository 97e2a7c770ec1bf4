import { setImmediate as turn } from "node:timers/promises";
import { expect, it } from "vitest";
import { shareReads } from "../../../../libs/support/async/shared-reads.ts";

it("questions that come during a read share the next, whether or not that one fails", async () => {
  const reads: string[][] = [];
  const ask = shareReads(async (questions: string[]) => {
    const number = reads.push(questions);
    await turn();
    await turn();
    if (questions.includes("bad")) throw new Error("Refused.");
    return questions.map((question) => `${question}${number}`);
  });
  const first = ask("bad").catch(String);
  await turn();
  expect(await Promise.all([first, ask("a"), ask("b")])).toEqual(["Error: Refused.", "a2", "b2"]);
  expect([await ask("c"), reads]).toEqual(["c3", [["bad"], ["a", "b"], ["c"]]]);
});
