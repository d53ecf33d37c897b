// One board's card: its verdict and the cause, its signals, and its totals.

import { element, fromTemplate, setText } from "./dom.js";
import { Signals } from "./signals.js";

export class Board {
  #card;
  #listed = "";

  constructor(parent) {
    this.#card = parent.appendChild(fromTemplate("board"));
    this.signals = new Signals(this.#card);
  }

  remove() {
    this.signals.remove();
    this.#card.remove();
  }

  /** `state` is what s2s_host/_cli/scope.py publishes. */
  show(state) {
    const { verdict, result } = state;
    const title = `Board ${state.board}: ${[state.segment, state.port].filter(Boolean).join(", ")}`;
    this.#card.ariaLabel = title;
    this.#card.classList.toggle("troubled", Boolean(state.trouble));
    this.#set("h2", title);
    // A verdict that is only a claim must not look like a good one.
    this.#set(".tier", verdict?.tier ?? "No window yet").className = `tier ${verdict?.accepted ? verdict.tier : ""}`;
    this.#set(".score", Number.isInteger(verdict?.score) ? `${verdict.score}/100` : "");
    this.#set(".window", verdict?.window ?? "");
    this.#set(".result", result?.text ?? "").className = `result ${result?.ok ? "passed" : "failure"}`;
    const [cause, severity] = mostPressing(state);
    this.#set(".cause", cause).className = `cause ${severity}`;
    this.#set(".signature", verdict?.signature ?? "").classList.toggle("failure", !verdict?.accepted);
    this.#set(".sensors", state.sensors);
    this.#set(".windows", state.windows);
    this.#set(".losses", state.losses || "none").classList.toggle("warning", Boolean(state.losses));
    this.#list(verdict?.faults ?? [], state.history);
    this.signals.show(state);
  }

  #set(selector, text) {
    const target = this.#card.querySelector(selector);
    setText(target, text);
    return target;
  }

  #list(faults, history) {
    const listed = JSON.stringify([faults, history]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const fault = ({ law, text, advice }) => {
      const item = element("li", "");
      item.append(element("span", `${law} failed: ${text}`, "failure"), element("span", advice));
      return item;
    };
    const tier = (name) => Object.assign(element("span", name[0], name), { title: name });
    this.#card.querySelector(".faults").replaceChildren(...faults.map(fault));
    this.#card.querySelector(".history").replaceChildren(...history.map(tier));
  }
}

/** The one line above the plots, and its class. */
function mostPressing({ trouble, verdict }) {
  if (trouble) return [trouble, "warning"];
  if (verdict && !verdict.accepted) return [verdict.signature, "failure"];
  return [verdict?.cause ?? "", "failure"];
}
