// The Chat area: the list of threads, beside a new or an open one.

import { call, path, post } from "../lib/api.js";
import { fill, h, loadStyle } from "../lib/dom.js";
import { href } from "../lib/router.js";
import { iconButton, report } from "../lib/widgets.js";
import { composer } from "./composer.js";
import { Conversation, saying } from "./conversation.js";
import { sidebar } from "./sidebar.js";
import { t } from "./texts.js";

await loadStyle(new URL("chat.css", import.meta.url));

/**
 * Returns the agent for a thread that has none yet, if any can chat.
 * @param {import("../lib/router.js").Session} session
 */
function firstAgent({ agents, default_agent }) {
  return (agents.find(({ id, chat }) => chat && id === default_agent) ?? agents.find(({ chat }) => chat))?.id ?? "";
}

/**
 * Returns the page that starts a thread.
 * @param {import("../lib/router.js").Session} session
 * @param {() => void} onStart
 */
function welcome(session, onStart) {
  const agents = session.agents.filter(({ chat }) => chat);
  if (!agents.length) return { element: h("div", { class: "empty" }, t("noAgents")), focus() {} };
  const about = h("p", { class: "muted" });
  /** @type {() => void} */
  const describe = () => fill(about, agents.find(({ id }) => id === picker.value)?.description);
  const picker = h("select", { class: "input", "aria-label": t("agent"), value: firstAgent(session), onchange: describe }, agents.map(({ id }) => h("option", null, id)));
  describe();
  const box = composer(async (text) => {
    let id = "";
    try {
      const title = [...text.trim().replace(/\s+/g, " ")].slice(0, 80).join("");
      id = (await post("threads", { metadata: { title } })).thread_id;
      await post(path`threads/${id}/runs`, { assistant_id: picker.value, ...saying(text) });
      location.hash = href(["chat", id]);
      return true;
    } catch (error) {
      report(error);
      if (id) await call("DELETE", path`threads/${id}`).catch(report);
      return false;
    } finally {
      onStart();
    }
  });
  return { element: h("div", { class: "welcome stack" }, h("h2", null, t("welcome")), box.element, h("div", { class: "row" }, picker, about)), focus: box.focus };
}

/** @type {import("../lib/router.js").Area["mount"]} */
export function mount(element, route) {
  const { session, signal } = route;
  let current = "";
  let life = new AbortController();
  const title = h("h1", { class: "truncate" });
  const agent = h("span", { class: "badge", hidden: true });
  const body = h("div", { class: "area" });

  const onThread = (/** @type {import("./sidebar.js").Thread} */ thread) => {
    if (thread.id !== current) return;
    title.textContent = thread.title || t("untitled");
    document.title = `${title.textContent} · Weft`;
    agent.textContent = thread.graph;
    agent.hidden = !thread.graph;
    if (session.agents.some(({ id, chat }) => id === thread.graph && !chat)) fill(body, h("div", { class: "empty" }, t("notChat")));
  };
  const list = sidebar(signal, onThread);
  const drawer = (/** @type {boolean} */ open) => {
    if (element.classList.contains("drawer") === open) return;
    element.classList.toggle("drawer", open);
    menu.ariaExpanded = String(open);
    (open ? list.element.querySelector("a") : menu)?.focus();
  };
  const menu = iconButton("menu", t("threads"), () => drawer(true), { class: "btn ghost square menu", "aria-expanded": false });
  element.addEventListener("keydown", ({ key }) => key === "Escape" && drawer(false));
  list.element.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && drawer(false));
  fill(element, list.element, h("div", { class: "scrim", onclick: () => drawer(false) }),
    h("section", { class: "chat" }, h("header", { class: "row" }, menu, title, agent), body));

  /** @type {import("../lib/router.js").Update} */
  const show = ({ path: parts }) => {
    life.abort();
    life = new AbortController();
    current = parts[1] ?? "";
    list.select(current);
    title.textContent = current ? "" : t("newChat");
    document.title = "Weft";
    agent.hidden = true;
    if (current) return fill(body, new Conversation(current, firstAgent(session), AbortSignal.any([signal, life.signal]), { onThread, onChange: list.refresh }).element);
    const page = welcome(session, list.refresh);
    fill(body, page.element);
    page.focus();
  };
  show(route);
  return show;
}
