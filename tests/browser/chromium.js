const { execFileSync } = require("child_process");
const { chromium } = require("playwright-core");

// The system's, which asks the network for nothing of its own.
exports.launchChromium = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
