const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  {
    // These are older than the linter.
    ignores: [
      "static/{api,page,upload}.js",
      "static/desk/{deck,desk,input,messages,outbox,resume,sitting,store}.js",
    ],
  },
];
