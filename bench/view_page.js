// Times the page of `gputap view` in a browser that is already running, and prints JSON.
// view_page.js open|scroll COMMAND...   starts that server
// view_page.js pan VISITS               VISITS is JSON: for each loading of a page, its URL and a list of [from, to]
const { spawn } = require("child_process");
const { readFileSync } = require("fs");
const { launchChromium } = require("../tests/browser/chromium");

const [task, ...words] = process.argv.slice(2);

// The time of each frame, from the top of the tracks down, at the speed of a quick wheel.
async function scrollDown() {
  const scroller = document.querySelector(".scroller");
  const frames = [];
  let incomplete = 0;
  for (let before = await new Promise(requestAnimationFrame); frames.length < 300; ) {
    incomplete += Number(scroller.querySelector("canvas").dataset.missing > 0);
    scroller.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - before);
    before = now;
  }
  return { frames_ms: frames.sort((a, b) => a - b), incomplete };
}

// Until every row of each view is painted.
async function pan(views) {
  const canvas = document.querySelector("canvas");
  const times = [];
  for (const view of views) {
    await new Promise((done) => setTimeout(done, 50 + 17 * Math.random()));
    const began = window.performance.now();
    await new Promise((done) => {
      const observer = new window.MutationObserver(() => canvas.ariaBusy === "false" && done(observer.disconnect()));
      observer.observe(canvas, { attributeFilter: ["aria-busy"] });
      window.location.hash = `time=${view}`;
    });
    times.push(window.performance.now() - began);
  }
  return times;
}

const shown = (page, selector) => page.waitForFunction((own) => document.querySelector(own), selector, { polling: 10 });

async function timePans(page, [visits]) {
  const times = [];
  for (const [url, views] of JSON.parse(visits)) {
    await page.goto("about:blank");
    await page.goto(`${url}#time=0,100`);
    for (const selector of [".status[aria-busy=false]", "canvas[aria-busy=false]"]) await shown(page, selector);
    times.push(await page.evaluate(pan, views));
  }
  return times;
}

async function timeOpening(page, [program, ...flags]) {
  const began = Date.now();
  const server = spawn(program, flags, { stdio: ["ignore", "pipe", "ignore"] });
  await page.goto(await new Promise((done) => server.stdout.once("data", (line) => done(String(line).trim()))));
  await shown(page, "canvas[aria-busy=false]");
  const seen = { picture_s: (Date.now() - began) / 1000 };
  for (const selector of [".status[aria-busy=false]", "canvas[aria-busy=false]"]) await shown(page, selector);
  seen.all_s = (Date.now() - began) / 1000;
  if (task === "scroll") Object.assign(seen, await page.evaluate(scrollDown));
  seen.page_mib = await page.evaluate(() => window.performance.memory.totalJSHeapSize / 2 ** 20);
  seen.server_mib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) / 1024;
  server.kill();
  return seen;
}

async function main() {
  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(0);
  page.on("pageerror", (error) => {
    throw error;
  });
  console.log(JSON.stringify(await (task === "pan" ? timePans : timeOpening)(page, words)));
  await browser.close();
}

void main();
