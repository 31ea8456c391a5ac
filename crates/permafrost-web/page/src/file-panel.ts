// What is known of one file, and saving it.

import { button, element, facts, fill, notice, part } from "./dom.ts";
import type { FileEntry } from "./protocol.ts";
import type { Source } from "./reader.ts";
import { save } from "./saving.ts";
import { count, digits, moment, size } from "./wording.ts";

const ONLY_CONTENT =
  "Its content is stored, and not its bytes. The saved file has the same content, and another digest.";
const ONLY_ROWS = "Its rows are stored, and not its bytes. Show them, and save them as CSV.";
const EDITED = "Rows have been erased from this file, so it differs from its original.";

export function showFile(source: Source, file: FileEntry, showRows: (table: string) => void): void {
  const isFile = file.type === "file";
  const saveFile = () =>
    save(source, file.name, (reader) => reader.save("saveFile", { file: file.number }), file.exact ? file.bytes : 0);
  const rowsLabel = (table: string) => (file.tables.length > 1 ? `Rows in ${table}` : "Show its rows");
  const actions = [
    ...(file.canSave ? [button("Save file", saveFile, "primary")] : []),
    ...file.tables.map((table) => button(rowsLabel(table), () => showRows(table))),
  ];
  fill(
    part("file-panel"),
    element("h2", {}, file.name),
    element("div", { class: "actions" }, ...actions),
    file.edited ? notice("warning", EDITED) : "",
    file.exact ? "" : notice("warning", file.canSave ? ONLY_CONTENT : ONLY_ROWS),
    facts([
      ["Path", file.path],
      ["Link to", file.target],
      ["Size", isFile && file.sha256 && `${size(file.bytes)} (${count(file.bytes, "byte")})`],
      ["Rows", file.tables.length > 0 && digits(file.rows ?? 0)],
      ["Modified", moment(file.modified)],
      ["Permissions", file.mode],
      ["Stored", moment(file.stored)],
      ["Keep until", file.retention_end && moment(file.retention_end) + (file.expired ? " (expired)" : "")],
      ["SHA-256", file.sha256],
    ]),
  );
}
