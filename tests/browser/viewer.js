// Visits to the page of `gputap view`.
const assert = require("assert/strict");

const pane = (page) => page.locator(".pane:not([hidden])");

async function sendALink(visitor) {
  const { page, panel, range } = visitor;
  await visitor.canvas.focus();
  await visitor.press("f", "m", "p");
  await page.waitForURL(/pins=/);
  const seen = async () => [await range.textContent(), await panel.textContent(), await visitor.canvas.evaluate((canvas) => canvas.toDataURL())];
  await visitor.reads(panel, "Launched by");
  await panel.locator(".source").waitFor();
  const [before, url] = [await seen(), page.url()];
  await page.goto("about:blank");
  await page.goto(url);
  await visitor.settle();
  await panel.locator(".source").waitFor();
  await visitor.settle();
  assert.deepEqual(await seen(), before);
}

async function askSql(visitor, { kernels }) {
  const { page } = visitor;
  await visitor.go("SQL");
  await page.getByRole("textbox", { name: "SQL" }).fill("select count(*) as n, '</script><img src=x>' as text from kernels");
  await page.keyboard.press("Control+Enter");
  await visitor.reads(pane(page).locator("tbody"), `${kernels.toLocaleString("en-US")}</script><img src=x>`);
  await visitor.look("sql");
  await page.getByRole("textbox", { name: "SQL" }).fill("select oops");
  await page.keyboard.press("Control+Enter");
  await visitor.reads(page.getByLabel("Outcome"), "no such column: oops");
}

// From a finding to a kernel to its line.
async function stalledJob(visitor, expected) {
  const { page, panel } = visitor;
  await visitor.look("opened");
  await visitor.reads(panel, expected.finding, "predicted gain");
  await panel.getByRole("button", { name: "Show me" }).first().press("Enter");
  await visitor.reads(panel, "Stretch", expected.finding, "The devices' time", expected.site);
  await visitor.look("finding");
  await visitor.find(expected.kernel);
  await visitor.reads(panel, "Kernel ·", "Launched by");
  await visitor.reads(panel.locator(".source .own"), expected.line);
  await visitor.look("kernel");
  await sendALink(visitor);
  await visitor.canvas.focus();
  const chosen = await page.getByLabel("Chosen event").first().textContent();
  await visitor.press("ArrowRight");
  await page.getByLabel("Chosen event").filter({ hasNotText: chosen }).first().waitFor();
  await visitor.press("ArrowLeft");
  await visitor.reads(page.getByLabel("Chosen event"), chosen);
  await visitor.go("Findings");
  await visitor.reads(pane(page), expected.finding, "Predicted gain", "Where the time goes", "replayed unchanged");
  await visitor.look("findings");
  await page.getByRole("button", { name: "Light it on the timeline" }).press("Enter");
  await visitor.press("Escape", "Escape");
  await visitor.reads(page.locator("[aria-pressed=true]"), "Critical path");
  await visitor.look("path");
  const lit = await visitor.colourAt(0.5, 32);
  await visitor.press("c");
  assert.notEqual(await visitor.colourAt(0.5, 32), lit);
  await askSql(visitor, expected);
  await visitor.go("Compare");
  await visitor.reads(pane(page), "went from", "Beyond noise");
  const ranges = pane(page).getByLabel("In view");
  await pane(page).getByLabel("Zoom in").first().click();
  await visitor.settle();
  const [one, other] = (await ranges.allTextContents()).map((text) => text.split(" from")[0]);
  assert.equal(one, other);
  await visitor.look("compare");
  await page.goBack();
  await visitor.reads(page.locator("[aria-current=page]"), "SQL");
}

