// Two evaluations side by side, case by case, at #/evaluations?before=ID&after=ID.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dictionary, formatNumber, formatTime } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { href } from "../lib/router.js";
import { messageOf, notice } from "../lib/widgets.js";
import { cost, duration } from "./figures.js";
import { traceView } from "./trace.js";

const t = dictionary({
  evaluations: ["Evaluations", "评测"],
  hint: ["Each case of two evaluations, with what has changed first.", "逐个用例对比两次评测，有变化的排在前面。"],
  none: ["No evaluations yet. Run one on this server's database:", "还没有评测。请对此服务器的数据库运行："],
  before: ["Before", "之前"],
  after: ["After", "之后"],
  nothing: ["Nothing to compare with", "不对比"],
  passes: ["{passed} of {total} passed", "通过 {passed}/{total}"],
  interval: ["95% interval of its trials: {low}% to {high}%", "各次尝试的 95% 区间：{low}% 至 {high}%"],
  errors: ["Errors: {count}", "出错：{count}"],
  left: ["Unfinished: {count}", "未完成：{count}"],
  tokens: ["{count} tokens", "{count} 个 token"],
  passed: ["passed", "通过"],
  failed: ["failed", "未通过"],
  error: ["error", "出错"],
  unfinished: ["unfinished", "未完成"],
  absent: ["Not in this evaluation", "不在此次评测中"],
  regression: ["regression", "退步"],
  fixed: ["fixed", "已修复"],
  called: ["Called: {tools}", "调用了：{tools}"],
  trace: ["Trace", "追踪"],
  more: ["Show more", "显示更多"],
});

const CASES = 100;
const TONES = { passed: "ok", failed: "danger", error: "warn", unfinished: "" };

/**
 * @typedef {keyof typeof TONES} Status
 * @typedef {import("./figures.js").Usage} Usage
 * @typedef {{status: Status, reasons: string[], answer: string, tools: string[], usage: Usage, time_ms: number, thread_id?: string}} Trial
 * @typedef {{id: string, status: Status, input: string, trials: Trial[]}} Outcome
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} file
 * @property {string} agent
 * @property {string} model
 * @property {string} started_at
 * @property {number} passed
 * @property {number} failed
 * @property {number} errors
 * @property {number} unfinished
 * @property {[number, number]} [interval]
 * @property {Usage} usage
 * @property {number} time_ms
 * @typedef {Summary & {cases: Outcome[]}} Report
 * @typedef {{id: string, before?: Outcome, after?: Outcome, change: "regression" | "fixed" | ""}} Pair
 */

/** @param {{usage: Usage, time_ms: number}} of */
function spent({ usage, time_ms }) {
  const tokens = t("tokens", { count: formatNumber(usage.input_tokens + usage.output_tokens) });
  return [tokens, usage.cost_usd !== null && cost(usage.cost_usd, false), duration(time_ms)].filter(Boolean).join(" · ");
}

/** @param {Summary} s */
function passes(s) {
  return t("passes", { passed: s.passed, total: s.passed + s.failed + s.errors + s.unfinished });
}

/** @param {Summary} s */
function totals(s) {
  const [low, high] = s.interval?.map((share) => Math.round(100 * share)) ?? [];
  return [
    h("div", { class: "row wrap" }, h("b", { class: "passes" }, passes(s)),
      s.errors > 0 && h("span", { class: "badge warn" }, t("errors", { count: s.errors })),
      s.unfinished > 0 && h("span", { class: "badge" }, t("left", { count: s.unfinished }))),
    s.interval && h("p", { class: "muted small" }, t("interval", { low, high })),
    h("p", { class: "muted small" }, [s.file, s.agent, s.model].filter(Boolean).join(" · ")),
    h("p", { class: "muted small" }, spent(s)),
  ];
}

