// The time range and the ranks that the reader has selected.

import { element, fill } from "#dom";
import { get, getSpan, set, textField } from "#state";
import { count, duration, moment } from "#units";

/** What the reader calls each process: its rank, or its position where ranks are missing or repeat.
 * @param {Model} model */
function numbers({ processes }) {
  const ranks = processes.map((process) => process.rank ?? -1);
  return !ranks.includes(-1) && new Set(ranks).size === ranks.length ? ranks : [...ranks.keys()];
}

/** Whether each process is selected, or null if there is no selection. @param {Model} model */
export function selectedProcesses(model) {
  const ranges = [...get("ranks").matchAll(/(\d+)(?:\s*-\s*(\d+))?/g)];
  const bounds = ranges.map(([, first, last]) => [Number(first), Number(last ?? first)]);
  if (bounds.length === 0) return null;
  return numbers(model).map((number) => bounds.some(([first, last]) => first <= number && number <= last));
}

/** Selects some processes, or drops them if all are selected.
 * @param {Model} model @param {number[]} processes */
export function toggleProcesses(model, processes) {
  const selected = selectedProcesses(model) ?? [];
  const wanted = !processes.every((process) => selected[process]);
  for (const process of processes) selected[process] = wanted;
  /** @type {number[][]} */
  const runs = [];
  for (const number of numbers(model).filter((_, process) => selected[process])) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  set({ ranks: runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",") });
}

/** @param {Model} model */
export function selectedRange(model) {
  return model.tracks.length > 0 ? getSpan("range") : null;
}

/** The controls for the selection. @param {Model} model @param {boolean} withRange */
export function selectionControls(model, withRange) {
  const ranks = textField("ranks", "Ranks, such as 0,4-7");
  const chips = element("span", { class: "chips" });
  /** @param {string} name @param {string} text */
  const chip = (name, text) =>
    element("button", { class: "chip", title: "Clear", click: () => set({ [name]: "" }) }, `${text}  ✕`);
  const refresh = () => {
    ranks.refresh();
    const [range, selected] = [withRange && selectedRange(model), selectedProcesses(model)];
    const length = range ? range.end - range.start : 0;
    fill(chips, [
      selected && chip("ranks", `${count(selected.filter(Boolean).length)} of ${count(selected.length)}`),
      range && chip("range", `${duration(length)} from ${moment(range.start, length / 100)} s`),
    ]);
  };
  ranks.field.hidden = model.processes.length < 2;
  return { controls: [ranks.field, chips], refresh };
}
