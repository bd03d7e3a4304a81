// The time axis.

import { colour } from "#activities";
import { moment } from "#units";

/** Where a moment lies. @param {Span & { width: number }} scene @param {number} time */
export function xOf({ start, end, width }, time) {
  return ((time - start) / (end - start)) * width;
}

/** @param {Span & { width: number }} scene @param {number} x */
export function timeAt({ start, end, width }, x) {
  return start + (x / width) * (end - start);
}

/** @param {CanvasRenderingContext2D} context @param {Span} span @param {number} width */
export function drawAxis(context, { start, end }, width) {
  const least = Math.max(((end - start) * 100) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  context.fillStyle = colour("faint");
  for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
    const [x, text] = [Math.round(xOf({ start, end, width }, tick * step)), `${moment(tick * step, step)} s`];
    context.fillRect(x, 0, 1, 6);
    if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, 12);
  }
}
