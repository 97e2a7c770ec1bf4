import * as z from "zod";
import type { Block } from "../../storage.ts";
import { isUnknownOperation } from "../faults.ts";
import { diskOf } from "../protocol.ts";
import type { WebHdfsClient } from "./client.ts";
import { get } from "./operations.ts";

const STORAGE_TYPES = z.array(z.string()).nullish();
const LOCATIONS_ANSWER = z.object({
  BlockLocations: z.object({
    BlockLocation: z.array(
      z.object({ offset: z.int(), length: z.int(), hosts: z.array(z.string()), storageTypes: STORAGE_TYPES }),
    ),
  }),
});
const LOCATED_BLOCKS_ANSWER = z.object({
  LocatedBlocks: z.object({
    locatedBlocks: z.array(
      z.object({
        startOffset: z.int(),
        block: z.object({ numBytes: z.int() }),
        locations: z.array(z.object({ hostName: z.string() })),
        storageTypes: STORAGE_TYPES,
      }),
    ),
  }),
});

export async function blocksOf(client: WebHdfsClient, action: string, uri: string): Promise<Block[]> {
  try {
    const answer = await client.ask(get(action, uri, { op: "GETFILEBLOCKLOCATIONS" }), LOCATIONS_ANSWER);
    return answer.BlockLocations.BlockLocation.map(({ offset, length, hosts, storageTypes }) => ({
      offset,
      length,
      disks: disksOf(hosts, storageTypes),
    }));
  } catch (error) {
    if (!isUnknownOperation(error, "GETFILEBLOCKLOCATIONS")) throw error;
  }
  // Routers and older NameNodes know only the operation that Hadoop's own client uses.
  const answer = await client.ask(get(action, uri, { op: "GET_BLOCK_LOCATIONS" }), LOCATED_BLOCKS_ANSWER);
  return answer.LocatedBlocks.locatedBlocks.map(({ startOffset, block, locations, storageTypes }) => ({
    offset: startOffset,
    length: block.numBytes,
    disks: disksOf(
      locations.map(({ hostName }) => hostName),
      storageTypes,
    ),
  }));
}

function disksOf(hosts: string[], types: z.infer<typeof STORAGE_TYPES>): string[] {
  return hosts.map((host, index) => diskOf(host, types?.[index]));
}
