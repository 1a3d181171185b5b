// Text with some stretches marked: what a search found, or the words that another text lacks.

import { h } from "./dom.js";

const MOST_CELLS = 4e6, MOST_HITS = 500;

/** Text nodes, with an element around each [start, end]. */
export function marked(text, spans, name) {
  const nodes = [];
  let at = 0;
  for (const [start, end] of spans) {
    nodes.push(text.slice(at, start), h(name, text.slice(start, end)));
    at = end;
  }
  return [...nodes, text.slice(at)];
}

/** Where the search's text stands. A /pattern/ is not marked, since the browser's engine may take for ever on it. */
export function hits(text, search) {
  if (!search || /^\/.+\/$/s.test(search)) return [];
  const spans = [];
  for (const hit of text.matchAll(new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu"))) {
    if (spans.push([hit.index, hit.index + hit[0].length]) >= MOST_HITS) break;
  }
  return spans;
}

/** The positions, in pairs, of a longest common subsequence. Of very long lists, only the two ends are matched. */
function matches(a, b) {
  let start = 0, [endA, endB] = [a.length, b.length];
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) endA--, endB--;
  const pairs = Array.from({ length: start }, (_, at) => [at, at]), width = endB - start + 1;
  if ((endA - start + 1) * width <= MOST_CELLS) {
    const longest = new Uint16Array((endA - start + 1) * width), cell = (i, j) => (i - start) * width + j - start;
    for (let i = endA - 1; i >= start; i--) {
      for (let j = endB - 1; j >= start; j--) {
        const at = cell(i, j);
        longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
      }
    }
    for (let i = start, j = start; i < endA && j < endB; ) {
      if (a[i] === b[j]) pairs.push([i++, j++]);
      else if (longest[cell(i + 1, j)] >= longest[cell(i, j + 1)]) i++;
      else j++;
    }
  }
  while (endA < a.length) pairs.push([endA++, endB++]);
  return pairs;
}

/** Within a stretch of each text, the pairs of stretches that lie between the pieces that both have. */
function unshared(texts, stretches, pattern) {
  const pieces = stretches.map(([start, end], side) =>
    [...texts[side].slice(start, end).matchAll(pattern)].map(({ 0: text, index }) => ({ text, start: start + index, end: start + index + text.length })));
  const anchors = [[-1, -1], ...matches(...pieces.map((list) => list.map((piece) => piece.text))), pieces.map((list) => list.length)];
  return anchors.slice(1).map((next, at) => pieces.map((list, side) => {
    const [first, last] = [anchors[at][side] + 1, next[side] - 1];
    return first <= last ? [list[first].start, list[last].end] : [0, 0];
  }));
}

/** The stretches of each of two texts that the other lacks: by lines first, and then by words. */
export function differences(...texts) {
  const lines = unshared(texts, texts.map((text) => [0, text.length]), /[ \t]{0,80}\S.*/g);
  const words = lines.flatMap((stretches) => unshared(texts, stretches, /\p{Script=Han}|[\p{L}\p{N}_]+|\S/gu));
  return texts.map((_, side) => words.map((pair) => pair[side]).filter(([start, end]) => end > start));
}
