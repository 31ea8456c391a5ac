// Uses the built page in Chromium, as a person would.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { FIRST_CELL, launch, PAGE_URL } from "./browser.ts";
import { fixture, freeze, JAZMIN_FILES, permafrost, ROOT, scratch, write } from "./support.ts";

const KEY = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
const STATIONS = readFileSync(join(ROOT, "samples/stations.csv"));
const NOISE = randomBytes(100_000);

const browser = await launch();
after(() => browser.close());

write("survey/stations.csv", STATIONS);
write("survey/scans/noise.bin", NOISE);
const SURVEY = freeze("survey");

/** A test in a page of its own, which must raise no error and ask for nothing but its own parts. */
function pageTest(name: string, use: (page: Page) => Promise<void>): void {
  test(name, async () => {
    const page = await browser.newPage();
    const faults: string[] = [];
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("requestfinished", (request) => /^(file|blob|data):/.test(request.url()) || faults.push(request.url()));
    await page.goto(PAGE_URL);
    await use(page).finally(() => page.close());
    assert.deepEqual(faults, []);
  });
}

const choose = (page: Page, path: string) => page.setInputFiles("#archive", path);
const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const turnTo = (page: Page, name: string) => page.getByRole("tab", { name }).click();
const pick = (page: Page, name: string) => page.locator("#files").getByText(name, { exact: true }).click();
const see = (page: Page, text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor();
const cell = (page: Page, row: number, column: number) =>
  page.locator(`#cell-${row}-${column}:not(.loading)`).textContent();

async function filter(page: Page, condition: string): Promise<void> {
  await page.getByLabel("Where").fill(condition);
  await page.keyboard.press("Enter");
}

async function saved(page: Page, label: string): Promise<[name: string, bytes: Buffer]> {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, label)]);
  return [download.suggestedFilename(), readFileSync(await download.path())];
}

async function goTo(page: Page, row: number): Promise<void> {
  await page.getByLabel("Go to row").fill(String(row));
  await page.keyboard.press("Enter");
}

async function verify(page: Page): Promise<void> {
  await turnTo(page, "Verify");
  await press(page, "Verify");
}

pageTest("a folder shows its first table at once, and gives its files back", async (page) => {
  await choose(page, SURVEY);
  assert.deepEqual([await cell(page, 0, 1), await cell(page, 0, 2)], ["00417", "Esker Ridge"]);
  await pick(page, "stations.csv");
  assert.deepEqual(await saved(page, "Save file"), ["stations.csv", STATIONS]);
  await pick(page, "scans");
  await pick(page, "noise.bin");
  assert.deepEqual(await saved(page, "Save file"), ["noise.bin", NOISE]);
  await turnTo(page, "Storage");
  await page.getByRole("row", { name: /Other file contents.* 10\d kB/ }).waitFor();
  await page.getByRole("row", { name: /low_c/ }).waitFor();
});

pageTest("a dropped file opens", async (page) => {
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "dropped.permafrost"));
      return transfer;
    },
    [...readFileSync(fixture("1.3/codec-zstd.permafrost"))],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await page.locator(FIRST_CELL).waitFor();
});

pageTest("the filtered rows of the columns in sight are saved as the command saves them", async (page) => {
  const condition = "low_c < -20 AND sky = 'snow'";
  const expected = permafrost("thaw", SURVEY, "--where", condition, "--columns", "day,low_c");
  await choose(page, SURVEY);
  await filter(page, "low < 3");
  await see(page, /no column "low"/);
  await filter(page, condition);
  await see(page, new RegExp(`^${expected.toString().split("\n").length - 2} of `));
  await press(page, "Columns");
  await press(page, "Hide these");
  for (const name of ["day", "low_c"]) await page.getByRole("checkbox", { name }).check();
  await press(page, "Done");
  assert.deepEqual(await page.locator("[role=columnheader] b").allTextContents(), ["day", "low_c"]);
  assert.deepEqual(await saved(page, "Save CSV"), ["stations.csv", expected]);
});

pageTest("the rows of one file are shown by themselves", async (page) => {
  write("days/1.csv", "n,site\n1,Esker\n2,Esker\n");
  write("days/2.csv", "n,site\n3,Pingo\n");
  await choose(page, freeze("days"));
  await pick(page, "2.csv");
  await press(page, "Show its rows");
  await see(page, "1 of 3 rows");
  assert.equal(await cell(page, 0, 1), "Pingo");
});

pageTest("a file is found by a part of its path", async (page) => {
  await choose(page, SURVEY);
  await page.getByLabel("Find a file").fill("nowhere");
  await see(page, "No file has that");
  await page.getByLabel("Find a file").fill("SCANS/no");
  await pick(page, "noise.bin");
  assert.equal(await page.locator("#files [role=treeitem]").count(), 1);
  assert.deepEqual(await saved(page, "Save file"), ["noise.bin", NOISE]);
});

