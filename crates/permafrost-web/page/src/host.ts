// What the WebAssembly module calls, to read the archive and to write what is saved.

export interface Host {
  read(start: number, length: number): Uint8Array;
  /** The bytes are valid only during the call. */
  write(bytes: Uint8Array<ArrayBuffer>): void;
}

let host: Host;
let panic: string | undefined;

export function attach(own: Host): void {
  host = own;
}

/** An exception must not pass through the module, whose stack would not be unwound. */
function succeeds(work: () => void): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

export function read(start: number, into: Uint8Array): boolean {
  return succeeds(() => {
    const bytes = host.read(start, into.length);
    if (bytes.length !== into.length) throw new RangeError("the file has become shorter");
    into.set(bytes);
  });
}

export function write(bytes: Uint8Array<ArrayBuffer>): boolean {
  return succeeds(() => host.write(bytes));
}

export function reportPanic(message: string): void {
  panic = message;
}

export function lastPanic(): string | undefined {
  return panic;
}
