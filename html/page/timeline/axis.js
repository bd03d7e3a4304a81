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

/** Round moments, about 100 pixels apart or more. @param {Span} span @param {number} width */
export function ticks({ start, end }, width) {
  const least = Math.max(((end - start) * 100) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const found = [];
  for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
    found.push({
      x: Math.floor(xOf({ start, end, width }, tick * step)),
      text: `${moment(tick * step, step)} s`,
    });
  }
  return found;
}

/** @param {CanvasRenderingContext2D} context @param {Span} span @param {number} width @param {number} height */
export function drawAxis(context, span, width, height) {
  context.fillStyle = colour("paper");
  context.fillRect(0, 0, width, height);
  for (const { x, text } of ticks(span, width)) {
    context.fillStyle = colour("line");
    context.fillRect(x, 0, 1, height);
    context.fillStyle = colour("faint");
    if (x + 5 + context.measureText(text).width < width) context.fillText(text, x + 5, height / 2 + 1);
  }
}
