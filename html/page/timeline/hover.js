// What lies under the pointer.

import { ACTIVITIES, KINDS, swatch } from "#activities";
import { hideTip, showTip } from "#dom";
import { firstAfter } from "#load";
import { patternName, siteName, trackName } from "#names";
import { timeAt } from "#timeline/axis";
import { LANE, inkHeight } from "#timeline/rows";
import { sharesOfRanks } from "#timeline/shares";
import { bytes, count, duration, moment, percent } from "#units";

/** The record at a moment or within `slack` of it: of a bundle, the longest. -1 if there is none.
 * @param {Model} model @param {Lane | undefined} lane @param {number} time @param {number} slack */
export function recordAt(model, lane, time, slack) {
  const { start, busy } = model.records;
  let best = -1;
  for (let at = lane ? firstAfter(model, lane, time - slack) : 0; lane && at < lane.last; at++) {
    if (start[at] > time + slack) break;
    if (best < 0 || busy[at] > busy[best]) best = at;
  }
  return best;
}

/** The row, the innermost call and the wait at a point. @param {Scene} scene @param {MouseEvent} event */
export function hit(scene, { offsetX, offsetY }) {
  const { model } = scene;
  const y = offsetY + scene.scroll;
  const row = scene.rows.find(({ top, height }) => top <= y && y < top + height);
  if (!row || row.kind === "host") return null;
  const [[track], time] = [row.tracks, timeAt(scene, offsetX)];
  const slack = (scene.end - scene.start) / scene.width / 2;
  const isMark = row.height >= LANE && y - row.top >= inkHeight(row);
  let [call, wait, fork] = [-1, -1, -1];
  for (let level = 0; 2 * level < track.lanes.length; level++) {
    const [called, waited] = [0, 1].map((side) =>
      recordAt(model, track.lanes[2 * level + side], time, slack),
    );
    if (model.names.functions[model.keys.callee[model.records.key[called]]]?.forks) fork = called;
    if (row.depth > 0 && level !== Math.floor((y - row.top) / LANE)) continue;
    if (called >= 0 || waited >= 0) [call, wait] = [called, waited];
  }
  return isMark ? { row, track, call: fork, wait: -1, fork } : { row, track, call, wait, fork };
}

/** @param {Scene} scene @param {Spot} spot */
export function describe(scene, { track, call, wait }) {
  const { model } = scene;
  const { start, end, key, calls, busy, sent, received, peer } = model.records;
  const at = call < 0 ? wait : call;
  const name = model.names.functions[model.keys.callee[key[at]]]?.name ?? "Waiting";
  const isSum = calls[at] > 1 || busy[at] < end[at] - start[at];
  const late = wait >= 0 && peer[wait] !== track.process && model.processes[peer[wait]]?.name;
  const pattern = wait >= 0 && patternName(model.names.keys[key[wait]].pattern ?? "");
  /** @type {[string, string | null | false][]} */
  const lines = [
    ["On", trackName(model, track)],
    ["Start", `${moment(start[at], (scene.end - scene.start) / scene.width)} s`],
    ["Duration", duration(busy[at])],
    ["Sum of", isSum && `${count(calls[at])} within ${duration(end[at] - start[at])}`],
    ["Waiting", pattern && `${duration(busy[wait])}, ${pattern}${late ? `, for ${late}` : ""}`],
    ["Peer", call >= 0 && peer[call] >= 0 && model.processes[peer[call]].name],
    ["Sent", sent[at] > 0 && bytes(sent[at])],
    ["Received", received[at] > 0 && bytes(received[at])],
  ];
  const heading = [swatch(ACTIVITIES[model.keys.activity[key[at]]].name), name];
  return { heading, lines, site: model.names.keys[key[at]].site };
}

/** @param {Scene} scene @param {MouseEvent} event */
export function describeRow(scene, event) {
  const found = hit(scene, event);
  if (!found || (found.call < 0 && found.wait < 0)) return hideTip();
  const { heading, lines, site } = describe(scene, found);
  showTip(event, heading, [
    ...lines,
    ["Source", siteName(scene.model, site)],
    ["Click", found.fork >= 0 && found.row.isOpen === false && "opens the threads"],
  ]);
}

/** @param {Scene} scene @param {MouseEvent} event */
export function describeStrip(scene, event) {
  const [start, end] = [event.offsetX, event.offsetX + 1].map((x) => timeAt(scene, x));
  if (end > scene.end || start < scene.start) return hideTip();
  const shares = sharesOfRanks(scene.model, { start, end }, 1).subarray(0, KINDS);
  showTip(
    event,
    [`${moment(start, end - start)} s`],
    ACTIVITIES.map(({ label }, kind) => [label, shares[kind] > 0.0005 && percent(shares[kind])]),
  );
}
