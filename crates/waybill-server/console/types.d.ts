// The console's own types, then the parts of the admin API's answers that it reads.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>;
type Query = Record<string, string | number | boolean | undefined>;
type Page = (visit: { signal: AbortSignal; given: Record<string, string> }) => Promise<Child>;
type Station = { card: HTMLElement; speed: number };
type Target = { ids?: string[]; selection?: Query; upgrade?: boolean };

interface Problem { status: number; detail: string; report?: string }
interface User { name: string; role: "viewer" | "operator" | "admin" }

interface Status {
  queues: Record<string, Record<string, number>>;
  ports: Record<string, { kind: string; state: string; queues: string[] }>;
  locations: Record<string, { state: string; address: string; accepted: number; refused: number }>;
  refusing: string | null;
}
interface Wiring {
  filter?: string | null;
  address?: string | null;
  members?: string[];
  components?: string[];
  retry?: { first_tries: number; tries: number; delays: string[] } | null;
}
type Layout = Record<string, Wiring>;

interface Failure { code: string; stage: string; description: string; detail?: string }
type Context = Record<string, { value: unknown; promoted: boolean }>;
interface Item {
  id: string;
  message_id: string;
  kind: string;
  queue: string;
  location?: string;
  state: string;
  resumable: boolean;
  attempts: number;
  in_doubt: boolean;
  failure: Failure | null;
  received: string;
  due?: string;
  size: number;
  report_id?: string;
}
interface ItemDetail extends Item {
  caller: string | null;
  revision: number;
  has_body: boolean;
  context: Context;
  history: HistoryEntry[];
  script?: { file: string | null; line: number | null; current: boolean };
  steps?: { time: string; action: string; subject?: string }[];
}
interface HistoryEntry {
  time: string;
  event: string;
  attempt?: number;
  failure?: Failure;
  from?: string;
  to?: string;
  by?: string;
  revision?: number;
  message_id?: string;
  error_message_id?: string;
  count?: number;
}
interface Found { message_id: string; received: string; context: Context; items: Item[]; error_items: Item[] }
interface BrokerEvent { seq: number; time: string; type: string; queue: string; from?: string; item_id?: string; description?: string }

interface Incident {
  id: string;
  outage: boolean;
  queue: string;
  code: string;
  stage: string;
  description: string;
  count: number;
  first: string;
  last: string;
  sample: Item | null;
}
interface Preview { count: number; sample: Item[]; before: string }
interface Job {
  id: string;
  verb: string;
  selection: Query;
  state: string;
  total: number;
  count: number;
  skipped: number;
  rate: number | null;
  by: string;
  started: string;
  ended: string | null;
  reason: string | null;
}

interface Check { outcome: "passes" | "fails" | "untried"; subscribers: string[]; failure: Failure | null }
interface NearMiss { subscriber: string; clauses: { clause: string; explanation: string }[]; obstacles: string[] }
interface Why {
  now: Check | null;
  place: { line: number; column: number | null } | null;
  excerpt: { lines: { number: number; text: string }[]; skipped: number } | null;
  near_misses: NearMiss[];
}
interface Difference { body: string | null; properties: { name: string; from: string | null; to: string | null }[] }
interface Skipped { id: string; reason: string }
interface RepairPreview {
  count: number;
  passing: number;
  failing: number;
  untried: number;
  unchanged: number;
  skipped: Skipped[];
  sample: { id: string; revision: number; difference: Difference; check: Check }[];
  before: string;
}
interface Rehearsal {
  total: number;
  passing: number;
  failing: number;
  untried: number;
  rerouted: number;
  skipped: number;
  subscribers: Record<string, number>;
  failures: { queue: string; count: number; sample: string; failure: Failure }[];
  routes: { from: string[]; to: string[]; count: number; sample: string }[];
}

interface Books { balanced: boolean; accepted: number; open: number; closed: Record<string, number>; discrepancies: string[] }
interface Action { time: string; by: string; action: string; details: { ids?: string[]; selection?: Query }; status: number | null; count?: number }
