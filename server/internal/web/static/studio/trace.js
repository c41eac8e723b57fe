// The trace as a waterfall: each run's nodes and calls, on that run's time scale.

import { get, path } from "../lib/api.js";
import { fill, h, keepFocus } from "../lib/dom.js";
import { formatTime } from "../lib/i18n.js";
import { pretty } from "../lib/json.js";
import { steady } from "../lib/pointer.js";
import { copyButton, messageOf, notice } from "../lib/widgets.js";
import { duration, spending } from "./figures.js";
import { t } from "./texts.js";
import { valueView } from "./values.js";

const RUNS = 10;
const ROWS = 300;

/**
 * @typedef {object} Span
 * @property {string} id
 * @property {"run" | "update" | "node" | "graph" | "model" | "tool" | "record"} kind
 * @property {string} name
 * @property {"done" | "error" | "interrupted" | "unfinished"} status
 * @property {string} start
 * @property {number} latency_ms
 * @property {number} [first_token_ms]
 * @property {import("./figures.js").Usage} [usage]
 * @property {boolean} [usage_estimated]
 * @property {number} [retries]
 * @property {boolean} [void]
 * @property {string} [error]
 * @property {{next: string, reason: string}} [route]
 * @property {unknown[]} [interrupts]
 * @property {unknown[]} [answers]
 * @property {Span[]} [children]
 */

/** @param {Span} span @returns {{span: Span, depth: number}[]} */
function flatten(span, depth = 0) {
  return [{ span, depth }, ...(span.children ?? []).flatMap((child) => flatten(child, depth + 1))];
}

/** @param {string} title @param {unknown} value */
function part(title, value) {
  return value !== undefined && h("section", null,
    h("div", { class: "row" }, h("h3", { class: "grow" }, title), copyButton(() => pretty(value))),
    h("div", { class: "value" }, valueView(value)));
}

/** @param {import("./thread.js").Thread} thread @param {Span} span */
function detail(thread, span) {
  const facts = [
    t(span.status), duration(span.latency_ms), span.first_token_ms !== undefined && t("firstToken", { time: duration(span.first_token_ms) }),
    span.usage && spending(span.usage), span.usage_estimated && t("estimated"), span.retries && t("retries", { count: span.retries }), span.void && t("void"),
  ];
  const element = h("div", { class: "span-detail stack" },
    h("p", { class: "muted small" }, facts.filter(Boolean).join(" · ")),
    span.error && notice("danger", span.error),
    span.route && h("p", null, `→ ${span.route.next}: ${span.route.reason}`),
    part(t("questions"), span.interrupts), part(t("answers"), span.answers));
  if (["model", "tool", "record"].includes(span.kind)) {
    get(thread.url + path`/trace/${span.id}`, thread.signal).then(
      (call) => element.append(part(t("request"), call?.request) || "", part(t("result"), call?.result) || ""),
      (error) => element.append(notice("danger", messageOf(error))));
  }
  return element;
}

/** @param {import("./workbench.js").Bench} bench */
export function traceView({ thread, place, link }) {
  const element = h("div", { class: "stack padded" });
  /** @type {{runs: Span[], usage: import("./figures.js").Usage} | undefined} */
  let trace;
  let version = "";
  let loading = false;
  let runs = RUNS;
  /** How many rows of each long run are shown. @type {Map<string, number>} */
  const limits = new Map();
  /** @type {{key: string, element: HTMLElement} | undefined} */
  let opened;

  /** @param {Span} run @param {{span: Span, depth: number}} entry */
  const row = (run, { span, depth }) => {
    const share = (/** @type {number} */ ms) => `${(100 * ms) / Math.max(run.latency_ms, 1)}%`;
    const chosen = span.id === place.span;
    const key = `${span.id} ${span.status}`;
    if (chosen && opened?.key !== key) opened = { key, element: detail(thread, span) };
    return h("li", null,
      h("a", { class: "span", "data-kind": span.kind, "data-status": span.status, "data-key": span.id, href: link({ span: chosen ? "" : span.id }), "aria-expanded": chosen },
        h("span", { class: "truncate", title: span.name, style: { "padding-left": `${Math.min(depth, 8) * 0.7}rem` } },
          h("span", { class: "kind" }, t(`kind_${span.kind}`)), span.name, span.status !== "done" && h("span", { class: "sr-only" }, ` ${t(span.status)}`)),
        h("span", { class: "track" }, h("span", { class: "bar", style: { left: share(Date.parse(span.start) - Date.parse(run.start)), width: share(span.latency_ms) } })),
        h("span", { class: "took" }, duration(span.latency_ms))),
      chosen && opened?.element);
  };
  /** @param {Span} run */
  const waterfall = (run) => {
    const rows = flatten(run);
    const limit = Math.max(limits.get(run.id) ?? ROWS, rows.findIndex(({ span }) => span.id === place.span) + 1);
    const more = () => {
      limits.set(run.id, limit + ROWS);
      draw();
    };
    return h("section", { class: "waterfall" },
      h("div", { class: "row wrap muted small" }, h("span", { class: "grow" }, formatTime(run.start)), run.usage && spending(run.usage)),
      h("ol", null, rows.slice(0, limit).map((entry) => row(run, entry))),
      rows.length > limit && h("button", { class: "link", onclick: more }, t("more")));
  };
  const draw = () => keepFocus(element, () => {
    if (!trace) return;
    const newest = trace.runs.toReversed();
    if (place.span) runs = Math.max(runs, newest.findIndex((run) => flatten(run).some(({ span }) => span.id === place.span)) + 1);
    const earlier = () => {
      runs += RUNS;
      draw();
    };
    fill(element,
      trace.usage.calls > 0 && h("p", null, h("b", null, t("total")), ` ${spending(trace.usage)}`),
      newest.slice(0, runs).map(waterfall),
      newest.length > runs && h("button", { class: "btn small", "data-key": ":earlier", onclick: earlier }, t("earlier")));
  });
  const update = async () => {
    draw();
    const wanted = `${thread.head} ${thread.status}`;
    if (wanted === version || loading) return;
    [version, loading] = [wanted, true];
    try {
      trace = await get(`${thread.url}/trace`, thread.signal);
    } catch (error) {
      trace = undefined;
      fill(element, notice("danger", messageOf(error)));
    }
    await steady(".inspector-body");
    loading = false;
    if (!thread.signal.aborted) await update(); // the thread may have moved on meanwhile
  };
  return { element, update };
}
