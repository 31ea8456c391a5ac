// The requests that the reader answers, as `src/session.rs` defines them, and their replies.

export interface Requests {
  open: { given: { secrets: Secrets }; reply: Overview };
  columns: { given: { table: number }; reply: Column[] };
  /** Sets what `count` and `rows` are about. If it fails, the earlier selection stays. */
  select: { given: { selection: Selection }; reply: Tally };
  count: { given: object; reply: Tally };
  rows: { given: { first: number; count: number; columns: number[]; mostChars: number }; reply: Rows };
  list: { given: { folder: number; skip: number }; reply: Listing };
  find: { given: { text: string; skip: number }; reply: Listing };
  storage: { given: object; reply: { audit: Audit; fileBytes: number } };
  saveFile: { given: { file: number }; reply: null };
  saveRows: { given: { selection: Selection; columns: number[] | null; format: "csv" | "jsonl" }; reply: number };
  verify: { given: { secrets: Secrets }; reply: Verdict };
}

export type Given<Type extends keyof Requests> = Requests[Type]["given"];
export type Reply<Type extends keyof Requests> = Requests[Type]["reply"];
export type Outcome<Value> = { value: Value } | { problem: Problem };

/** The number of the folder that holds all others. */
export const ROOT_FOLDER = 0;
export const NO_SECRETS: Secrets = { password: "", keyFiles: [] };

export interface Problem {
  /** One of the library's `ErrorKind`s, or `Crash`. */
  kind: string;
  fact: string;
}

export interface Secrets {
  password: string;
  keyFiles: string[];
}

export interface Overview {
  format: string;
  keySlots: string[];
  isLocked: boolean;
  isPartial: boolean;
  tables: { name: string; rows: number }[];
}

export interface Column {
  name: string;
  type: string;
  isNumeric: boolean;
  isRounded: boolean;
}

export interface Selection {
  table: number;
  condition?: string;
  source?: string;
}

export interface Tally {
  rows: number;
  counted: number;
  chunks: number;
}

export type Cell = string | null;

export interface Rows {
  count: number;
  columns?: Cell[][];
  problem?: Problem;
  hasHealed: boolean;
}

export interface Listing {
  entries: Entry[];
  total: number;
}

export type Entry = { number: number; name: string } & ({ type: "folder"; children: number } | FileFacts);
export type FileEntry = Entry & FileFacts;

/** As in `ls --json`, and whether this build can write it. */
interface FileFacts {
  canSave: boolean;
  type: "file" | "link";
  path: string;
  bytes: number;
  sha256: string | null;
  exact: boolean;
  tables: string[];
  edited?: boolean;
  expired?: boolean;
  rows?: number;
  mode?: string | null;
  modified?: string | null;
  stored?: string | null;
  retention_end?: string | null;
  target?: string | null;
}

/** As in `audit --json --chunks`. */
export interface Audit {
  format: string;
  bytes: number;
  source_bytes: number | null;
  compression: string;
  created: string | null;
  comment: string | null;
  retention_end: string | null;
  expired: boolean | null;
  expired_files: number | null;
  erasures: { time: string | null; rows: number; files: number }[] | null;
  key_slots: string[];
  details: Record<string, string>;
  tables: AuditedTable[];
}

export interface AuditedTable {
  name: string;
  columns: { name: string; type: string; bytes: number | null }[];
  chunks: { bytes: number }[];
}

export interface Verdict {
  damage: { place: string; isHealed: boolean }[];
  isTorn: boolean;
  isPartial: boolean;
  rows: number | null;
  files: number;
}

/** A worker is first given its file, and then requests, which it answers in order. */
export type ToWorker = { module: WebAssembly.Module; file: Blob } | { request: object };

export type FromWorker = { bytesRead: number; bytesWritten: number } | { outcome: Outcome<unknown>; output: Blob };
