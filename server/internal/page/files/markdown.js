// The blocks of Markdown that models write. HTML is not among them, and stays text.
import { make } from "./dom.js";
import { inline } from "./inline.js";

const deepest = 8;
const fence = /^( *)(`{3,}(?=[^`]*$)|~{3,})/;
const heading = /^(#{1,6}) (.*)/;
const rule = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const quote = /^ {0,3}> ?/;
const item = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const underHeader = /^(?=.*\|)(?=.*-)[ |:-]+$/;

/** @typedef {{element: HTMLElement, end: number}} Block  end is the index of the line after it */

/** Shows a text that grows at its end. Only the last two blocks can change, so only they are made again. */
export class Markdown {
  /** @type {HTMLElement[]} */
  #open = [];
  #rest = ""; // the text of those

  /** @param {HTMLElement} container */
  constructor(container) {
    this.container = container;
  }

  /** @param {string} more */
  append(more) {
    const lines = (this.#rest + more.replaceAll("\r", "")).split("\n");
    const blocks = blocksOf(lines, 0);
    for (const element of this.#open) element.remove();
    for (const { element } of blocks) this.container.append(element);
    this.#open = blocks.slice(-2).map((block) => block.element);
    this.#rest = lines.slice(blocks.at(-3)?.end ?? 0).join("\n");
  }
}

/**
 * @param {string[]} lines
 * @param {number} depth
 */
function blocksOf(lines, depth) {
  const blocks = [];
  for (let at = 0; at < lines.length; at++) {
    if (!lines[at].trim()) continue;
    const block = depth < deepest ? blockAt(lines, at, depth + 1) : paragraph(lines, at);
    blocks.push(block);
    at = block.end - 1;
  }
  return blocks;
}

/**
 * @param {string[]} lines
 * @param {number} depth
 */
const nested = (lines, depth) => blocksOf(lines, depth).map((block) => block.element);

/**
 * Returns the index of the first line, from the given one, that fails a test.
 * @param {string[]} lines
 * @param {number} at
 * @param {(line: string, at: number) => boolean} test
 */
function skip(lines, at, test) {
  while (at < lines.length && test(lines[at], at)) at++;
  return at;
}

/**
 * @param {string[]} lines
 * @param {number} at
 * @param {number} depth
 * @returns {Block}
 */
function blockAt(lines, at, depth) {
  const line = lines[at];
  let match;
  if ((match = fence.exec(line))) {
    const [, indent, mark] = match;
    const end = skip(lines, at + 1, (line) => !line.trim().startsWith(mark) || /[^\s`~]/.test(line));
    const code = lines.slice(at + 1, end).map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    return { element: make("pre", { tabIndex: 0 }, [make("code", {}, [code.join("\n")])]), end: end + 1 };
  }
  if ((match = heading.exec(line))) {
    const tag = /** @type {"h2"} */ (`h${Math.min(match[1].length + 1, 6)}`); // The page has the h1.
    return { element: make(tag, {}, inline(match[2])), end: at + 1 };
  }
  if (rule.test(line)) return { element: make("hr"), end: at + 1 };
  if (quote.test(line)) {
    const end = skip(lines, at, (line) => quote.test(line));
    const quoted = lines.slice(at, end).map((line) => line.replace(quote, ""));
    return { element: make("blockquote", {}, nested(quoted, depth)), end };
  }
  if (item.test(line)) return list(lines, at, depth);
  return startsTable(lines, at) ? table(lines, at) : paragraph(lines, at);
}

/**
 * @param {string[]} lines
 * @param {number} at
 * @returns {Block}
 */
function paragraph(lines, at) {
  const interrupts = [fence, heading, rule, quote, item];
  const end = skip(lines, at + 1, (line, i) =>
    line.trim() !== "" && !interrupts.some((start) => start.test(line)) && !startsTable(lines, i));
  return { element: make("p", {}, inline(lines.slice(at, end).join("\n").trim())), end };
}

/**
 * @param {string[]} lines
 * @param {number} at
 * @param {number} depth
 * @returns {Block}
 */
function list(lines, at, depth) {
  const [, , first] = item.exec(lines[at]) ?? [];
  const element = first ? make("ol", { start: Number(first) }) : make("ul");
  for (let match; (match = item.exec(lines[at] ?? "")) && !match[2] === !first && !rule.test(lines[at]); ) {
    const [marker, indent] = match;
    const end = skip(lines, at + 1, (line) => !line.trim() || line.startsWith(`${indent}  `));
    const under = lines.slice(at + 1, end).map((line) => line.slice(Math.min(marker.length, line.search(/\S|$/))));
    element.append(make("li", {}, nested([lines[at].slice(marker.length), ...under], depth)));
    at = end;
  }
  return { element, end: at };
}

/**
 * @param {string[]} lines
 * @param {number} at
 */
const startsTable = (lines, at) => lines[at].includes("|") && underHeader.test(lines[at + 1] ?? "");

/**
 * @param {string[]} lines
 * @param {number} at
 * @returns {Block}
 */
function table(lines, at) {
  /**
   * @param {"th" | "td"} tag
   * @param {string} line
   */
  const row = (tag, line) => {
    const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
    return make("tr", {}, cells.map((cell) => make(tag, {}, inline(cell.trim()))));
  };
  const end = skip(lines, at + 2, (line) => line.includes("|"));
  const rows = [row("th", lines[at]), ...lines.slice(at + 2, end).map((line) => row("td", line))];
  return { element: make("table", {}, rows), end };
}
