// Opens a report in the system's Chromium, for the tests and the benchmark.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"], timeout: 120_000 });
}

/** `problems` gathers what the page logs, throws or asks the network for.
 * @param {import("playwright-core").Browser} browser @param {string} file @param {string} state */
export async function open(browser, file, state = "") {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const problems = [];
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(String(error.stack).replaceAll(/base64,[^:]*/g, "")));
  page.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith(address) && !url.startsWith("data:")) problems.push(`requested ${url}`);
  });
  await page.goto(`${address}#${state}`);
  await page.locator(".view").waitFor();
  return { page, problems };
}
