// Measures the time from choosing an archive to its first rows, in a new browser for each of five runs.

import { FIRST_CELL, launch, PAGE_URL } from "./browser.ts";

for (const archive of process.argv.slice(2)) {
  const seconds = [];
  for (let run = 0; run < 5; run++) {
    const browser = await launch();
    const page = await browser.newPage();
    await page.goto(PAGE_URL);
    const start = performance.now();
    await page.setInputFiles("#archive", archive);
    await page.waitForFunction((cell) => document.querySelector(cell), FIRST_CELL, { timeout: 0 });
    seconds.push((performance.now() - start) / 1000);
    await browser.close();
  }
  console.log(archive, ...seconds.sort((a, b) => a - b).map((time) => time.toFixed(2)));
}
