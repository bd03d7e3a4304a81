// The lines around a site, with times in the margin.

import { swatch } from "#activities";
import { element, empty, fill } from "#dom";
import { selectionControls } from "#selection";
import { get, set } from "#state";
import { grouped, tallySelection } from "#tally";
import { count, duration, most } from "#units";

/** @typedef {import("#tally").Sum} Sum */
const MOST_SITES = 200;

/** @param {Model} model @param {Facts["names"]["sites"][number]} site */
function listing(model, { file, line }) {
  const lines = model.sources?.find(([path]) => path === file)?.[1];
  if (!model.sources) return empty("Source text was left out of this page (--no-source).");
  if (!lines) return empty(`${file} could not be read where this page was written.`);
  const { sites } = model.names;
  const tally = tallySelection(model);
  const sums = grouped(model, tally, (_, site) => (sites[site].file === file ? sites[site].line : null));
  const longest = most([...sums.values()].map((sum) => sum.once));
  const rows = lines.map(([number, text], index) => {
    const sum = sums.get(number);
    const heat = `background-size: ${(100 * (sum?.once ?? 0)) / longest || 0}% 100%`;
    const follows = index === 0 || lines[index - 1][0] === number - 1;
    return element(
      "tr",
      { class: !follows && "skip", "aria-current": number === line },
      element("td", { class: "heat", style: heat, "data-value": sum?.once ?? 0 }, sum && duration(sum.once)),
      element("td", {}, sum && sum.waiting > 0 && duration(sum.waiting)),
      element("td", {}, sum && count(sum.calls)),
      element("td", { class: "number" }, String(number)),
      element("td", { class: "text" }, text),
    );
  });
  const labels = ["Time", "Waiting", "Calls", "Line"].map((label) => element("th", {}, label));
  const head = element("thead", {}, element("tr", {}, ...labels, element("th", { class: "name" }, file)));
  const body = element("tbody");
  fill(body, rows);
  return element("table", { class: "listing" }, head, body);
}

/** @type {View} */
export function source(root, model) {
  const { sites, nodes, functions } = model.names;
  const selection = selectionControls(model, true);
  const [list, content] = [element("div", { class: "sites" }), element("div", { class: "scroller" })];
  root.append(
    element("div", { class: "tools" }, ...selection.controls),
    element("div", { class: "columns" }, list, content),
  );
  return () => {
    selection.refresh();
    const sums = grouped(model, tallySelection(model), (node, site) =>
      sites[site].file && sites[site].line !== null ? `${site} ${nodes[node].callee}` : null,
    );
    const longest = [...sums].sort(([, one], [, other]) => other.once - one.once).slice(0, MOST_SITES);
    const chosen = parseInt(sites[parseInt(get("site"))]?.file ? get("site") : longest[0]?.[0]);
    const buttons = longest.map(([id, { once }]) => {
      const [site, callee] = id.split(" ").map(Number);
      return element(
        "button",
        { "data-id": id, "aria-pressed": String(site === chosen), click: () => set({ site }) },
        element("span", {}, swatch(functions[callee].activity), functions[callee].name),
        element("b", {}, duration(once)),
        element("small", {}, sites[site].position),
      );
    });
    fill(list, buttons);
    const none = "No call has a source line. Build the program with -g to get them.";
    fill(content, [sites[chosen] ? listing(model, sites[chosen]) : empty(none)]);
    content.querySelector("[aria-current]")?.scrollIntoView({ block: "center" });
  };
}