pageTest("all of a long cell is shown by a double click, and copied by the keys", async (page) => {
  const long = "frost ".repeat(100);
  write("notes.csv", `n,note\n1,${long}\n`);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await choose(page, freeze("notes.csv"));
  await page.locator("#cell-0-1:not(.loading)").dblclick();
  await see(page, "note, row 1");
  assert.equal(await page.locator("#cell-value").textContent(), long);
  await press(page, "Close");
  await page.keyboard.press("Control+c");
  // The reader answers in order, so the copy has been made once this cell shows.
  await page.keyboard.press("Enter");
  await see(page, "note, row 1");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), long);
});

pageTest("the picture of the bytes shows the columns of any table", async (page) => {
  write("two/stations.csv", STATIONS);
  write("two/orders.csv", "customer,price\nAnn,1\nBob,2\n");
  await choose(page, freeze("two"));
  await turnTo(page, "Storage");
  await page.getByLabel("Columns of").selectOption("orders");
  const names = await page.getByRole("table", { name: "Columns" }).getByRole("rowheader").allTextContents();
  assert.deepEqual(names.sort(), ["customer", "price"]);
});

pageTest("a file from which rows were erased says so", async (page) => {
  write("shop/orders.csv", "customer,price\nAnn,1\nBob,2\n");
  const archive = freeze("shop");
  permafrost("erase", archive, "--where", "customer = 'Ann'", "--yes");
  await choose(page, archive);
  await page.getByRole("treeitem", { name: /orders\.csv.*edited/ }).click();
  await see(page, "Rows have been erased from this file");
  assert.equal((await saved(page, "Save file"))[1].toString(), "customer,price\nBob,2\n");
  await turnTo(page, "Storage");
  await see(page, /1 row and 0 files, on 2/);
});

pageTest("a file whose retention has ended says so", async (page) => {
  write("old/stations.csv", STATIONS);
  await choose(page, freeze("old", "--retention-days", "1"));
  await page.getByRole("treeitem", { name: /stations\.csv.*expired/ }).click();
  await see(page, "2001-09-10 01:46:40 UTC (expired)");
});

pageTest("every one of more rows than an element has pixels for can be reached", async (page) => {
  const count = 2_000_000;
  write("many.csv", `n\n${Array.from({ length: count }, (_, n) => n + 1).join("\n")}\n`);
  await choose(page, freeze("many.csv", "--chunk-rows", "300000"));
  await page.locator(FIRST_CELL).hover();
  await page.mouse.wheel(0, 28 * 3);
  await page.locator("#cell-2-0").waitFor({ state: "detached" });
  assert.equal(await page.getByRole("rowheader").first().textContent(), "4");

  await page.locator("#grid").evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  assert.equal(await cell(page, count - 1, 0), String(count));
  await goTo(page, 899_999);
  assert.deepEqual([await cell(page, 899_998, 0), await cell(page, 900_000, 0)], ["899999", "900001"]);

  await filter(page, "n IN (7, 1234567) OR n > 1999999");
  await see(page, "3 of 2,000,000 rows");
  assert.deepEqual(await Promise.all([0, 1, 2].map((row) => cell(page, row, 0))), ["7", "1234567", "2000000"]);
  await page.getByLabel("Where").clear();
  await see(page, /^2,000,000 rows/);
});

pageTest("it works by keyboard, through a wide table and a long folder", async (page) => {
  const line = (prefix: string) => `${Array.from({ length: 500 }, (_, at) => prefix + at).join(",")}\n`;
  write("wide/cells.csv", line("column") + line("a") + line("b"));
  for (let at = 100; at < 350; at++) write(`wide/parts/${at}.bin`, Buffer.from([0, at]));
  const keys = async (...names: string[]) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await choose(page, freeze("wide"));
  await page.locator(FIRST_CELL).waitFor();
  await page.getByRole("tab", { name: "Rows" }).focus();
  await keys("Tab", "Tab", "Tab", "Tab", "Tab", "Control+End", "ArrowLeft", "Enter");
  await see(page, "column498, row 2");
  assert.equal(await page.locator("#cell-value").textContent(), "b498");
  await keys("Escape");

  await see(page, "parts");
  await page.getByRole("tab", { name: "Rows" }).focus();
  await keys("Shift+Tab", "ArrowDown", "ArrowRight");
  await see(page, "50 more");
  await keys("End", "ArrowUp", "Enter");
  await see(page, "349.bin");
  await keys("ArrowDown", "Enter");
  await see(page, "wide/parts/301.bin");
});

