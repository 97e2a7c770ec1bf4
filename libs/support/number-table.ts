const FIRST_SLOTS = 256;

/** A map of numbers that only grows. An entry takes 32 to 64 bytes, and the garbage collector never walks it. */
export class NumberTable {
  size = 0;
  /** Each key is followed by its value. */
  private cells = new Float64Array(2 * FIRST_SLOTS);

  /** A key is a whole number above 0, with random low bits. One that was never set has the value 0. */
  get(key: number): number {
    return this.cells[this.placeOf(key) + 1] ?? 0;
  }

  has(key: number): boolean {
    return this.cells[this.placeOf(key)] === key;
  }

  set(key: number, value: number): void {
    const place = this.placeOf(key);
    if (this.cells[place] === 0) this.size++;
    this.cells[place] = key;
    this.cells[place + 1] = value;
    if (4 * this.size > this.cells.length) this.grow();
  }

  private placeOf(key: number): number {
    const { cells } = this;
    let place = (2 * key) % cells.length;
    while (cells[place] !== key && cells[place] !== 0) place = (place + 2) % cells.length;
    return place;
  }

  private grow(): void {
    const before = this.cells;
    [this.cells, this.size] = [new Float64Array(2 * before.length), 0];
    for (let place = 0; place < before.length; place += 2) {
      const key = before[place];
      if (key) this.set(key, before[place + 1] ?? 0);
    }
  }
}
