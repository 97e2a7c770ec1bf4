import { STORAGE_CALLS_AT_ONCE } from "../../support/async/budgets.ts";
import { mapConcurrently } from "../../support/async/concurrency.ts";
import { tryListing } from "../listing.ts";
import type { SourceFormat } from "../source-format.ts";
import { watchDeltaLog } from "./delta-watch.ts";
import { describeDependence } from "./dependence.ts";
import { TreeLister } from "./tree-lister.ts";

export const directorySource: SourceFormat = {
  describeDependence,
  watchCommits: watchDeltaLog,
  beginResync: async ({ history, storage }, _, { signal }) => ({
    needsAll: false,
    async list(locations) {
      const listings = await mapConcurrently(locations, STORAGE_CALLS_AT_ONCE, (location) =>
        tryListing(storage, location, signal),
      );
      await history.catchUp();
      return listings;
    },
    describe: () => ({ writeId: 0n }),
  }),

  beginSweep({ storage }, table) {
    const lister = new TreeLister(storage, table.sd?.location ?? "");
    return async () => lister;
  },
};
