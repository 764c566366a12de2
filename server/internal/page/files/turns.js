// Shows the turns of a conversation.
import { find, make } from "./dom.js";
import { Markdown } from "./markdown.js";

const scroller = find("scroller", HTMLElement);
export const turns = find("turns", HTMLElement);

/**
 * Makes a change, and follows it to the end unless the reader has scrolled away.
 * @param {() => void} change
 */
function following(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/**
 * @param {string} text
 * @param {string[]} images data URLs
 */
export function showQuestion(text, images = []) {
  const pictures = images.map((src) => make("img", { src, alt: "An attached image" }));
  turns.append(make("article", { className: "user", ariaLabel: "You", dir: "auto" }, [...pictures, text]));
  scroller.scrollTop = scroller.scrollHeight;
}

/** A model's turn. What arrives is drawn once a frame. */
export class Answer {
  text = "";
  #thoughts = make("div");
  #fold = make("details", { hidden: true }, [make("summary", {}, ["Reasoning"]), this.#thoughts]);
  #body = make("div", { className: "answer", dir: "auto" });
  #markdown = new Markdown(this.#body);
  #figures = make("p", { className: "figures" });
  #drawn = 0; // of text
  #frame = 0;
  #tokens = 0;
  #first = 0;
  #last = 0;

  /** @param {string} model */
  constructor(model) {
    this.element = make("article", { ariaLabel: model, ariaBusy: "true" }, [this.#fold, this.#body, this.#figures]);
    following(() => turns.append(this.element));
  }

  get isEmpty() {
    return this.#tokens === 0;
  }

  /** @param {{content?: string, reasoning_content?: string}} delta */
  add({ content, reasoning_content: thoughts }) {
    if (!content && !thoughts) return;
    this.text += content ?? "";
    if (thoughts) this.#thoughts.append(thoughts);
    this.#last = performance.now();
    this.#first ||= this.#last;
    this.#tokens++; // Nearly every token is a chunk, and the server's count comes at the end.
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  /**
   * @param {number | undefined} tokens
   * @param {string} remark
   */
  end(tokens, remark) {
    cancelAnimationFrame(this.#frame);
    this.#tokens = tokens ?? this.#tokens;
    this.#draw(remark);
    this.element.ariaBusy = "false";
  }

  #draw(remark = "") {
    const seconds = (this.#last - this.#first) / 1000, tokens = this.#tokens;
    const speed = seconds > 0 && tokens > 1 && `${((tokens - 1) / seconds).toFixed(1)} tokens/s`;
    following(() => {
      this.#fold.hidden = !this.#thoughts.hasChildNodes();
      this.#markdown.append(this.text.slice(this.#drawn));
      this.#figures.textContent = [tokens > 1 && `${tokens} tokens`, speed, remark].filter(Boolean).join(" · ");
    });
    [this.#drawn, this.#frame] = [this.text.length, 0];
  }
}
