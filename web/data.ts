// What src/page/page_data.cpp writes. `Report` is the part of `report --json` that is shown.

export interface Place {
  file: string | null;
  line: number | null;
  function: string | null;
}

export interface Site extends Place {
  ranges: string | null;
  operator: string | null;
  stack?: Place[];
}

export interface Who {
  pid: number;
  rank: number | null;
}

// Since the start of the trace.
export interface Span extends Partial<Who> {
  begin_ns: number;
  end_ns: number;
}

export interface PathStretch extends Span, Site {
  kind: string;
  name: string | null;
  // Where it stands for several, the rest is of those that took most of it.
  pieces: number;
}

export interface Replay {
  measured_ns: number;
  replayed_ns: number;
  predicted_ns?: number;
  of: "step" | "trace";
  evidence: string;
  path_step: number | null;
  path_totals: Record<string, number>;
  changes?: { change: string }[];
}

export interface Finding {
  kind: string;
  title: string;
  details: string[];
  remedy: string;
  cost_ns: number | null;
  share: number | null;
  evidence: string;
  sites: (Site & { cost_ns: number })[];
  // Beneath the first site.
  library_lines: (Place & { cost_ns: number })[];
  // It came once.
  cause?: string;
  example: Span | null;
  gain_ns: number | null;
  // These two are the page's own: sentences, or empty.
  gain_text: string;
  alternative_text: string;
}

export interface Line extends Site {
  gpu_ns: number;
  count: number;
  idle_ns: number;
}

export interface Breakdown {
  total_ns: number;
  compute_ns: number;
  exposed_communication_ns: number;
  exposed_copies_ns: number;
  idle: Record<string, number>;
}

export interface Steps {
  source: "ranges" | "optimizer" | "launches" | "decode";
  name: string;
  count: number;
  warm_up: number;
  // Unlike in `report --json`, each is the longest of `steps_in_bar`.
  durations_ns: number[];
  steps_in_bar: number;
  warm_up_ns: number[];
  mean_ns: number;
  deviation_ns: number;
  p10_ns: number;
  median_ns: number;
  p90_ns: number;
  breakdown: Breakdown;
  micro_batches: number | null;
  evaluations: number | null;
  slow: {
    number: number;
    duration_ns: number;
    differences: (Place & { part: string; name: string | null; extra_ns: number })[];
  }[];
}

export interface Group {
  name: string;
  count: number;
  total_ns: number;
  mean_ns: number | null;
  median_ns: number | null;
  p99_ns: number | null;
  share?: number | null;
  gpu_ns?: number | null;
  bytes?: number | null;
  bytes_per_second?: number | null;
  verdict?: string;
  counters?: Record<string, number | undefined>;
}

interface Work {
  count: number;
  gpu_ns: number;
  self_ns: number | null;
  flops: number | null;
  flops_per_second: number | null;
  share_of_peak: number | null;
}

export interface Shape extends Work {
  inputs: number[][];
  dtype: string | null;
  tf32: boolean;
}

export interface Operator extends Work {
  fused_operators: string[] | null;
  name: string;
  total_ns: number | null;
  median_ns: number | null;
  forward_ns: number;
  backward_ns: number;
  shapes: Shape[];
}

// Unlike in `report --json`, equal layers are one, which has their `count`.
export interface Module {
  path: string;
  class: string | null;
  parent: string | null;
  count?: number;
  forward_ns: number;
  backward_ns: number;
  flops: number;
  peak_bytes: number | null;
}

export interface Phase {
  name: string;
  count: number;
  gpu_ns: number;
  host_ns: number;
  step_gpu_ns: number | null;
  step_host_ns: number | null;
}

export interface LastState extends Who {
  out_of_step: boolean;
  collectives: number;
  last_finished: (Site & { name: string }) | null;
  first_unfinished: (Site & { name: string }) | null;
  host: Site | null;
}

export interface Communicator {
  name: string;
  description: string | null;
  size: number;
  traced: number;
  ranks: number[];
  straggler: number | null;
  collectives: {
    name: string;
    bytes: number | null;
    count: number;
    transfer_ns: number;
    waited_ns: number | null;
    hidden_ns: number;
    bus_bytes_per_second: number | null;
  }[];
}

