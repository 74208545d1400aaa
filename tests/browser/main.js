// main.js VISITS [SCREENSHOT_FOLDER]: uses each page as a person would, in one browser, and prints what went wrong.
// VISITS is JSON: by the name of a function in report.js or viewer.js, the page's URL and what it should show.
const { launchChromium } = require("./chromium");
const { Visitor } = require("./visitor");

const visits = { ...require("./report"), ...require("./viewer") };
const [plan, screenshots] = process.argv.slice(2);

async function main() {
  const browser = await launchChromium();
  // A laptop's.
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(30000);
  const complaints = [];
  let visit = {};
  const complain = (text) => complaints.push(`${visit.name}: ${text}`);
  page.on("console", (message) => complain(message.text()));
  page.on("pageerror", (error) => complain(error.stack));
  page.on("dialog", (dialog) => complain("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(visit.url.split("?")[0]) || complain(`it asks for ${request.url()}`));
  for (const [name, { url, ...expected }] of Object.entries(JSON.parse(plan))) {
    // The page before must ask no more.
    await page.goto("about:blank");
    visit = { name, url };
    try {
      await page.goto(url);
      await visits[name](new Visitor(page, screenshots && `${screenshots}/${name}`), expected);
      if ((await page.locator("script, img").count()) > (url.startsWith("file:") ? 2 : 1)) complain("a name became markup");
    } catch (error) {
      complain(error.stack);
    }
  }
  await browser.close();
  console.log(JSON.stringify(complaints));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
