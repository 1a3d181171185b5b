// A group: its task, why one of its rollouts beat another, and the rollouts side by side.

import { block, card, marks, passage, turnCount } from "./cards.js";
import { $, counted, figure, h, put } from "./dom.js";
import { why } from "./why.js";
import { differences } from "./words.js";

export class GroupPane {
  constructor(element, act) {
    Object.assign(this, { element, act, group: null, cards: new Map() });
  }

  get rollouts() {
    return this.group?.rollouts ?? [];
  }

  say(message) {
    this.group = null;
    put(this.element, h("p.empty", message));
  }

  show(group, state) {
    const isOther = group.group !== this.group?.group, { scrollTop, scrollLeft } = this.element;
    group.rollouts.forEach((rollout, at) => (rollout.letter = (at < 26 ? "" : "A") + String.fromCharCode(65 + (at % 26))));
    Object.assign(this, { group, drawn: null, task: h("div.task"), why: h("div.why"), chips: h("div.chips"), grid: h("div.cards") });
    const facts = [group.run, group.domain, group.step !== null && `step ${group.step}`, counted(group.size, "rollout"), group.mean !== null && `mean ${figure(group.mean)}`];
    put(this.element, h("div.top",
      h("div.heading", h("h2", group.name === null ? "Group" : `Group ${group.name}`), h("span.soft", facts.filter(Boolean).join(" · ")), this.chips),
      group.namesakes > 1 && h("p.note", `${counted(group.namesakes, "rollout")} have this id. `, h("button.link", { onclick: () => this.act.search(state.id) }, "List them")),
      group.size > group.rollouts.length && h("p.note", `Showing ${group.rollouts.length}: the best, the worst, and the matches nearest to the chosen one.`),
      this.task, this.why), this.grid);
    this.choose(group.rollouts[group.chosen], state, { stay: !isOther });
    if (isOther) this.element.scrollTop = 0;
    else this.element.scrollTo(scrollLeft, scrollTop);
  }

  /** The pinned rollout, else the best; and for the best itself, the worst. Among equals, one with the other label. */
  rivalOf(chosen, state) {
    const others = this.rollouts.filter((one) => one !== chosen), valued = others.filter((one) => one.ranked_by !== null);
    const isBest = !valued.some((one) => one.ranked_by > (chosen.ranked_by ?? -Infinity));
    const end = valued.at(isBest ? -1 : 0);
    const unlike = valued.find((one) => one.ranked_by === end.ranked_by && one.own_label === !chosen.own_label);
    return others.find((one) => one.name === state.against) ?? unlike ?? end ?? others[0];
  }

  choose(chosen, state, { stay = false } = {}) {
    const rival = this.rivalOf(chosen, state), pair = this.rollouts.filter((one) => one === chosen || one === rival);
    const isPaired = Boolean(state.diff && rival), shown = isPaired ? pair : this.rollouts;
    this.chosen = chosen;
    const task = JSON.stringify([chosen.prompt, chosen.reference, chosen.info]);
    if (task !== this.task.shown) this.drawTask(chosen, state);
    this.task.shown = task;
    const drawn = `${isPaired} ${shown.map((one) => one.letter)}`;
    if (drawn !== this.drawn) this.drawCards(shown, isPaired, state);
    this.drawn = drawn;
    const toggle = h("button.diff", { "aria-pressed": isPaired, onclick: this.act.toggleDiff }, "Diff ", h("kbd", "d"));
    const pin = h("button", { "aria-pressed": Boolean(state.against), title: "Compare the others with the chosen rollout", onclick: this.act.pin }, "Pin ", h("kbd", "p"));
    this.why.hidden = !rival;
    put(this.why, rival && [h("span.buttons", pin, toggle), pair.some((one) => one.score.value !== null) ? why(pair) : h("p.verdict.soft", "These rollouts have no value.")]);
    const role = (one) => ({ chosen: one === chosen, rival: one === rival, pinned: one.name === state.against });
    put(this.chips, this.rollouts.length > 1 && this.rollouts.map((one) => {
      const label = one.mark ?? one.own_label;
      return h("button", { is: role(one), title: `${one.letter} ${one.name}`, onclick: () => this.act.choose(one) },
        h("b", one.letter), " ", figure(one.ranked_by), label !== null && h("span", { is: { good: label, bad: !label } }, label ? " ✓" : " ✗"));
    }));
    for (const [one, element] of this.cards) {
      for (const [name, isOn] of Object.entries(role(one))) element.classList.toggle(name, isOn);
      const line = $(".marks", element);
      if (line.shown !== one.mark) put(line, marks(one, this.act)).shown = one.mark;
    }
    if (!stay) this.reveal(this.cards.get(chosen));
  }

  reveal(element) {
    const [box, pane] = [element, this.element].map((one) => one.getBoundingClientRect());
    const right = pane.left + this.element.clientWidth;
    this.element.scrollLeft += box.left < pane.left ? box.left - pane.left - 16 : Math.max(0, box.right + 16 - right);
    if (this.grid.classList.contains("wrapped") && box.height < pane.height && (box.top > pane.bottom - 60 || box.top < pane.top)) element.scrollIntoView({ block: "nearest" });
  }

  drawTask({ prompt, reference, info }, state) {
    const search = state.in === "reply" || state.in === "reason" ? "" : state.q;
    const isOpen = $("details", this.task)?.open ? "" : null;
    put(this.task, prompt.map((one) => block(one, search)),
      reference !== null && h("div.answer", h("span.kind", "reference"), h("div", passage("info", reference))),
      info.length > 0 && h("details", { open: isOpen }, h("summary.soft", info.map(([name]) => name).join(", ")),
        info.map(([name, value]) => h("div.answer", h("span.kind", name), h("div", passage("info", value))))));
  }

  drawCards(shown, isPaired, state) {
    const spans = isPaired ? differing(...shown) : [];
    const options = { mean: this.group.mean, search: state.q, within: state.in, act: this.act };
    this.cards = new Map(shown.map((one, at) => [one, card(one, { ...options, spans: spans[at] })]));
    const turns = Math.max(...shown.map(turnCount)), isShort = turns === 1 && shown.every((one) => one.length < 300);
    this.grid.className = `cards ${isPaired ? "paired" : isShort ? "wrapped" : ""}`;
    this.grid.style.setProperty("--least", shown.some((one) => one.length > 600 * turns) ? "370px" : "276px");
    this.grid.style.setProperty("--rows", turns + 2);
    this.grid.style.setProperty("--columns", shown.length);
    put(this.grid, [...this.cards.values()]);
  }
}

/** For each of the two, turn and block: the stretches that the other's block of that kind and turn lacks. */
function differing(a, b) {
  const spans = [a, b].map((one) => one.turns.map(() => []));
  a.turns.forEach((blocks, at) => {
    const others = [...(b.turns[at] ?? []).entries()];
    blocks.forEach((one, position) => {
      const match = others.findIndex(([, other]) => other.kind === one.kind);
      if (match < 0) return;
      const [[place, other]] = others.splice(match, 1);
      [spans[0][at][position], spans[1][at][place]] = differences(one.text, other.text);
    });
  });
  return spans;
}
