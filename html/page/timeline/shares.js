// How the time of each column of pixels divides among the activities.

import { IDLE, KINDS, PROGRAM, UNTRACED } from "#activities";
import { firstAfter } from "#load";

/** Gathers records, at a cost that does not depend on how wide they are. */
export class Shares {
  /** @param {Model} model @param {Span} span @param {number} columns
   * @param {Int32Array} activities The activity to show for each key. */
  constructor(model, { start, end }, columns, activities = model.keys.activity) {
    this.model = model;
    this.start = start;
    this.end = end;
    this.columns = columns;
    this.activities = activities;
    this.scale = columns / (end - start);
    /** By column, then by activity. Until `finish`, each is the change from the column before. */
    this.values = new Float64Array((columns + 2) * KINDS);
  }

  /** Gives `weight` of the time in a span to one activity, at the cost of another.
   * @param {number} start @param {number} end @param {number} to @param {number} from @param {number} weight */
  move(start, end, to, from, weight) {
    const { values, columns } = this;
    const left = Math.min(Math.max((start - this.start) * this.scale, 0), columns);
    const right = Math.min(Math.max((end - this.start) * this.scale, left), columns);
    const first = (left | 0) * KINDS;
    const last = (right | 0) * KINDS;
    const rise = weight * (left - (left | 0));
    const fall = weight * (right - (right | 0));
    values[first + to] += weight - rise;
    values[first + from] -= weight - rise;
    values[first + KINDS + to] += rise;
    values[first + KINDS + from] -= rise;
    values[last + to] -= weight - fall;
    values[last + from] += weight - fall;
    values[last + KINDS + to] -= fall;
    values[last + KINDS + from] += fall;
  }

  /** A record takes its time from what `outer` says of its key or, where that is -1, from `base`.
   * @param {Lane | undefined} lane @param {number} base @param {Int32Array | null} outer */
  addLane(lane, base, outer) {
    if (!lane) return;
    const { start, end, key, busy } = this.model.records;
    for (let at = firstAfter(this.model, lane, this.start); at < lane.last && start[at] < this.end; at++) {
      const to = this.activities[key[at]];
      const from = outer && outer[key[at]] >= 0 ? outer[key[at]] : base;
      if (to !== from && end[at] > start[at]) {
        this.move(start[at], end[at], to, from, busy[at] / (end[at] - start[at]));
      }
    }
  }

  /** Adds a track's time outside all calls, and returns its activity. @param {Track} track */
  addBase(track) {
    const base = track.isMain ? PROGRAM : IDLE;
    const { start, end, traced } = this.model.processes[track.process];
    const last = track.lost ?? end;
    if (!traced && track.lost === null) {
      this.move(start, end, base, IDLE, 1);
      return base;
    }
    this.move(start, end, UNTRACED, IDLE, 1);
    for (const [from, to, time] of traced ?? [[start, end, end - start]]) {
      if (to > from) this.move(from, Math.min(to, last), base, UNTRACED, time / (to - from));
    }
    return base;
  }

  /** Adds the innermost activity at each moment. @param {Track} track */
  addTrack(track, outer = this.model.keys.outer) {
    const base = this.addBase(track);
    for (const lane of track.lanes) this.addLane(lane, base, outer);
  }

  /** Turns what was added into fractions of 1. @param {number} tracks */
  finish(tracks) {
    const { values } = this;
    values[IDLE] += tracks;
    for (let at = 0; at < KINDS; at++) values[at] /= tracks;
    for (let at = KINDS; at < values.length; at++) values[at] = values[at] / tracks + values[at - KINDS];
    return values;
  }
}

const SUMMARY_COLUMNS = 1 << 15;
/** Running sums of the shares of all ranks over the whole run. @type {Float64Array | undefined} */
let summary;

/** @param {Model} model @param {Span} span @param {number} columns */
function gatherRanks(model, span, columns) {
  const shares = new Shares(model, span, columns);
  const tracks = model.tracks.filter((track) => track.isMain);
  for (const track of tracks) shares.addTrack(track);
  return shares.finish(tracks.length || 1);
}

/** The shares of all ranks. A wide span is read from a summary. @param {Model} model @param {Span} span
 * @param {number} columns */
export function sharesOfRanks(model, span, columns) {
  const { start, end } = model.layout;
  const [first, last] = [span.start, span.end].map((it) => ((it - start) / (end - start)) * SUMMARY_COLUMNS);
  if (last - first < 2 * columns) return gatherRanks(model, span, columns);
  if (!summary) {
    summary = gatherRanks(model, model.layout, SUMMARY_COLUMNS);
    for (let at = KINDS; at < summary.length; at++) summary[at] += summary[at - KINDS];
  }
  const values = new Float64Array(columns * KINDS);
  /** @param {number} column */
  const edge = (column) => Math.round(first + ((last - first) * column) / columns) - 1;
  for (let column = 0; column < columns; column++) {
    const [left, right] = [edge(column), edge(column + 1)];
    for (let kind = 0; kind < KINDS; kind++) {
      const before = left < 0 ? 0 : summary[left * KINDS + kind];
      values[column * KINDS + kind] = (summary[right * KINDS + kind] - before) / (right - left);
    }
  }
  return values;
}
