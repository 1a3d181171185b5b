// One rollout as a card: its score, its parts with their reasons, and its turns with their credit.

import { counted, figure, h, signed, tone } from "./dom.js";
import { hits, marked } from "./words.js";

const LONG = { prompt: 700, user: 700, system: 240, developer: 240, result: 280, error: 500, reasoning: 700, reason: 240, info: 400 };
const CODE_KINDS = new Set(["call", "result", "error", "info"]);

/** Text, folded if it is long and of a kind that is read less often, unless the search found something in it. */
export function passage(kind, text, search, spans) {
  const found = hits(text, search), isCode = CODE_KINDS.has(kind) || /```|^( {4}|\t)\S/m.test(text);
  const nodes = found.length || !spans ? marked(text, found, "mark") : marked(text, spans, "span.differs");
  const body = h("div.text", { is: { code: isCode } }, text ? nodes : h("span.soft", "(empty)"));
  if (found.length || !(text.length > LONG[kind] || (LONG[kind] && text.split("\n", 12).length > 11))) return body;
  body.classList.add("folded");
  const more = `Show all ${counted(text.length, "character")}`;
  const toggle = (event) => (event.target.textContent = body.classList.toggle("folded") ? more : "Fold");
  return [body, h("button.link", { onclick: toggle }, more)];
}

export function block({ kind, text }, search, spans) {
  return h("div.block", { "data-kind": kind }, kind !== "reply" && h("span.kind", kind), passage(kind, text, search, spans));
}

const status = (score) => score.status !== "scored" && h("span.badge", { "data-status": score.status }, score.status, score.cause && `: ${score.cause.replaceAll("_", " ")}`);

/** A line for each part, which opens to its whole reason. It starts open for a judge, a shortfall that takes words, or a search's hit. */
function parts(score, search) {
  return score.parts.map((part) => {
    const ownAnswer = part.answer !== null && part.answer !== score.answer && answer(part);
    const line = [
      h("span.name", part.name), part.weight !== 1 && h("span.soft", part.weight ? `×${figure(part.weight)}` : "unpaid"), status(part),
      h("span.gist", part.reason.slice(0, 200)), h("b.value", figure(part.value)),
    ];
    const isOpen = part.is_judged || part.status === "failed" || (part.reason.length > 40 && part.value < 1 && part.weight > 0) || hits(part.reason, search).length > 0;
    const body = part.reason || ownAnswer
      ? h("details", { open: isOpen ? "" : null }, h("summary.line", line), ownAnswer, part.reason && h("div.reason", passage("reason", part.reason, search)))
      : h("div.line", line);
    return h("div.part", body, parts(part, search));
  });
}

const answer = (score) => h("div.answer", h("span.kind", "answer"), h("code", score.answer));

/** The reasons of a turn, and of its parts. */
function turnReasons(turn, search, name = "") {
  const own = turn.reason && h("div.reason", { is: { paid: turn.value } }, name && h("span", name, turn.value ? ` ${signed(turn.weight * turn.value)}: ` : ": "), passage("reason", turn.reason, search));
  return [own, turn.parts.map((part) => turnReasons(part, search, part.name))];
}

function turn(rollout, at, search, spans) {
  const score = rollout.score.turns[at], advantage = Array.isArray(rollout.advantage) ? rollout.advantage[rollout.advantage.length > 1 ? at : 0] : null;
  const credit = score?.value == null ? null : score.weight * score.value, blocks = rollout.turns[at] ?? [];
  const isHeaded = rollout.turns.length > 1 || Boolean(score) || advantage != null;
  return h("div.turn", { "data-turn": at, is: { gained: credit > 0, lost: credit < 0 } },
    isHeaded && h("div.line", h("span.kind", `turn ${at + 1}`), score && score.status !== "skipped" && status(score),
      h("span.value", advantage != null && h("span.soft", `advantage ${signed(advantage)}`), credit !== null && h("b", { is: tone(credit) }, ` credit ${signed(credit)}`))),
    score && turnReasons(score, search),
    blocks.map((one, position) => block(one, search, spans?.[at]?.[position])));
}

/** A way to each turn that gained or lost. */
function turnStrip(rollout) {
  if (rollout.score.turns.length < 2) return null;
  const jump = (at) => (event) => event.target.closest(".card").querySelector(`[data-turn="${at}"]`).scrollIntoView({ block: "center", inline: "nearest" });
  return h("div.strip", h("span.kind", "turns"), rollout.score.turns.map((score, at) => {
    const credit = score.weight * (score.value ?? 0);
    return h("button", { is: tone(credit), title: `Credit ${signed(score.value === null ? null : credit)}`, onclick: jump(at) }, at + 1);
  }));
}

export function marks(rollout, act) {
  const button = (label, text, key) => h("button", {
    "aria-pressed": rollout.mark === label, title: `Mark it ${text} (${key})`, is: { good: label, bad: !label },
    onclick: () => act.mark(rollout, rollout.mark === label ? null : label),
  }, text);
  const own = rollout.own_label;
  return [
    own !== null && h("span.label", { is: { good: own, bad: !own, overruled: rollout.mark === !own } }, own ? "✓ labelled right" : "✗ labelled wrong"),
    h("span.buttons", button(true, "right", "r"), button(false, "wrong", "w")),
  ];
}

export const turnCount = (rollout) => Math.max(rollout.turns.length, rollout.score.turns.length, 1);

export function card(rollout, { mean, search, within, spans, act }) {
  const { score, advantage } = rollout, inReasons = within === "reply" || within === "prompt" ? "" : search;
  const inReply = within === "reason" || within === "prompt" ? "" : search;
  const saved = Array.isArray(advantage) ? null : advantage; // each card of a group shows the same measure
  const lead = saved ?? (score.value === null || mean === null ? null : score.value - mean);
  const head = h("div.head",
    h("div.line", h("b", rollout.letter), h("a.name", { href: act.link(rollout), title: rollout.place }, rollout.id ?? rollout.place), h("b.total", figure(score.value))),
    h("div.line.soft", rollout.tokens === null ? counted(rollout.length, "character") : counted(rollout.tokens, "token"),
      lead !== null && h("span.value", saved === null ? "from the mean " : "advantage ", h("b", { is: tone(lead) }, signed(lead)))),
    h("div.line.marks", marks(rollout, act)));
  const summary = h("div.summary",
    (score.status !== "scored" || rollout.truncated) && h("div.line", status(score), rollout.truncated && h("span.badge", { "data-status": "undecided" }, "truncated")),
    rollout.fault && h("div.reason", passage("reason", rollout.fault)),
    score.answer !== null && answer(score),
    score.reason && h("div.reason", passage("reason", score.reason, inReasons)),
    parts(score, inReasons), turnStrip(rollout),
    rollout.is_cut && h("button.link", { onclick: () => act.showWhole(rollout) }, "Long texts are cut in the middle. Load them whole"));
  const turns = Array.from({ length: turnCount(rollout) }, (_, at) => turn(rollout, at, inReply, spans));
  return h("article.card", { is: { unmatched: !rollout.matches }, onclick: () => act.choose(rollout) }, head, summary, turns);
}
