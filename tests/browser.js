// browser.js PAGE [SCREENSHOT_FOLDER]: uses a report as a person would, and prints what it saw as JSON.
const { execFileSync } = require("child_process");
const { pathToFileURL } = require("url");
const { chromium } = require("playwright-core");

const [path, screenshots] = process.argv.slice(2);

async function useTimeline(page) {
  const view = () => page.getByLabel("In view").textContent();
  const canvas = page.locator("#timeline canvas");
  const pixels = () =>
    canvas.evaluate(async (element) => {
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      return element.toDataURL();
    });
  const seen = { whole: await view() };
  const before = await pixels();
  await canvas.press("+");
  seen.byKey = await view();
  seen.isRedrawn = before !== (await pixels());
  await canvas.press("ArrowRight");
  seen.moved = await view();
  await canvas.press("0");
  await canvas.hover();
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -300);
  await page.keyboard.up("Control");
  await pixels();
  seen.byWheel = await view();
  await page.getByLabel("Search the timeline").fill("SCRIPT");
  await page.keyboard.press("Enter");
  seen.found = await page.getByLabel("Chosen event").textContent();
  return seen;
}

async function useTables(page) {
  const names = () => page.locator("#tables td:first-child").allTextContents();
  await page.getByRole("tab", { selected: true }).focus();
  while ((await page.getByRole("tab", { selected: true }).textContent()) !== "Kernels") await page.keyboard.press("ArrowRight");
  const seen = { first: await names() };
  await page.locator("#tables").getByRole("button", { name: "Count" }).press("Enter");
  seen.byCount = await names();
  await page.keyboard.press("Enter");
  seen.byRisingCount = await names();
  await page.getByLabel("Search the tables").fill("</scr");
  seen.found = await names();
  return seen;
}

async function useFlame(page) {
  await page.locator(".flame button[tabindex='0']").focus();
  await page.keyboard.press("ArrowDown");
  const chosen = await page.getByLabel("Chosen frame").textContent();
  await page.keyboard.press("Enter");
  return { chosen, zoomed: await page.locator(".flame button").allTextContents() };
}

async function main() {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const page = await browser.newPage({ viewport: { width: 1300, height: 900 }, offline: true });
  page.setDefaultTimeout(20000);
  const seen = { complaints: [], requests: [] };
  page.on("console", (message) => seen.complaints.push(message.text()));
  page.on("pageerror", (error) => seen.complaints.push(String(error)));
  page.on("dialog", (dialog) => seen.complaints.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => seen.requests.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  seen.sections = await page.locator("nav a").allTextContents();
  seen.text = await page.locator("main").textContent();
  seen.elements = await page.locator("script, img").count();
  seen.backgrounds = [];
  for (const theme of ["light", "dark"]) {
    seen.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    if (screenshots) await page.screenshot({ path: `${screenshots}/${theme}.png`, fullPage: true });
    await page.getByRole("button", { name: "theme" }).press("Enter");
  }
  if (seen.sections.includes("Timeline")) seen.timeline = await useTimeline(page);
  if (seen.sections.includes("Call sites")) Object.assign(seen, { flame: await useFlame(page), tables: await useTables(page) });
  await browser.close();
  console.log(JSON.stringify(seen));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
