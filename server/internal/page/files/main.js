// The page's state, and what its controls do.
import { chat, listModels, transcribe } from "./client.js";
import { find, make } from "./dom.js";
import { record, toWAV } from "./sound.js";
import { Answer, showQuestion, turns } from "./turns.js";

const picker = find("model", HTMLSelectElement), input = find("prompt", HTMLTextAreaElement);
const composer = find("composer", HTMLFormElement), attached = find("attached", HTMLElement);
const imageFiles = find("images", HTMLInputElement), soundFile = find("sound", HTMLInputElement);
const [send, retry, clear, attach, recordButton, upload] =
  ["send", "retry", "clear", "attach", "record", "upload"].map((id) => find(id, HTMLButtonElement));
const [problem, status, hint] = ["problem", "status", "hint"].map((id) => find(id, HTMLElement));

/** @type {import("./client.js").Model[]} */
let models = [];
/** @type {import("./client.js").Message[]} */
let messages = [];
/** @type {Answer | undefined} the latest, if it is that of the last question */
let answer;
/** @type {AbortController | undefined} stops the work in progress */
let work;

/** @param {string} capability */
const can = (capability) => models[picker.selectedIndex]?.capabilities.includes(capability) ?? false;

/** The chosen model if it hears, or else any that does, to take dictation. */
const listener = () => (can("transcribe") ? picker.value : models.find((m) => m.capabilities.includes("transcribe"))?.id);

function showControls() {
  const focused = document.activeElement;
  input.hidden = can("transcribe");
  send.textContent = work ? "Stop" : "Send";
  send.hidden = input.hidden && !work;
  retry.hidden = !!work || input.hidden || messages.length === 0;
  attach.hidden = !can("vision");
  upload.hidden = !!work || !can("transcribe");
  recordButton.hidden = !!work || !listener() || !navigator.mediaDevices; // which needs HTTPS or localhost
  picker.disabled = clear.disabled = !!work;
  if (models.length > 0) hint.textContent = input.hidden ? "Record, or choose a sound file." : "Ask something.";
  if (focused instanceof HTMLElement && focused.hidden) [input, send, upload].find((next) => !next.hidden)?.focus();
}

/**
 * Runs a job that Stop can end, and shows its error.
 * @param {(signal: AbortSignal) => Promise<void>} job
 */
async function run(job) {
  const { signal } = (work = new AbortController());
  problem.hidden = true;
  showControls();
  try {
    await job(signal);
  } catch (error) {
    problem.textContent = error instanceof Error ? error.message : String(error);
    problem.hidden = signal.aborted;
  }
  work = undefined;
  showControls();
}

/** @param {AbortSignal} signal */
async function loadModels(signal) {
  const usable = ["generate", "transcribe"];
  models = (await listModels()).filter((m) => m.capabilities.some((capability) => usable.includes(capability)));
  signal.throwIfAborted();
  picker.replaceChildren(...models.map((m) => new Option(m.id)));
  picker.selectedIndex = Math.max(0, models.findIndex((m) => m.capabilities.includes("generate")));
  if (models.length === 0) throw new Error("The server has no model that chats or transcribes.");
}

/**
 * Answers the last question. What a stop or an error leaves of the answer stays in the conversation.
 * @param {AbortSignal} signal
 */
async function respond(signal) {
  const current = (answer = new Answer(picker.value));
  let tokens, remark = "";
  status.textContent = "Answering";
  try {
    for await (const chunk of chat(picker.value, messages, signal)) {
      const choice = chunk.choices?.[0];
      if (choice) current.add(choice.delta);
      if (choice?.finish_reason === "length") remark = "reached the limit";
      tokens = chunk.usage?.completion_tokens ?? tokens;
    }
  } finally {
    current.end(tokens, signal.aborted ? "stopped" : remark);
    if (current.isEmpty && !signal.aborted) current.element.remove();
    messages.push({ role: "assistant", content: current.text }); // even if empty: templates want the roles to alternate
    status.textContent = current.text;
  }
}

function ask() {
  const text = input.value.trim(), images = Array.from(attached.querySelectorAll("img"), (image) => image.src);
  if (!text && images.length === 0) return;
  /** @type {import("./client.js").Part[]} */
  const parts = images.map((url) => ({ type: "image_url", image_url: { url } }));
  messages.push({ role: "user", content: parts.length > 0 ? [...parts, { type: "text", text }] : text });
  showQuestion(text, images);
  input.value = "";
  attached.replaceChildren();
  run(respond);
}

/**
 * @param {Blob} sound
 * @param {string} name
 */
function hear(sound, name) {
  return run(async (signal) => {
    status.textContent = "Transcribing";
    const text = await transcribe(listener() ?? "", await toWAV(sound), signal);
    status.textContent = text;
    if (!input.hidden) {
      input.value = `${input.value} ${text}`.trim();
      return;
    }
    showQuestion(name);
    turns.append(make("article", { dir: "auto" }, [text || "No speech was heard."]));
    turns.lastElementChild?.scrollIntoView();
  });
}

/** @param {Iterable<File>} files */
function attachImages(files) {
  for (const file of files) {
    const reader = new FileReader();
    reader.onload = () => {
      const image = make("img", { src: String(reader.result), alt: `Remove ${file.name}` });
      const button = make("button", { type: "button", title: image.alt }, [image]);
      button.onclick = () => (button.remove(), input.focus());
      attached.append(button);
    };
    reader.readAsDataURL(file);
  }
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  if (work) work.abort();
  else if (models.length === 0) run(loadModels);
  else ask();
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!work) composer.requestSubmit();
});
input.addEventListener("paste", (event) => {
  if (can("vision")) attachImages([...(event.clipboardData?.files ?? [])].filter((f) => f.type.startsWith("image/")));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !document.querySelector("dialog[open]")) work?.abort();
});
retry.onclick = () => {
  messages.pop();
  answer?.element.remove();
  run(respond);
};
clear.onclick = () => {
  [messages, answer, problem.hidden] = [[], undefined, true];
  turns.replaceChildren();
  showControls();
  input.focus();
};
recordButton.onclick = async () => {
  /** @type {Blob | undefined} */
  let recording;
  status.textContent = "Recording";
  await run(async (signal) => {
    send.textContent = "Stop recording";
    recording = await record(signal);
  });
  if (recording) hear(recording, "A recording");
};
picker.onchange = showControls;
attach.onclick = () => imageFiles.click();
upload.onclick = () => soundFile.click();
imageFiles.onchange = () => {
  attachImages([...(imageFiles.files ?? [])]);
  imageFiles.value = "";
};
soundFile.onchange = () => {
  const file = soundFile.files?.[0];
  if (file) hear(file, file.name);
  soundFile.value = "";
};

run(loadModels);
