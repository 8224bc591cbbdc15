// Reads a JSON list of Markdown documents, and prints what a GitHub-flavoured renderer and Mermaid's
// own parser make of each. The tests of package reports run it. A diagram that does not parse is fatal.
import { text } from "node:stream/consumers";
import { JSDOM } from "jsdom";
import { marked } from "marked";

const { window } = new JSDOM();
Object.assign(globalThis, { window, document: window.document }); // Mermaid looks for these as it loads
const { default: mermaid } = await import("mermaid");

/** @param {string} source */
async function readDiagram(source) {
  await mermaid.parse(source);
  const diagram = await mermaid.mermaidAPI.getDiagramFromText(source);
  const db = /** @type {{getActorKeys(): string[], getMessages(): {type: number}[]}} */ (/** @type {unknown} */ (diagram.db));
  return { actors: db.getActorKeys(), lines: db.getMessages().map((message) => message.type) };
}

const results = [];
for (const markdown of JSON.parse(await text(process.stdin))) {
  const page = JSDOM.fragment(marked.parse(markdown, { async: false, gfm: true }));
  const diagrams = [];
  for (const code of page.querySelectorAll("code.language-mermaid")) {
    diagrams.push(await readDiagram(code.textContent ?? ""));
  }
  results.push({ tags: [...page.querySelectorAll("*")].map((element) => element.localName), text: page.textContent, diagrams });
}
console.log(JSON.stringify(results));