export interface Straggler extends Who {
  causes: (Site & { part: string; name: string | null; extra_ns: number; evidence: string })[];
  ranks: (Who & { waited_ns: number; last: number | null })[];
}

export interface Hang {
  communicator: string;
  sequence: number;
  entered: (Who & Site & { name: string; bytes: number | null })[];
  absent: Who[];
}

export interface Inspection {
  kernel: string;
  dispatch: number;
  method: string;
  // Without it, a hardware trace's times are cycles.
  clock_mhz: number | null;
  distorted: boolean;
  waves: { count: number; span_ns: number; tail_ns: number; imbalance: number } | null;
  weight_unit: string;
  lines: (Place & { assembly: string | null; weight: number; stalls: Record<string, number> })[] | null;
}

export interface MemoryPeak extends Who {
  source: "allocator" | "driver";
  bytes: number;
  reserved_bytes: number | null;
  held_before_bytes: number;
  holders: (Site & { bytes: number })[];
  modules: { path: string; bytes: number }[];
  phases: { name: string; bytes: number }[];
  growth: (Site & { bytes: number; bytes_per_step: number })[];
}

export interface Report {
  lost_events: number;
  opening: string[];
  problems: string[];
  losses: { cause: string; count: number }[];
  notices: string[];
  traces: { path: string; command: string; duration_ns: number; imported_from: string | null }[];
  findings: Finding[];
  critical_path: PathStretch[];
  replay: Replay | null;
  findings_of: "steps" | "trace";
  breakdown: Breakdown;
  steps: Steps | null;
  lines: (Line & { library_lines: Line[] })[];
  compilation: { lines: (Site & { compiler: string; count: number; total_ns: number; evidence: string })[] } | null;
  peak_memory: MemoryPeak[];
  communicators: Communicator[];
  straggler: Straggler | null;
  hang: Hang | null;
  clock_correction_ns: number;
  last_states: LastState[];
  devices: { name: string | null; operations: number }[];
  kernels: Group[];
  copies: Group[];
  fills: Group[];
  calls: Group[];
  operators: Operator[];
  modules: Module[];
  phases: Phase[];
  utilization: { flops: number; flops_per_second: number; share_of_peak: number | null; dtype: string | null } | null;
  generation: {
    requests: number;
    first_token: { median_ns: number };
    further_token: { median_ns: number } | null;
  } | null;
  attribution:
    (Record<"operator" | "learned" | "phase" | "module", number | null> & { time_of: "gpu" | "host" }) | null;
  ranges: Group[];
  inspections: Inspection[];
  telemetry?: { energy_joules: number | null };
}

export interface StepGrid {
  steps_in_cell: number;
  // Sixes: the first step's begin and length, and of the mean step its duration, compute, communication and idle time.
  rows: (Who & { cells: number[] })[];
}

export interface MemorySeries {
  holder: string;
  bytes: number[];
}

// In equal columns, each at its highest point.
export interface MemoryChart {
  begin_ns: number;
  end_ns: number;
  step: number;
  // Null where nothing changed.
  totals: (number | null)[];
  after: number[];
  lines: MemorySeries[];
  modules: MemorySeries[];
  phases: MemorySeries[];
}

export interface Curve {
  device: string;
  name: string;
  unit: string;
  // In equal parts of `curves_span_ns`.
  values: (number | null)[];
}

export interface WaveMap {
  inspection: number;
  units: { name: string; tenths: number[] }[];
}

// The greatest first, and so parents before their children. The first is the root.
export interface FlameNode {
  id: number;
  parent: number;
  ns: number;
  name: string;
  kind: "user" | "library" | "marker" | "work";
}

export interface PageData {
  report: Report;
  // The rows that each of the report's lists lost.
  omitted: Record<string, number | undefined>;
  // The title of each part of a breakdown.
  parts: Record<string, string>;
  // Sentences that say which part of the run was recorded.
  coverage: string[];
  no_finding: string;
  overhead: string;
  // Each after its brief name, by which the rest has it.
  whole_names: [string, string][];
  // What --from and --to chose.
  part: { begin_ns: number; end_ns: number } | null;
  usual_step: Span | null;
  grid: StepGrid;
  memory_charts: MemoryChart[];
  curves_span_ns: number;
  curves: Curve[];
  wave_maps: WaveMap[];
  flame: FlameNode[];
}
