import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["reports/page/**"], languageOptions: { globals: globals.node } },
  {
    files: ["reports/page/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Users' text stays text because the page never parses markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "write"].map((property) => ({ property })),
      ],
    },
  },
];
