// Markdown within a paragraph: code, links and emphasis.
import { make } from "./dom.js";

// The lengths are bounded, so that an opening mark without its closing one costs little.
const marks = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>[^]{1,1000}?)(?<!`)\k<ticks>(?!`)/,
    /!?\[(?<label>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,1000})\)/,
    /(?<url>https?:\/\/[^\s<>()]{0,1000}[^\s<>().,;:!?'"*_])/,
    /(?<![\w*])(?<stars>\*{1,3})(?![\s*])(?<starred>[^]{1,1000}?)(?<![\s*\\])\k<stars>(?!\*)/,
    /(?<![\p{L}\p{N}_])(?<bars>_{1,3})(?![\s_])(?<barred>[^]{1,1000}?)(?<![\s_])\k<bars>(?![\p{L}\p{N}_])/u,
    /~~(?!\s)(?<struck>[^]{1,1000}?)~~/,
  ].map((mark) => mark.source).join("|"),
  "gu",
);

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function inline(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(marks)) {
    nodes.push(text.slice(end, match.index), marked(match[0], match.groups ?? {}));
    end = match.index + match[0].length;
  }
  nodes.push(text.slice(end));
  return nodes;
}

/**
 * @param {string} source
 * @param {Record<string, string | undefined>} parts
 * @returns {Node | string}
 */
function marked(source, { escaped, code, label, target, url, stars, starred, bars, barred, struck }) {
  if (escaped) return escaped;
  if (code) return make("code", {}, [code]);
  if (struck) return make("del", {}, inline(struck));
  if (url) return link(url, [url]);
  // A picture becomes a link too: loading it would tell its host what the model wrote.
  if (target) return /^(https?:\/\/|mailto:)/i.test(target) ? link(target, inline(label || target)) : source;
  const strength = (stars ?? bars ?? "").length;
  const inner = inline(starred ?? barred ?? "");
  return strength === 1 ? make("em", {}, inner) : make("strong", {}, strength === 3 ? [make("em", {}, inner)] : inner);
}

/**
 * @param {string} href
 * @param {(Node | string)[]} children
 */
function link(href, children) {
  return make("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}
