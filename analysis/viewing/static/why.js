// Why one rollout beat another: what each part added to the gap between them.

import { figure, h, signed, tone } from "./dom.js";

const isTie = (gap) => Math.abs(gap) < 1e-12;

/** Each part of either score, at any depth, with the product of the weights above it. */
function* partRows(a, b, depth = 0, scales = [1, 1]) {
  const names = new Set([a, b].flatMap((score) => score?.parts.map((part) => part.name) ?? []));
  for (const name of names) {
    const pair = [a, b].map((score) => score?.parts.find((part) => part.name === name));
    // Under a gate or a fallback the parts don't add up, so no share of the gap is theirs.
    const weights = pair.map((part, side) => (!part ? 0 * scales[side] : isSum([a, b][side]) ? scales[side] * part.weight : NaN));
    const [first, second] = pair.map((part, side) => weights[side] * (part?.value ?? 0));
    yield { name, depth, pair, gap: first - second };
    yield* partRows(...pair, depth + 1, weights);
  }
}

function isSum({ value, parts }) {
  const sum = parts.reduce((total, part) => total + part.weight * (part.value ?? 0), 0);
  return value !== null && Math.abs(sum - value) <= 1e-9 * Math.max(1, Math.abs(value));
}

function cell(score) {
  if (!score) return h("td.soft", "–");
  const note = [score.status !== "scored" && score.status, score.reason].filter(Boolean).join(": ");
  return h("td", h("div.figured", h("b", figure(score.value)), h("div.clamp.soft", { title: note.slice(0, 2000) }, note)));
}

function gapCell(gap, widest) {
  if (Number.isNaN(gap) || isTie(gap)) return h("td.gap");
  return h("td.gap", { is: tone(gap) }, h("i", { style: { width: `${Math.max(2, (48 * Math.abs(gap)) / widest)}px` } }), signed(gap));
}

function verdict(winner, loser, rows) {
  const [a, b] = [winner, loser].map((one) => h("b", one.letter));
  if (loser.score.value === null) return [b, " has no value, so it is left out of the group's baseline."];
  const gap = winner.score.value - loser.score.value;
  const top = rows.filter((row) => !row.depth && row.gap >= 1e-12).sort((one, other) => other.gap - one.gap);
  const cause = top.length > 0 && !isTie(gap) && [top.length > 1 ? ", mostly on " : ", on ", h("b", top[0].name)];
  const [first, second] = [winner, loser].map((one) => one.mark ?? one.own_label);
  const warning = isTie(gap) ? first !== null && second === !first && "One is right and one is wrong." : first === false && second === true && "The wrong one wins.";
  return [isTie(gap) ? [a, " and ", b, " tie"] : [a, " beats ", b, ` by ${figure(gap)}`], cause, ". ", warning && h("b.bad", warning)];
}

export function why(pair) {
  const [a, b] = [...pair].sort((one, other) => (other.score.value ?? -Infinity) - (one.score.value ?? -Infinity) || 0);
  const all = [...partRows(a.score, b.score, 0, [1, b.score.value === null ? NaN : 1])];
  const isSame = ({ pair: parts }) => parts[0]?.value === parts[1]?.value && parts[0].status === "scored" && parts[1].status === "scored" && !parts[0].parts.length;
  const rows = all.filter((row) => !isSame(row)), same = all.filter(isSame).map((row) => `${row.name} ${figure(row.pair[0].value)}`);
  const widest = Math.max(...rows.map((row) => Math.abs(row.gap) || 0));
  const hasAnswers = a.score.answer !== null || b.score.answer !== null;
  const isPlain = [a, b].some(({ score }) => score.reason || score.status !== "scored");
  const table = h("table",
    h("tr", h("th"), [a, b].map((one) => h("th", `${one.letter} `, h("span.soft", one.name))), h("th.gap", rows.length > 0 && "Adds to the gap")),
    hasAnswers && h("tr", h("th", "extracted"), [a, b].map(({ score }) => h("td", h("div.clamp", score.answer === null ? h("span.soft", "none") : h("code", score.answer)))), h("td")),
    isPlain && h("tr", h("th", "reward"), cell(a.score), cell(b.score), h("td")),
    rows.map(({ name, depth, pair: parts, gap }) => {
      const { weight } = parts[0] ?? parts[1];
      return h("tr",
        h("th", { style: { "--depth": depth } }, name, weight !== 1 && h("span.soft", weight ? ` ×${figure(weight)}` : " unpaid")),
        parts.map(cell), gapCell(gap, widest));
    }),
    same.length > 0 && h("tr.same", h("th", "the same"), h("td", { colspan: 3 }, h("div.clamp", same.join(" · ")))));
  return [h("p.verdict", verdict(a, b, rows)), table.children.length > 1 && h("div.scroll", table)];
}
