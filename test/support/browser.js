import { chromium } from "playwright-core";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "./cli.js";

/** A tab in the system's Chromium. `problems` collects whatever a page must never do. */
export async function openBrowser(t, options = {}) {
  const env = cleanEnv(t);
  const executablePath = (
    await runProcess(["sh", "-c", "command -v chromium || command -v chromium-browser"])
  ).stdout.trim();
  const browser = await chromium.launch({ executablePath, env, args: ["--disable-gpu", "--disable-quic"] });
  t.teardown(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  page.setDefaultTimeout(120_000);

  const problems = [];
  page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()),
  );
  page.on("request", (request) => {
    const ours = /^(https?:\/\/127\.0\.0\.1:|file:|data:)/.test(request.url());
    if (!ours || request.url().includes("holdout_")) problems.push(`a request for ${request.url()}`);
  });
  return { page, problems };
}
