// What a person does on either page.
const assert = require("assert/strict");

// The width of the tracks' titles.
const GUTTER = 184;

class Visitor {
  constructor(page, screenshots) {
    this.page = page;
    this.screenshots = screenshots;
    this.canvas = page.locator(".timeline canvas").first();
    this.panel = page.getByLabel("Selection", { exact: true }).first();
    this.range = page.getByLabel("In view").first();
  }

  // Until nothing that is shown is being read or painted.
  async settle() {
    await this.page.waitForFunction(
      () => document.querySelector("nav a") && ![...document.querySelectorAll("[aria-busy=true], .status:not([aria-busy])")].some((each) => each.offsetParent),
    );
  }

  // Waits for each text, or pattern.
  async reads(locator, ...texts) {
    for (const hasText of texts) {
      await locator.filter({ hasText }).first().waitFor().catch(async () => assert.fail(`${hasText} is not in: ${await locator.allTextContents()}`));
    }
  }

  async go(title) {
    await this.page.locator("nav").getByRole("link", { name: title, exact: true }).press("Enter");
    await this.settle();
  }

  async press(...keys) {
    // Sent together, a key goes down and up in one moment however busy the machine is.
    for (const key of keys) await Promise.all([this.page.keyboard.down(key), this.page.keyboard.up(key)]);
    await this.settle();
  }

  async find(words) {
    await this.page.getByLabel("Search the timeline").first().fill(words);
    await this.page.keyboard.press("Enter");
  }

  // The point that is at that share of the timeline's width.
  async point(share, y) {
    await this.canvas.scrollIntoViewIfNeeded();
    const box = await this.canvas.boundingBox();
    return [box.x + GUTTER + share * (box.width - GUTTER), box.y + y];
  }

  async drag(from, to, y = 10) {
    await this.page.mouse.move(...(await this.point(from, y)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.point(to, y)));
    await this.page.mouse.up();
    await this.settle();
  }

  // Moves down the timeline until the tip has that text, and gives the height.
  async hover(share, text) {
    const [x, top] = await this.point(share, 0);
    for (let y = 40; y < 600; y += 16) {
      await this.page.mouse.move(x, top + y);
      if ((await this.page.locator(".tip").first().textContent()).includes(text)) return y;
    }
    assert.fail(`nothing at ${share} is ${text}`);
  }

  async colourAt(share, y) {
    await this.settle();
    const read = (canvas, [gutter, share, y]) => {
      const pen = document.createElement("canvas").getContext("2d");
      pen.drawImage(canvas, -Math.round(gutter + share * (canvas.width - gutter)), -y);
      return pen.getImageData(0, 0, 1, 1).data.join();
    };
    return this.canvas.evaluate(read, [GUTTER, share, y]);
  }

  // Nothing may stick out at the side. It takes a picture in each theme, where those are wanted.
  async look(name) {
    await this.settle();
    const overflows = () => [document.documentElement, ...document.querySelectorAll(".pane")].some((each) => each.scrollWidth > each.clientWidth);
    assert.ok(!(await this.page.evaluate(overflows)), `${name} is too wide`);
    for (const colorScheme of this.screenshots ? ["dark", "light"] : []) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.locator(`html[data-theme=${colorScheme}]`).waitFor();
      await this.settle();
      await this.page.screenshot({ path: `${this.screenshots}-${name}-${colorScheme}.png` });
    }
  }
}

module.exports = { Visitor };
