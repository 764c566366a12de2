// Calls the server, and asks for its key when it wants one.
import { find } from "./dom.js";

/**
 * @typedef {{id: string, capabilities: string[]}} Model
 * @typedef {{type: "text", text: string} | {type: "image_url", image_url: {url: string}}} Part
 * @typedef {{role: string, content: string | Part[]}} Message
 * @typedef {{delta: {content?: string, reasoning_content?: string}, finish_reason?: string}} Choice
 * @typedef {{choices?: Choice[], usage?: {completion_tokens: number}, error?: {message: string}}} Chunk
 */

let key = ""; // It lasts as long as the page.

/** @returns {Promise<void>} */
function askForKey() {
  const dialog = find("ask-key", HTMLDialogElement), field = find("key", HTMLInputElement);
  find("wrong-key", HTMLElement).hidden = key === "";
  field.value = "";
  dialog.showModal();
  return new Promise((resolve, reject) => {
    find("key-form", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      key = field.value.trim();
      dialog.close();
      resolve();
    };
    dialog.oncancel = () => reject(new Error("The server needs its API key."));
  });
}

/**
 * @param {string} route
 * @param {RequestInit & {headers?: Record<string, string>}} [request]
 * @returns {Promise<Response>}
 */
async function call(route, request = {}) {
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(route, { ...request, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.status === 401) return askForKey().then(() => call(route, request));
  if (response.ok) return response;
  const body = await response.json().catch(() => null); // A proxy's errors are not JSON.
  throw new Error(body?.error?.message ?? `The server answered with status ${response.status}.`);
}

/** @returns {Promise<Model[]>} */
export async function listModels() {
  return (await (await call("v1/models")).json()).data;
}

/**
 * @param {string} model
 * @param {Message[]} messages
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Chunk>}
 */
export async function* chat(model, messages, signal) {
  const body = JSON.stringify({ model, messages, stream: true, stream_options: { include_usage: true } });
  const headers = { "Content-Type": "application/json" };
  const response = await call("v1/chat/completions", { method: "POST", headers, body, signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const read = await reader?.read().catch(() => undefined);
    if (read?.value === undefined) throw new Error("The connection was lost before the answer ended.");
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    for (const data of lines.filter((line) => line.startsWith("data:")).map((line) => line.slice(5).trim())) {
      if (data === "[DONE]") return;
      /** @type {Chunk} */
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}

/**
 * @param {string} model
 * @param {Blob} wav
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
export async function transcribe(model, wav, signal) {
  const body = new FormData();
  body.set("model", model);
  body.set("file", wav, "recording.wav");
  return (await (await call("v1/audio/transcriptions", { method: "POST", body, signal })).json()).text.trim();
}
