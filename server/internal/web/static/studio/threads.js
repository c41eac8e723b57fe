// The list of an agent's threads.

import { post } from "../lib/api.js";
import { fill, h, keepFocus } from "../lib/dom.js";
import { language } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { steady } from "../lib/pointer.js";
import { href } from "../lib/router.js";
import { report } from "../lib/widgets.js";
import { t } from "./texts.js";

const PAGE = 30;
const times = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

/** @type {Record<string, "running" | "interrupted" | "error" | undefined>} */
const statuses = { busy: "running", interrupted: "interrupted", error: "error" };

/** @param {"running" | "interrupted" | "error" | "paused" | "done"} status */
export function statusBadge(status) {
  return h("span", { class: ["badge", { running: "accent", interrupted: "warn", paused: "warn", error: "danger", done: "ok" }[status]] }, t(status));
}

/** @param {string} agent @param {AbortSignal} signal */
export function threadList(agent, signal) {
  /** @type {{thread_id: string, status: string, updated_at: string, metadata: {title?: unknown}}[]} */
  let threads = [];
  let current = "";
  let latest = 0;
  const list = h("div", { class: "thread-list" });
  const more = h("button", { class: "btn ghost small", hidden: true, onclick: () => read(threads.length) }, t("more"));

  const draw = () => keepFocus(list, () => fill(list, threads.length === 0 && h("p", { class: "muted small" }, t("noThreads")),
    threads.map(({ thread_id: id, status, updated_at, metadata }) => {
      const shown = statuses[status];
      return h("a", { href: href(["studio", agent], { thread: id }), "data-key": id, "aria-current": id === current || null },
        h("div", { class: "truncate" }, (typeof metadata.title === "string" && metadata.title) || id),
        h("div", { class: "row muted small" }, h("span", { class: "grow truncate" }, times.format(new Date(updated_at))), shown && statusBadge(shown)));
    })));
  const read = async (offset = 0) => {
    const turn = ++latest;
    try {
      const query = { metadata: { graph_id: agent }, sort_by: "updated_at", offset, limit: PAGE + 1, select: ["thread_id", "status", "updated_at", "metadata"] };
      const page = await post("threads/search", query, signal);
      await steady(".thread-list");
      if (turn !== latest) return;
      threads = [...new Map([...threads.slice(0, offset), ...page.slice(0, PAGE)].map((thread) => [thread.thread_id, thread])).values()];
      more.hidden = page.length <= PAGE;
      draw();
    } catch (error) {
      report(error);
    }
  };
  const wanted = h("input", { class: "input", required: true, placeholder: t("openById"), "aria-label": t("openById") });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = href(["studio", agent], { thread: wanted.value.trim() });
    wanted.value = "";
  };
  read();
  return {
    element: h("nav", { class: "studio-threads", "aria-label": t("threads") },
      h("a", { class: "btn", href: href(["studio", agent]) }, icon("plus"), t("newThread")), h("form", { onsubmit }, wanted), list, more),
    refresh: () => read(),
    /** @param {string} id */
    choose(id) {
      current = id;
      if (threads.length) draw();
    },
  };
}
