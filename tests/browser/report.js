// Visits to the pages of `report --html`.
const assert = require("assert/strict");

const sections = (page) => page.locator("nav a").allTextContents();

async function moveAround(visitor) {
  const { page, range, canvas } = visitor;
  await visitor.go("Timeline");
  await visitor.reads(range, "all 99.0 ms");
  await canvas.focus();
  await visitor.press("w");
  await visitor.reads(range, "50.5 ms from 24.3 ms");
  await visitor.press("d");
  await visitor.reads(range, "50.5 ms from 34.4 ms");
  await visitor.press("a", "s");
  await visitor.reads(range, "all");
  await canvas.hover();
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -90);
  await page.keyboard.up("Control");
  await visitor.reads(range, /^55.4 ms/);
  const before = await range.textContent();
  await page.keyboard.down("Shift");
  await visitor.drag(0.5, 0.4);
  await page.keyboard.up("Shift");
  const from = (text) => Number(/from ([\d.]+)/.exec(text)[1]);
  assert.ok(Math.abs(from(await range.textContent()) - from(before) - 5.54) < 0.2);
  await visitor.press("0");
}

async function followAKernel(visitor, hostile) {
  const { page, panel } = visitor;
  await visitor.find("</SCRIPT");
  await visitor.reads(panel, hostile[0], "2.000\u202f000 ms", "5.005\u202f000 ms", "Launched bycudaLaunchKernel", "train.py:10 in main");
  await visitor.canvas.focus();
  await visitor.press("f");
  // It fills the middle half, and before it the device had nothing to do.
  const y = await visitor.hover(0.5, `2.00 ms  ${hostile[0]}`);
  assert.equal(await visitor.colourAt(0.6, y), await visitor.colourAt(0.7, y));
  assert.notEqual(await visitor.colourAt(0.11, y), await visitor.colourAt(0.6, y));
  await visitor.look("kernel");
  await visitor.press("[");
  await visitor.reads(panel, "Call ·", `Launched${hostile[0]}`);
  await visitor.press("Escape", "Escape", "0");
  // Between the first two steps.
  await page.mouse.click(...(await visitor.point(0.13, y)));
  await visitor.reads(panel, "Stretch", "the host was busy elsewhere", "train.py:5");
  await visitor.drag(0.002, 0.998);
  await visitor.reads(panel, "compute49.0 ms", `${hostile[1]}4016.0 ms`);
}

async function useTables(visitor, hostile) {
  const { page } = visitor;
  const tables = page.locator("#tables");
  const names = () => tables.locator("td:first-child").allTextContents();
  await tables.getByRole("tab", { selected: true }).focus();
  while ((await tables.getByRole("tab", { selected: true }).textContent()) !== "Kernels") await page.keyboard.press("ArrowRight");
  assert.deepEqual(await names(), hostile);
  await tables.getByRole("button", { name: "Count" }).press("Enter");
  assert.deepEqual(await names(), [1, 3, 2, 0].map((at) => hostile[at]));
  await page.keyboard.press("Enter");
  assert.deepEqual(await names(), [0, 2, 3, 1].map((at) => hostile[at]));
  await page.getByLabel("Search the tables").fill("<IMG");
  assert.deepEqual(await names(), [hostile[2]]);
  await tables.getByRole("button", { name: hostile[2] }).press("Enter");
  await visitor.reads(visitor.panel, "Kernel ·", hostile[2]);
}

async function useFlame({ page }) {
  await page.locator(".flame button[tabindex='0']").focus();
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.getByLabel("Chosen frame").textContent(), "20.0 ms, 40.8%: /home/me/train.py:10 in main");
  await page.keyboard.press("Enter");
  assert.deepEqual(await page.locator(".flame button").allTextContents(), ["all GPU time", "train.py:10 in main", "</script>"]);
}

async function hostileReport(visitor, { hostile }) {
  const { page } = visitor;
  await visitor.look("top");
  for (const title of ["Findings", "Time", "Timeline", "Call sites", "Tables"]) assert.ok((await sections(page)).includes(title));
  await visitor.reads(page.locator("main"), "stops to wait for it", "train.py:20 in main", hostile[2]);
  await moveAround(visitor);
  await followAKernel(visitor, hostile);
  await useTables(visitor, hostile);
  await useFlame(visitor);
  const colours = async () => [await page.evaluate(() => getComputedStyle(document.body).backgroundColor), await visitor.colourAt(0.001, 500)];
  const light = await colours();
  await page.getByRole("button", { name: "Dark theme" }).press("Enter");
  (await colours()).forEach((dark, at) => assert.notEqual(dark, light[at]));
}

async function cyclesReport(visitor) {
  await visitor.look("top");
  assert.deepEqual(await sections(visitor.page), ["Waves"]);
  await visitor.reads(visitor.page.locator("main"), "1,008 cycles", "waves at once");
  assert.doesNotMatch(await visitor.page.locator("main").textContent(), /\d [nµm]s/);
}

async function emptyReport({ page }) {
  await page.locator("h1").waitFor();
  assert.deepEqual(await sections(page), []);
}

// As a notebook shows it, where it has no URL and no storage.
async function framedReport({ page }) {
  const frame = page.frameLocator("iframe");
  await frame.locator("nav a").first().waitFor();
  for (const link of await frame.locator("nav a").all()) await link.press("Enter");
  await frame.getByRole("button", { name: "Show on the timeline" }).first().press("Enter");
  await frame.getByText("The devices' time").waitFor();
  // The URL would be written a moment later.
  await page.waitForTimeout(150);
}

module.exports = { framedReport, hostileReport, cyclesReport, emptyReport };
