import type { SourceFormat } from "./source-format.ts";

/** For a format whose files, if it has any, are not found by listing. */
export const unlistedSource: SourceFormat = {
  beginResync: async ({ history }) => ({
    needsAll: false,
    list: (locations) => history.catchUp().then(() => locations.map(() => ({ files: [] }))),
    describe: () => ({ writeId: 0n }),
  }),
  beginSweep: () => async () => ({ list: async () => ({ files: [] }) }),
};
