import { vi } from "vitest";

// Test files share a process, which spares each the start of Node and the loading of libraries. Skep's own modules are
// still loaded anew for each, so that no file sees another's mocks or state.
vi.resetModules();
