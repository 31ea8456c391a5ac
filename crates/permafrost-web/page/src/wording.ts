// Numbers and names, as people read them.

const UNITS = ["kB", "MB", "GB", "TB", "PB"];

export function digits(number: number): string {
  return number.toLocaleString("en");
}

/** Such as `1 row` and `1,200 rows`. */
export function count(number: number, noun: string): string {
  return `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  let scaled = bytes / 1000;
  let unit = 0;
  for (; scaled >= 999.5 && unit < UNITS.length - 1; unit++) scaled /= 1000;
  return `${scaled.toPrecision(3)} ${UNITS[unit]}`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** A time in UTC to the second, such as `2026-01-05 09:59:24 UTC`. Any other text stays as it is. */
export function moment(time: string | null | undefined): string | undefined {
  return time?.replace(/^([\d-]+)T([\d:]+)(\.\d+)?Z$/, "$1 $2 UTC");
}

/** The one table of a 1.x archive has no name. */
export function tableName(name: string): string {
  return name || "table";
}
