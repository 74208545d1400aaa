import js from "@eslint/js";
import typescript from "typescript-eslint";

const node = ["require", "process", "console", "Buffer", "__dirname", "setTimeout"];
// What a test runs inside the page.
const browser = ["document", "getComputedStyle", "requestAnimationFrame", "window"];

export default [
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["web/**/*.ts"] })),
  { files: ["web/**/*.ts"], rules: { "@typescript-eslint/explicit-module-boundary-types": "error" } },
  {
    files: ["tests/**/*.js", "bench/*.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: Object.fromEntries([...node, ...browser].map((name) => [name, "readonly"])),
    },
  },
];