/** Pairs the cases by id, with regressions first, then fixes, then what still fails. @param {Report | undefined} before @param {Report} after */
function pairsOf(before, after) {
  const [earlier, later] = [before, after].map((report) => new Map(report?.cases.map((outcome) => [outcome.id, outcome])));
  const pairs = [...new Set([...later.keys(), ...earlier.keys()])].map((id) => {
    /** @type {Pair} */
    const pair = { id, before: earlier.get(id), after: later.get(id), change: "" };
    const move = `${pair.before?.status} ${pair.after?.status}`;
    if (move === "passed failed") pair.change = "regression";
    if (move === "failed passed") pair.change = "fixed";
    return pair;
  });
  const rank = (/** @type {Pair} */ { change, after }) => [change === "regression", change === "fixed", after?.status !== "passed", true].indexOf(true);
  return pairs.sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {"before" | "after"} name
 * @param {Outcome | undefined} outcome
 * @param {(trial: string) => string} traceLink
 */
function side(name, outcome, traceLink) {
  const label = h("span", { class: "side-name muted small" }, t(name));
  if (!outcome) return h("div", { class: ["side", name] }, label, h("p", { class: "muted" }, t("absent")));
  const { trials, status } = outcome;
  const trial = trials.find((one) => one.status === status) ?? trials[0];
  return h("div", { class: ["side", name] },
    h("div", { class: "row wrap" }, label,
      h("span", { class: ["badge", TONES[status]] }, t(status)),
      trials.length > 1 && h("span", { class: "small" }, `${trials.filter((one) => one.status === "passed").length}/${trials.length}`),
      h("span", { class: "grow muted small" }, spent(trial)),
      trial.thread_id && h("a", { class: "small", "data-trial": trial.thread_id, href: traceLink(trial.thread_id) }, t("trace"))),
    trial.reasons.length > 0 && h("ul", { class: "reasons" }, trial.reasons.map((reason) => h("li", null, reason))),
    trial.answer && h("p", { class: "answer", tabindex: 0 }, trial.answer),
    trial.tools.length > 0 && h("p", { class: "muted small" }, t("called", { tools: trial.tools.join(", ") })));
}

/**
 * Returns the list of cases, and what opens a trial's trace in it.
 * @param {Report | undefined} before
 * @param {Report} after
 * @param {(query: Record<string, string>) => string} link
 * @param {AbortSignal} signal
 */
function comparison(before, after, link, signal) {
  const pairs = pairsOf(before, after);
  const list = h("ol", { class: "stack" });
  const traceLink = (/** @type {string} */ trial) => link({ trial });
  const showMore = () => {
    for (const pair of pairs.splice(0, CASES)) {
      list.append(h("li", { class: "card stack case", "data-case": pair.id },
        h("div", { class: "row" }, h("h2", null, pair.id),
          pair.change && h("span", { class: ["badge", pair.change === "fixed" ? "ok" : "danger"] }, t(pair.change))),
        h("p", { class: "muted asked" }, (pair.after ?? pair.before)?.input),
        h("div", { class: "sides" }, before && side("before", pair.before, traceLink), side("after", pair.after, traceLink))));
    }
    more.hidden = pairs.length === 0;
  };
  const more = h("button", { class: "btn", onclick: showMore }, t("more"));
  showMore();

  const place = { trial: "", span: "" };
  /** @type {{frame: HTMLElement, anchor: HTMLAnchorElement, view: ReturnType<typeof traceView>} | undefined} */
  let opened;
  /** @param {string} trial @param {string} span */
  const open = (trial, span) => {
    const isNew = trial !== place.trial;
    if (isNew && opened) {
      opened.frame.remove();
      opened.anchor.href = traceLink(place.trial);
      opened = undefined;
    }
    Object.assign(place, { trial, span });
    const find = () => [...list.querySelectorAll("a")].find((a) => a.dataset.trial === trial);
    while (trial && !find() && pairs.length > 0) showMore();
    const anchor = find();
    if (isNew && anchor) {
      const thread = { url: path`ui/trials/${trial}`, version: trial, running: false, signal };
      const view = traceView({ thread, place, link: ({ span }) => link({ trial, span: span ?? "" }) });
      opened = { frame: h("div", { class: "studio trial-trace" }, view.element), anchor, view };
      anchor.closest("li")?.append(opened.frame);
      anchor.href = link({});
    }
    opened?.view.update(isNew);
  };
  return { elements: [list, more], open };
}

/** @param {HTMLElement} element @param {import("../lib/router.js").Route} first */
export async function evaluationsPage(element, first) {
  const { signal, session } = first;
  /** @type {Summary[]} */
  const all = await get("ui/evaluations", signal);
  all.sort((a, b) => Date.parse(b.started_at) - Date.parse(a.started_at));
  const body = h("div", { class: "stack" });
  const page = h("div", { class: "stack evaluations" }, h("div", null, h("h1", null, t("evaluations")), h("p", { class: "muted" }, t("hint"))));
  fill(element, h("div", { class: "page" }, page));
  if (all.length === 0) {
    page.append(h("div", { class: "empty" }, icon("check"), t("none"),
      h("code", { class: "code" }, `weft eval cases.jsonl${session.auth ? ` --user ${session.owner}` : ""}`)));
    return;
  }

  const link = (/** @type {Record<string, string>} */ query) => href(["evaluations"], { before: before.select.value, after: after.select.value, ...query });
  const column = (/** @type {"before" | "after"} */ name) => {
    const select = h("select", { class: "input", name, onchange: () => location.assign(link({})) },
      name === "before" && h("option", { value: "none" }, t("nothing")),
      all.map((s) => h("option", { value: s.id }, `${formatTime(s.started_at)} · ${passes(s)} · ${s.file}`)));
    const figures = h("div");
    return { select, figures, element: h("div", { class: "card stack" }, h("label", { class: "field" }, h("span", null, t(name)), select), figures) };
  };
  const [before, after] = [column("before"), column("after")];
  page.append(h("div", { class: "sides" }, before.element, after.element), body);

  /** @type {{key: string, ready: Promise<ReturnType<typeof comparison> | undefined>} | undefined} */
  let shown;
  /** @param {string} key @param {(Summary | undefined)[]} chosen */
  const load = async (key, chosen) => {
    try {
      const [earlier, later] = await Promise.all(chosen.map((s) => s && get(path`ui/evaluations/${s.id}`, signal)));
      if (shown?.key !== key) return;
      const made = comparison(earlier, later, link, signal);
      fill(before.figures, earlier && totals(earlier));
      fill(after.figures, totals(later));
      fill(body, made.elements);
      return made;
    } catch (error) {
      if (shown?.key === key) fill(body, notice("danger", messageOf(error)));
    }
  };
  /** @param {import("../lib/router.js").Route} route */
  const update = async ({ query }) => {
    const later = all.find(({ id }) => id === query.get("after")) ?? all[0];
    const previous = all.slice(all.indexOf(later) + 1).find(({ file }) => file === later.file);
    const earlier = query.has("before") ? all.find(({ id }) => id === query.get("before")) : previous;
    before.select.value = earlier?.id ?? "none";
    after.select.value = later.id;
    const key = link({});
    if (shown?.key !== key) shown = { key, ready: load(key, [earlier, later]) };
    (await shown.ready)?.open(query.get("trial") ?? "", query.get("span") ?? "");
  };
  update(first);
  return update;
}
