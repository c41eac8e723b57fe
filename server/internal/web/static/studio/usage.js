// The usage page: cost and tokens by day, and by agent and model.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatNumber, language } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { href } from "../lib/router.js";
import { cost } from "./figures.js";
import { t } from "./texts.js";

const PERIODS = [7, 30, 90];
const DAY_MS = 86_400_000;
const dates = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", timeZone: "UTC" });
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const compact = new Intl.NumberFormat(language, { notation: "compact" });

/**
 * @typedef {import("./figures.js").Usage & {day: string, agent: string, model: string}} Line
 * @typedef {ReturnType<typeof sum>} Sum
 */

/** @param {Line[]} lines */
function sum(lines) {
  const add = (/** @type {(line: Line) => number} */ of) => lines.reduce((total, line) => total + of(line), 0);
  return {
    calls: add((line) => line.calls), input: add((line) => line.input_tokens), output: add((line) => line.output_tokens),
    known: add((line) => line.cost_usd ?? 0), unpriced: lines.some((line) => line.cost_usd === null),
  };
}

/** Returns a round number for the top of a chart. @param {number} most */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(most));
  return most > 0 ? unit * ([1, 2, 4, 6, 8].find((factor) => factor * unit >= most) ?? 10) : 0;
}

/**
 * @param {object} chart
 * @param {string} chart.title
 * @param {{day: string, total: Sum}[]} chart.days
 * @param {(total: Sum) => number[]} chart.parts a day's bar, from the bottom up
 * @param {(value: number) => string} chart.scale
 * @param {(total: Sum) => string} chart.describe
 * @param {(total: Sum) => boolean} [chart.unknown]
 * @param {[style: string, label: string][]} chart.legend
 */
function chart({ title, days, parts, scale, describe, unknown, legend }) {
  const top = ceiling(Math.max(...days.map(({ total }) => parts(total).reduce((a, b) => a + b))));
  const date = (/** @type {string} */ day) => dates.format(new Date(day));
  const reading = h("span", { class: "grow muted small reading", "aria-hidden": true });
  const column = (/** @type {{day: string, total: Sum}} */ { day, total }) => {
    const label = `${date(day)}: ${describe(total)}`;
    const read = () => fill(reading, label);
    return h("div", { class: "column", onpointerenter: read, onfocus: read, ...(total.calls > 0 && { role: "img", tabindex: 0, "aria-label": label }) },
      parts(total).map((value, i) => value > 0 && h("span", { class: `part-${i}`, style: { height: `${(100 * value) / top}%` } })),
      unknown?.(total) && h("span", { class: "unpriced" }));
  };
  return h("section", { class: "card stack chart" },
    h("div", { class: "row" }, h("h2", null, title), reading),
    h("div", { class: "plot muted small" },
      h("div", { class: "scale", "aria-hidden": true }, [top, top / 2, 0].map((value) => h("span", null, top > 0 && scale(value)))),
      h("div", { class: "columns", onpointerleave: () => fill(reading) }, days.map(column)),
      h("div", { class: "axis", "aria-hidden": true }, [0, days.length >> 1, days.length - 1].map((i) => h("span", null, date(days[i].day))))),
    legend.length > 0 && h("div", { class: "row wrap muted small legend" }, legend.map(([style, label]) => h("span", { class: "row" }, h("span", { class: style }), label))));
}

/** @param {Line[]} lines */
function table(lines) {
  const groups = [...Map.groupBy(lines, (line) => JSON.stringify([line.agent, line.model])).values()].map((group) => ({ ...group[0], total: sum(group) }));
  groups.sort((a, b) => b.total.known - a.total.known || b.total.input - a.total.input);
  const headings = /** @type {const} */ (["agent", "model", "calls", "inputTokens", "outputTokens", "cost"]);
  const cells = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ texts) => h("tr", null, texts.map((text, i) => h(tag, { class: i > 1 && "number" }, text)));
  return h("div", { class: "card usage-table", tabindex: 0 }, h("table", { class: "table" },
    h("thead", null, cells("th", headings.map((name) => t(name)))),
    h("tbody", null, groups.map(({ agent, model, total }) => cells("td", [agent, model, ...[total.calls, total.input, total.output].map(formatNumber), cost(total.known, total.unpriced)])))));
}

/** @param {HTMLElement} element @param {import("../lib/router.js").Route} route */
export async function usagePage(element, { query, signal }) {
  const period = PERIODS.find((days) => String(days) === query.get("days")) ?? 30;
  const range = Array.from({ length: period }, (_, i) => new Date(Date.now() - (period - 1 - i) * DAY_MS).toISOString().slice(0, 10));
  /** @type {Line[]} */
  const lines = await get(path`usage?from=${range[0]}`, signal);
  const days = range.map((day) => ({ day, total: sum(lines.filter((line) => line.day === day)) }));
  const all = sum(lines);
  const tile = (/** @type {string} */ name, /** @type {string} */ value) => {
    const [figure, rest] = value.split(" + ");
    return h("div", { class: "card" }, h("dt", { class: "muted" }, name), h("dd", null, figure, rest && [" ", h("span", { class: "muted small truncate" }, `+ ${rest}`)]));
  };
  fill(element, h("div", { class: "page" }, h("div", { class: "stack usage" },
    h("div", { class: "row wrap" },
      h("div", { class: "grow" }, h("h1", null, t("usage")), h("p", { class: "muted" }, t("usageHint"))),
      h("nav", { class: "tabs", "aria-label": t("period") },
        PERIODS.map((count) => h("a", { href: href(["usage"], { days: String(count) }), "aria-current": count === period ? "page" : null }, t("days", { count }))))),
    lines.length === 0 ? h("div", { class: "empty" }, icon("spark"), t("noUsage")) : [
      h("dl", { class: "tiles" },
        tile(t("cost"), cost(all.known, all.unpriced)), tile(t("calls"), formatNumber(all.calls)),
        tile(t("inputTokens"), formatNumber(all.input)), tile(t("outputTokens"), formatNumber(all.output))),
      h("div", { class: "charts" },
        chart({
          title: t("cost"), days, parts: (total) => [total.known], scale: (value) => `$${digits.format(value)}`, describe: (total) => cost(total.known, total.unpriced),
          unknown: (total) => total.unpriced, legend: all.unpriced ? [["unpriced", t("unpriced")]] : [],
        }),
        chart({
          title: t("tokens"), days, parts: (total) => [total.input, total.output], scale: (value) => compact.format(value),
          describe: (total) => t("tokensInOut", { input: formatNumber(total.input), output: formatNumber(total.output) }),
          legend: [["part-0", t("inputTokens")], ["part-1", t("outputTokens")]],
        })),
      table(lines),
    ])));
}