async function trainingJob(visitor) {
  const { page, panel } = visitor;
  await visitor.settle();
  await page.getByRole("button", { name: "A usual step" }).click();
  await visitor.look("step");
  await visitor.go("Model");
  await visitor.reads(pane(page).locator(".tree"), "×18 LlamaDecoderLayer", "q_proj");
  await visitor.reads(pane(page), "% of the peak for");
  await visitor.look("model");
  await page.getByRole("button", { name: /^Inside .*self_attn$/ }).press("Enter");
  assert.doesNotMatch(await pane(page).locator(".tree").textContent(), /q_proj/);
  await page.getByRole("button", { name: "self_attn", exact: true }).press("Enter");
  await visitor.reads(panel, "Module ·", "LlamaAttention");
  await visitor.find("sgemm");
  await visitor.reads(panel, "% of peak", /Shapes\d+x\d+/, "Module");
  await visitor.go("Memory");
  await pane(page).getByRole("tab", { name: "By module" }).click();
  await visitor.reads(pane(page).locator(".stacked"), "self_attn", "GiB at");
  await visitor.look("memory");
  await page.getByRole("img", { name: "Memory over time" }).press("Enter");
  await visitor.reads(panel, "Stretch");
  await visitor.go("Call sites");
  await visitor.reads(pane(page), "all GPU time");
  await visitor.look("flame");
  await visitor.go("Tables");
  await pane(page).getByRole("tab", { name: "Kernels" }).click();
  await visitor.look("tables");
  const cell = pane(page).locator("td.name").filter({ hasText: ".." }).first();
  const whole = await cell.getAttribute("title");
  await cell.getByRole("button").click();
  await visitor.reads(panel.locator("h3"), whole);
}

async function manyRanks(visitor, { ranks, late }) {
  const { page, panel } = visitor;
  await visitor.look("folded");
  // Each is one line until it is unfolded, in the order of their numbers.
  const titleAt = async (line) => {
    await page.mouse.move(60, (await visitor.point(0, 28 + 32 * line + 12))[1]);
    return (await page.locator(".tip").first().textContent()).split(",")[0];
  };
  for (const rank of [0, 2, 10, ranks - 1]) assert.equal(await titleAt(rank), `Rank ${rank}`);
  await titleAt(0);
  await page.mouse.down();
  await page.mouse.up();
  await visitor.settle();
  assert.notEqual(await titleAt(2), "Rank 2");
  await visitor.go("Ranks");
  await page.getByLabel("Ranks against steps").focus();
  await visitor.press(...Array(late).fill("ArrowDown"), "ArrowRight", "ArrowRight");
  await visitor.reads(page.getByLabel("Chosen step"), `rank ${late}, step 3`, "5.00 ms computing");
  await visitor.look("ranks");
  await visitor.press("Enter");
  await visitor.reads(panel, `Stretch · Rank ${late}`, "gemm");
  await visitor.find("stuck");
  await visitor.reads(panel, "Never ended", "not in the trace", "train.py:30");
}

async function lateRank(visitor, { late }) {
  const { page, panel } = visitor;
  await visitor.settle();
  await panel.getByRole("button", { name: "Show me" }).first().click();
  await visitor.reads(panel, "Stretch");
  await visitor.look("finding");
  await visitor.go("Ranks");
  await visitor.reads(pane(page), `The others wait for rank ${late}`, "Bus bandwidth", "allreduce");
  await visitor.look("ranks");
}

async function insideKernels(visitor) {
  const { page } = visitor;
  await visitor.settle();
  await page.locator(".scroller").evaluate((scroller) => (scroller.scrollTop = 1e4));
  await page.waitForURL(/y=/);
  await visitor.settle();
  await visitor.hover(0.5, " W");
  await visitor.look("timeline");
  await visitor.go("Roofline");
  await visitor.reads(pane(page), "fma_kernel", "TFLOP/s");
  assert.ok((await pane(page).locator(".point").count()) > 0);
  await visitor.look("roofline");
  await visitor.go("Waves");
  await visitor.reads(pane(page), "slow_block", "waves at once", "SM 0");
  assert.doesNotMatch(await pane(page).textContent(), /cycles/);
  await visitor.look("waves");
  await visitor.go("Telemetry");
  await visitor.reads(pane(page), /power.*peak \d+ W/);
  await visitor.look("telemetry");
}

module.exports = { stalledJob, trainingJob, manyRanks, lateRank, insideKernels };
