/* What the daemon sends. A number that was not measured is null or absent. */

interface Estimate { value: number | null, stderr: number | null }

interface JobRow {
  job: number, kind: string, state: string, created: number, seconds: number, progress: number,
  model?: string, saved?: string, subject?: string, converged?: number,
}

/** `request` has the fields of the protocol's JobRequest, and `summary` what `--json` prints. */
interface Job extends JobRow {
  steps: number, kept: boolean, phase?: string, message?: string, relative_error?: number,
  request: Record<string, any>, summary?: Record<string, any>,
}

interface ModelRow {
  model: string, created: number, units: number, edges: number, storage: string, coding: string,
  parent?: string, job?: number,
}

/** A weight, or a bias where there is no source. `value` is its gradient. */
interface GradientRow {
  source?: string, target: string, parameter?: number, value: number, stderr: number | null, clear: boolean,
}

interface HeatMap {
  units: number, block: number, edges: number, clear: number,
  targets: [string, string][], sources: [string, string][], cells: string,
}

/** `low` and `high` bound a band around the line. */
interface Point { x: number, y: number, low: number, high: number }

type Child = Node | string | false | null | undefined;
/** A label, a value, and perhaps a remark. */
type Figure = [string, Child, Child?];

interface Column<Row> { title: Child, cell: (row: Row) => Child, style?: string, sorted?: string }

declare const Chart: typeof import('chart.js').Chart & { Interaction: typeof import('chart.js').Interaction };
