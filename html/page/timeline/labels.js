// The names of rows and of calls.

import { ACTIVITIES, WAITING, colour, inkOn } from "#activities";
import { element } from "#dom";
import { firstAfter } from "#load";
import { patternName } from "#names";
import { selectedProcesses, toggleProcesses } from "#selection";
import { set, toggled } from "#state";
import { xOf } from "#timeline/axis";
import { LANE, inkHeight, visibleRows } from "#timeline/rows";

const LINE = 14;
/** No letter of a call's name is much wider. */
const LETTER = 6.4;

/** Where rows are too low for a label each, a label stands for the rows beside it. @param {Scene} scene */
export function rowLabels(scene) {
  const selected = selectedProcesses(scene.model);
  /** @type {Row[][]} */
  const groups = [];
  for (const row of visibleRows(scene)) {
    const group = groups.at(-1);
    if (group && row.top - group[0].top < LINE && row.height < LINE && row.tracks.length > 0) group.push(row);
    else groups.push([row]);
  }
  return groups.map((group) => {
    const [{ id, kind, label, isOpen, top }, last] = [group[0], group[group.length - 1]];
    const [processes, height] = [group.flatMap((row) => row.processes), last.top + last.height - top];
    const click = () => set({ flip: toggled("flip", id) });
    const fold = { class: "fold", "data-id": `fold-${id}`, "aria-expanded": String(isOpen), click };
    const select = {
      "data-id": id,
      title: last === group[0] ? `Select ${label}` : `Select ${label} to ${last.label}`,
      "aria-pressed": String(processes.every((process) => selected?.[process])),
      click: () => toggleProcesses(scene.model, processes),
    };
    const line =
      last.depth > 0 ? LANE : Math.max(last === group[0] && kind !== "host" ? inkHeight(last) : height, 0);
    return element(
      "div",
      { class: kind, hidden: height < LINE - 2, style: `top: ${top - scene.scroll}px; height: ${line}px` },
      isOpen === null
        ? element("i", { class: "gap" })
        : element("button", { ...fold, "aria-label": `Fold ${label}` }),
      element("button", select, label),
    );
  });
}

/** The calls and waits that are wide enough to tell apart, with the part of each that stays uncovered.
 * @param {Scene} scene @param {Lane[]} lanes The outermost first. */
function wideRecords(scene, lanes) {
  const { start, end, calls, busy } = scene.model.records;
  const least = (4 * (scene.end - scene.start)) / scene.width;
  /** @type {{ at: number, left: number, right: number, free: number[] }[]} */
  const wide = [];
  const covered = new Uint8Array(scene.width + 1);
  for (const lane of lanes.toReversed()) {
    for (let at = firstAfter(scene.model, lane, scene.start); at < lane.last && start[at] < scene.end; at++) {
      if (busy[at] < least || (calls[at] > 1 && busy[at] < 0.9 * (end[at] - start[at]))) continue;
      const left = Math.max(Math.round(xOf(scene, start[at])), 0);
      const right = Math.min(Math.round(xOf(scene, end[at])), scene.width);
      let free = [left, left];
      for (let x = left, from = left; x < right; x++) {
        if (covered[x]) from = x + 1;
        else if (x + 1 - from > free[1] - free[0]) free = [from, x + 1];
      }
      covered.fill(1, left, right);
      wide.push({ at, left, right, free });
    }
  }
  return wide;
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {boolean[] | null} found */
export function drawNames(context, scene, found) {
  const { keys, names, records } = scene.model;
  const inks = ACTIVITIES.map(({ name }) => inkOn(name));
  const [edge, waiting, foundInk, dimInk] = [
    colour("paper"),
    colour("waiting"),
    inkOn("found"),
    colour("faint"),
  ];
  /** @param {Lane[]} lanes @param {number} top @param {number} height */
  const drawLevel = (lanes, top, height) => {
    for (const { at, left, right, free } of wideRecords(scene, lanes)) {
      const key = records.key[at];
      const [called, { pattern }] = [names.functions[keys.callee[key]]?.name, names.keys[key]];
      context.fillStyle = edge;
      if (!pattern && right - left > 8 && right < scene.width)
        context.fillRect(right - 0.5, top, 0.5, height);
      const letters = Math.floor((free[1] - free[0] - 8) / LETTER);
      if (letters < 4) continue;
      const name = pattern ? [called, patternName(pattern)].filter(Boolean).join(": ") : called;
      const text = name.length > letters ? `${name.slice(0, letters - 1)}…` : name;
      if (keys.activity[key] === WAITING && !found) {
        context.fillStyle = waiting;
        context.fillRect(free[0] + 2, top + height / 2 - 7, context.measureText(text).width + 4, 14);
      }
      context.fillStyle = found ? (found[keys.callee[key]] ? foundInk : dimInk) : inks[keys.activity[key]];
      context.fillText(text, free[0] + 4, top + height / 2 + 0.5, free[1] - free[0] - 6);
    }
  };
  for (const row of visibleRows(scene).filter((it) => it.kind !== "host" && inkHeight(it) >= LINE)) {
    const [{ lanes }, top] = [row.tracks[0], row.top - scene.scroll];
    if (row.depth === 0) drawLevel(lanes, top, inkHeight(row));
    for (let level = 0; level < row.depth; level++) {
      drawLevel(lanes.slice(2 * level, 2 * level + 2), top + level * LANE, LANE - 1);
    }
  }
}
