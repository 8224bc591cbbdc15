/** @import { Path } from "./types" */

const stopped = "The explorer has stopped. Start it again, and add what follows the # in this address to the new one.";

/** The server's refusal of a question, as opposed to its silence. */
export class Refusal extends Error {}

/**
 * Asks the explorer's server, and yields each line of its reply as it comes.
 * @template T
 * @param {string} question
 * @param {Path} path
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<T>}
 */
export async function* ask(question, path, signal) {
  /** @type {(error: Error) => never} */
  const cutOff = (error) => {
    throw signal.aborted ? error : new Error(stopped);
  };
  const response = await fetch(question, { method: "POST", body: JSON.stringify(path), signal }).catch(cutOff);
  if (!response.ok || !response.body) throw new Refusal(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch(cutOff);
  let rest = "";
  for (let chunk = await read(); !chunk.done; chunk = await read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      signal.throwIfAborted();
      const reply = JSON.parse(line);
      if (reply.stopped) throw new Error(stopped);
      if (reply.error) throw new Refusal(reply.error);
      yield reply;
    }
  }
}
