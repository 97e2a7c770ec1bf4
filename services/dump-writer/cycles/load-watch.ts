import type { LoadCursor } from "../../../libs/state/layout.ts";
import type { Context } from "../context.ts";

type Parts = Pick<Context, "clock" | "outbox" | "stored">;

/** Undefined until the applier has come to this generation. */
export async function readLoadCursor({ outbox, stored }: Parts): Promise<LoadCursor | undefined> {
  const cursor = await stored.loadCursor.get();
  return cursor?.generation === outbox.cursor.generation ? cursor : undefined;
}

/** Follows the applier through the dumps that had been sent when this was made. */
export class LoadWatch {
  private readonly sent: number;
  private loaded = 0;
  private movedAt: number;

  constructor(private readonly context: Parts) {
    this.sent = context.outbox.cursor.sequence;
    this.movedAt = context.clock.elapsed();
  }

  /** False once it is through them, and while its cursor has stood still for that long. It is to be asked often. */
  async isWorking(standstillMs: number): Promise<boolean> {
    const { clock } = this.context;
    if (this.loaded >= this.sent) return false;
    const loaded = (await readLoadCursor(this.context))?.sequence ?? 0;
    if (loaded > this.loaded) [this.loaded, this.movedAt] = [loaded, clock.elapsed()];
    return loaded < this.sent && clock.elapsed() - this.movedAt < standstillMs;
  }
}