pageTest("a narrow window reaches the files, and nothing sticks out", async (page) => {
  await page.setViewportSize({ width: 340, height: 640 });
  await choose(page, SURVEY);
  await turnTo(page, "Contents");
  await pick(page, "stations.csv");
  await see(page, "SHA-256");
  for (const tab of ["Rows", "File", "Storage", "Verify"]) {
    await turnTo(page, tab);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
  }
});

pageTest("names and cells are text, in which nothing acts", async (page) => {
  const markup = "<img src=x onerror=alert(1)>";
  write(`odd/${markup}\u202egpj.csv`, `${markup},n\n<i>a</i>\u202e\u001b,1\n"two\nlines",2\n`);
  await choose(page, freeze("odd", "--comment", markup));
  assert.deepEqual([await cell(page, 0, 0), await cell(page, 1, 0)], ["<i>a</i>U+202EU+001B", "two\\nlines"]);
  await pick(page, `${markup}U+202Egpj.csv`);
  assert.match((await saved(page, "Save file"))[0], /U\+202Egpj\.csv$/);
  await turnTo(page, "Storage");
  await see(page, "Comment");
  assert.equal(await page.locator("img, i").count(), 0);
  assert(!(await page.locator("#workspace").innerHTML()).includes("\u202e"));
});

pageTest("neither the page nor its worker may connect", async (page) => {
  let connections = 0;
  const server = createServer((_, response) => response.end()).on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const [worker] = await Promise.all([page.waitForEvent("worker"), choose(page, SURVEY)]);
  const connects = (url: string) => fetch(url, { mode: "no-cors" }).then(Boolean, () => false);
  const outcomes = [await page.evaluate(connects, url), await worker.evaluate(connects, url)];
  server.close();
  assert.deepEqual([outcomes, connections], [[false, false], 0]);
});

for (const [archive, password] of [
  [fixture("2/password.permafrost"), "cold storage"],
  [join(JAZMIN_FILES, "password.jzm"), "test-pässwörd-e\u0301-🌿"],
] as const) {
  pageTest(`a password opens ${archive.split("/").at(-1)}`, async (page) => {
    await choose(page, archive);
    await page.getByLabel("Password").fill("wrong");
    await press(page, "Unlock");
    await see(page, "Check the password");
    await page.getByLabel("Password").fill(password);
    await press(page, "Unlock");
    await page.locator(FIRST_CELL).waitFor();
    const expected = permafrost("thaw", archive, "--password-file", write("password", password), "--to", "csv");
    assert.deepEqual((await saved(page, "Save CSV"))[1], expected);
  });
}

for (const [archive, key] of [
  [fixture("2/folder-key.permafrost"), KEY],
  [fixture("1.3/key.permafrost"), KEY],
  [join(JAZMIN_FILES, "key.jzm"), "jzk1-Y0JxWNsozlX9bnqOwpWJxrdIIOtlq3LRdWd6Wf3Ei1tQW-sH"],
] as const) {
  pageTest(`a key file opens ${archive.split("/").at(-1)}`, async (page) => {
    await choose(page, archive);
    await press(page, "Verify");
    await see(page, "only the stored bytes were checked");
    await page.getByLabel("key file").setInputFiles(write("secret.key", `${key}\n`));
    await press(page, "Unlock");
    await page.locator(FIRST_CELL).waitFor();
    await verify(page);
    await see(page, "Intact.");
  });
}

pageTest("damage that parity heals is told of", async (page) => {
  await choose(page, fixture("2/healed-chunk.permafrost"));
  await page.locator(FIRST_CELL).waitFor();
  await goTo(page, 300);
  await see(page, "Parity healed damage while these rows were read");
  await verify(page);
  await see(page, "Parity healed 1 damaged place");
  await see(page, /Healed bytes \d+ to \d+/);
});

pageTest("a file that is damaged beyond parity is not saved", async (page) => {
  write("harmed/noise.bin", randomBytes(1_000_000));
  const harmed = write("harmed.permafrost", readFileSync(freeze("harmed")).fill(0, 300_000, 600_000));
  let downloads = 0;
  page.on("download", () => downloads++);
  await choose(page, harmed);
  await verify(page);
  await see(page, "Damaged beyond healing");
  await pick(page, "noise.bin");
  await press(page, "Save file");
  await see(page, "noise.bin was not saved");
  assert.equal(downloads, 0);
});

pageTest("what cannot be read says what to do, and another archive opens after it", async (page) => {
  await choose(page, scratch("survey/stations.csv"));
  await see(page, "If this is an archive, open it with a newer viewer");
  await choose(page, fixture("1.3/refused-damaged-chunk.permafrost"));
  await see(page, "Use another copy");
  await choose(page, fixture("2/salvage.permafrost"));
  await see(page, "is a salvage");
  await page.locator(FIRST_CELL).waitFor();
});
