// A thread's checkpoints, the newest first, with their branches and what each changed.

import { fill, h, keepFocus, svg } from "../lib/dom.js";
import { formatNumber, formatTime, language } from "../lib/i18n.js";
import { iconButton, report } from "../lib/widgets.js";
import { nodeList } from "./controls.js";
import { t } from "./texts.js";
import { valueView } from "./values.js";

/** @typedef {import("./thread.js").Checkpoint} Checkpoint */

const LANE = 14;
const MAX_LANES = 8;
/** How far below its row's top a checkpoint's dot is. */
const DOT = 22;
const clock = new Intl.DateTimeFormat(language, { timeStyle: "medium" });

/** Returns a drawing for each row, which join up as the tree of branches. @param {Checkpoint[]} checkpoints */
function rails(checkpoints) {
  /** The checkpoint that each lane is on its way down to. @type {string[]} */
  const lanes = [];
  const x = (/** @type {number} */ lane) => (Math.min(lane, MAX_LANES - 1) + 1) * LANE;
  const drawings = checkpoints.map(({ checkpoint_id: id, parent_id: parent = "" }) => {
    const own = [lanes.indexOf(id), lanes.indexOf(""), lanes.length].find((lane) => lane >= 0) ?? 0;
    const parts = lanes.map((target, lane) => {
      const tint = `lane-${lane % 4}`;
      if (target !== id) return target && svg("line", { class: tint, x1: x(lane), x2: x(lane), y1: 0, y2: "100%" });
      lanes[lane] = "";
      return svg("path", { class: tint, d: `M${x(lane)} 0Q${x(lane)} ${DOT} ${x(own)} ${DOT}` });
    });
    lanes[own] = parent;
    return svg("svg", { class: "rail", "aria-hidden": true }, parts,
      parent && svg("line", { class: `lane-${own % 4}`, x1: x(own), x2: x(own), y1: DOT, y2: "100%" }),
      svg("circle", { class: `lane-${own % 4}`, cx: x(own), cy: DOT, r: 4 }));
  });
  return { drawings, width: x(lanes.length - 1) + LANE };
}

/** @param {import("./thread.js").Change} change */
function changeView({ field, before, after, added, removed }) {
  const line = (/** @type {"added" | "removed"} */ kind, /** @type {unknown} */ value) =>
    h("div", { class: ["diff", kind] }, h("span", { class: "sign", role: "img", "aria-label": t(kind) }, kind === "added" ? "+" : "−"), h("div", { class: "grow value" }, valueView(value, 1)));
  const items = (/** @type {"added" | "removed"} */ kind, /** @type {import("./thread.js").Items} */ { count, last }) =>
    [count > last.length && h("div", { class: "muted small" }, t("hidden", { count: formatNumber(count - last.length) })), ...last.map((item) => line(kind, item))];
  return h("div", { class: "change" }, h("span", { class: "key" }, field),
    h("div", { class: "grow" }, added && removed ? [items("removed", removed), items("added", added)] : [before !== null && before !== "" && line("removed", before), line("added", after)]));
}

/** @param {Checkpoint} checkpoint */
function titleOf({ source, ran }) {
  if (source === "loop") return nodeList(ran);
  return t(source === "input" ? "beforeInput" : source);
}

/** @param {import("./workbench.js").Bench} bench */
export function timelineView({ thread, place, link, go }) {
  const list = h("ol", { class: "timeline" });
  const earlier = h("button", { class: "btn small earlier", onclick: () => thread.loadEarlier().catch(report) }, t("earlier"));
  /** What the user has unfolded outlasts each refresh. @type {Map<string, HTMLElement>} */
  const bodies = new Map();

  /** @param {Checkpoint} c @param {SVGElement} rail @param {boolean} current whether the latest checkpoint descends from it */
  const row = (c, rail, current) => {
    const id = c.checkpoint_id;
    const chosen = id === place.at;
    const body = bodies.get(id) ?? h("div", { class: "changes" }, c.changes.map(changeView), !c.changes.length && c.source === "loop" && h("span", { class: "muted small" }, t("noChange")));
    bodies.set(id, body);
    const rerun = () => thread.start({ checkpoint_id: id }).then(() => go({ at: "" }), report);
    return h("li", { class: ["checkpoint", chosen && "chosen", !current && "aside"], "data-step": c.step }, rail,
      h("div", { class: "row" },
        h("a", { class: "title truncate", href: link({ at: chosen ? "" : id }), "data-key": id, "aria-current": chosen || null }, titleOf(c)),
        id === thread.head && h("span", { class: "badge accent" }, t("head")),
        !current && h("span", { class: "badge" }, t("otherBranch")),
        h("span", { class: "grow" }),
        h("div", { class: "tools" },
          iconButton("search", t("showState"), () => go({ tab: "state", at: id }), { "data-key": `${id}:state` }),
          iconButton("edit", t("editAndFork"), () => go({ tab: "state", at: id, edit: "1" }), { "data-key": `${id}:edit`, disabled: thread.running }),
          iconButton("branch", t("rerun"), rerun, { "data-key": `${id}:rerun`, disabled: thread.running || !c.next.length }))),
      h("div", { class: "muted small about" },
        [t("stepNumber", { step: c.step }), " · "], h("time", { datetime: c.created_at, title: formatTime(c.created_at) }, clock.format(new Date(c.created_at))),
        c.next.length > 0 && c.source !== "input" && ` · ${t("next", { nodes: nodeList(c.next) })}`),
      body);
  };
  return {
    element: h("div", null, list, earlier),
    update() {
      const { drawings, width } = rails(thread.checkpoints);
      let ancestor = thread.head;
      list.style.setProperty("--rail", `${width}px`);
      keepFocus(list, () => fill(list, thread.checkpoints.map((c, i) => {
        const current = c.checkpoint_id === ancestor;
        if (current) ancestor = c.parent_id ?? "";
        return row(c, drawings[i], current || c.checkpoint_id > thread.head);
      })));
      earlier.hidden = !thread.more;
    },
  };
}
