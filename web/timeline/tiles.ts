// Asks the source for the tiles that are on screen, and keeps the latest.

import { type Run, type Source, TILE_COLUMNS } from "./data";

const MOST_KEPT_RUNS = 1_000_000;
const MOST_ROWS_AT_ONCE = 128;
// While a level's tile is on its way, one of these others stands in.
const NEIGHBOURS = [1, -1, 2, -2, 3, 4, 5, 6, 8];

// Its columns are one to two pixels wide.
export const levelFor = (nsPerPixel: number): number => Math.max(0, Math.ceil(Math.log2(nsPerPixel)));

function tilesOf(level: number, from: number, to: number): number[] {
  const ns = TILE_COLUMNS * 2 ** level;
  const first = Math.max(0, Math.floor(from / ns));
  return Array.from({ length: Math.max(0, Math.ceil(to / ns) - first) }, (_, at) => first + at);
}

export class Tiles {
  private readonly kept = new Map<string, Run[]>();
  private keptRuns = 0;
  private isAsking = false;
  private isOutOfDate = false;

  constructor(
    private readonly source: Source,
    private readonly onArrival: () => void,
  ) {}

  // In order, and apart. What has not arrived is left out.
  runs(row: number, level: number, from: number, to: number): Run[] {
    const runs: Run[] = [];
    const ns = TILE_COLUMNS * 2 ** level;
    for (const tile of tilesOf(level, from, to)) {
      const [begin, end] = [tile * ns, (tile + 1) * ns];
      for (const other of [level, ...NEIGHBOURS.map((step) => level + step)]) {
        const parts =
          other < 0 ? [] : tilesOf(other, begin, end).map((each) => this.kept.get(`${row} ${other} ${each}`));
        if (parts.length === 0 || parts.includes(undefined)) continue;
        for (const part of parts)
          for (const run of part ?? [])
            if (
              run.begin < end &&
              run.end >= from &&
              run.begin <= to &&
              run.begin > (runs[runs.length - 1]?.begin ?? -1)
            )
              runs.push(run);
        break;
      }
    }
    return runs;
  }

  // Gives how many rows lack any. One question is under way at a time, so a quick hand skips the views between.
  want(rows: number[], level: number, from: number, to: number): number {
    const tiles = tilesOf(level, from, to);
    const lacks = (row: number, tile: number): boolean => !this.kept.has(`${row} ${level} ${tile}`);
    const missingRows = [...new Set(rows)].filter((row) => tiles.some((tile) => lacks(row, tile)));
    const missingTiles = tiles.filter((tile) => missingRows.some((row) => lacks(row, tile)));
    if (missingRows.length > 0 && !this.isAsking && !this.isOutOfDate)
      void this.ask(missingRows.slice(0, MOST_ROWS_AT_ONCE), level, missingTiles);
    return missingRows.length;
  }

  private async ask(rows: number[], level: number, tiles: number[]): Promise<void> {
    this.isAsking = true;
    const answers = await this.source.tiles(rows, level, tiles);
    [this.isAsking, this.isOutOfDate] = [false, !answers];
    answers?.forEach((runs, at) => {
      const key = `${rows[Math.floor(at / tiles.length)]} ${level} ${tiles[at % tiles.length]}`;
      this.forget(key);
      this.kept.set(key, runs);
      this.keptRuns += runs.length + 1;
    });
    for (const key of this.kept.keys()) {
      if (this.keptRuns <= MOST_KEPT_RUNS) break;
      this.forget(key);
    }
    this.onArrival();
  }

  private forget(key: string): void {
    this.keptRuns -= (this.kept.get(key)?.length ?? -1) + 1;
    this.kept.delete(key);
  }
}
