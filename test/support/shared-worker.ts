// A setup file. Test files share a process, which spares each the loading of Skep and its libraries.
import { vi } from "vitest";

vi.unstubAllEnvs();
vi.restoreAllMocks();
