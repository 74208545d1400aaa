// view_page.js [--scroll] COMMAND...: with a browser at hand, starts `gputap view` and times its page. Prints JSON.
const { execFileSync, spawn } = require("child_process");
const { readFileSync } = require("fs");
const { chromium } = require("playwright-core");

const scrolls = process.argv[2] === "--scroll";
const [program, ...words] = process.argv.slice(scrolls ? 3 : 2);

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

async function main() {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(0);
  const shown = (selector) => page.waitForFunction((own) => document.querySelector(own), selector, { polling: 10 });
  const began = Date.now();
  const server = spawn(program, words, { stdio: ["ignore", "pipe", "ignore"] });
  await page.goto(await new Promise((done) => server.stdout.once("data", (line) => done(String(line).trim()))));
  await shown("canvas[aria-busy=false]");
  const seen = { picture_s: (Date.now() - began) / 1000 };
  await shown(".status[aria-busy=false]");
  await shown("canvas[aria-busy=false]");
  seen.all_s = (Date.now() - began) / 1000;
  if (scrolls) Object.assign(seen, await page.evaluate(scrollDown));
  seen.page_mib = await page.evaluate(() => window.performance.memory.totalJSHeapSize / 2 ** 20);
  seen.server_mib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) / 1024;
  await browser.close();
  server.kill();
  console.log(JSON.stringify(seen));
}

void main();
