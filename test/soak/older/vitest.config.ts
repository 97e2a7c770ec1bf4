import { defineConfig } from "vitest/config";

// For test/soak/older-hive.ts, which starts the server.
export default defineConfig({
  test: { include: ["test/soak/older/contract.ts"], testTimeout: 120_000, hookTimeout: 120_000 },
});
