// The sections that both pages have. Each is null where the trace has nothing for it.

import { findingsSection, timeSection } from "./answers";
import { curvesSection } from "./curves";
import type { PageData } from "./data";
import { flameSection } from "./flame";
import { frameworkSection } from "./framework";
import { memorySection } from "./memory";
import { pathSection } from "./path";
import { ranksSection } from "./ranks";
import { rooflineSection } from "./roofline";
import { tablesSection } from "./tables";
import { wavesSection } from "./waves";

// Its title in a file's page, the viewer's tab that has it, and what makes it.
export const SECTIONS: [string, string, (data: PageData) => HTMLElement | null][] = [
  ["Findings", "Findings", findingsSection],
  ["Ranks", "Ranks", ranksSection],
  ["Time", "Findings", timeSection],
  ["Critical path", "Findings", pathSection],
  ["Model", "Model", frameworkSection],
  ["Memory", "Memory", memorySection],
  ["Call sites", "Call sites", flameSection],
  ["Tables", "Tables", tablesSection],
  ["Roofline", "Roofline", rooflineSection],
  ["Waves", "Waves", wavesSection],
  ["Telemetry", "Telemetry", curvesSection],
];
