import type { Change } from "../../../libs/bus/messages/change.ts";
import { resourceFilesOf, withResourcesAt } from "../../../libs/catalog/replicas/attachments.ts";
import { OWNED_FUNCTION } from "../../../libs/catalog/replicas/bookkeeping.ts";
import { ownedFunctionsIn, sameFunction } from "../../../libs/catalog/replicas/replica-details.ts";
import { textOf } from "../../../libs/history/facts.ts";
import { UncertainWrite } from "../../../libs/model/failures.ts";
import { databaseName } from "../../../libs/model/names.ts";
import type { Database } from "../../../libs/model/objects.ts";
import { messageOf } from "../../../libs/support/errors/errors.ts";
import type { Context, Work } from "../context.ts";
import { attachmentPlaceOf, bringAttachments } from "./attachments.ts";

export { ownedFunctionsIn };

async function recordOwned({ target }: Pick<Context, "target">, held: Database, names: string[]): Promise<void> {
  const others = [...(held.parameters ?? [])].filter(([key]) => !key.startsWith(OWNED_FUNCTION));
  const parameters = new Map([...others, ...names.map((name) => [OWNED_FUNCTION + name, "true"] as const)]);
  await target.alterDatabase({ ...held, parameters });
}

/** Makes the database's functions equal to the source's. One that cannot be made is noted, and holds up nothing. */
export async function putFunctions(work: Work, held: Database, change: Change<"PutFunctions">): Promise<void> {
  const { ledger, policy, target } = work;
  const home = change.home ?? undefined;
  const owned = ownedFunctionsIn(held);
  const present = new Map((await target.functions(held.name)).map((one) => [one.functionName, one]));
  const problems: string[] = [];
  const ours = change.functions.filter(({ functionName }) => {
    if (owned.includes(functionName) || !present.has(functionName)) return true;
    problems.push(
      `The target has a function ${held.name}.${functionName} that the policy ${policy.name} did not make.`,
    );
    return false;
  });
  const names = ours.map(({ functionName }) => functionName);
  const surplus = owned.filter((name) => !names.includes(name));
  for (const name of surplus) await target.dropFunction(held.name, name);
  if (surplus.length > 0 || names.length !== owned.length) await recordOwned(work, held, names);

  const objects: string[] = [];
  for (const source of ours) {
    try {
      const files = resourceFilesOf(source, home);
      const problem = await bringAttachments(
        work,
        databaseName(change.database),
        change.attachments?.filter(({ uri }) => files.includes(uri)),
      );
      const wanted = { ...withResourcesAt(source, home, (uri) => attachmentPlaceOf(work, uri)), dbName: held.name };
      const before = present.get(source.functionName);
      if (problem) problems.push(`The function ${source.functionName} is left out. ${problem}`);
      else if (!before || !sameFunction(before, wanted)) await target.putFunction(wanted);
      if (!problem) objects.push(textOf("Function", wanted));
    } catch (error) {
      if (error instanceof UncertainWrite || work.signal.aborted) throw error;
      problems.push(`The function ${source.functionName} is left out. ${messageOf(error)}`);
    }
  }
  work.history.of(databaseName(change.database)).add({ kind: "functions", objects });
  ledger.setOmission(
    databaseName(change.database),
    "functions",
    problems.length > 0 ? { kind: "incomplete", reason: problems.join(" ") } : undefined,
  );
}
