// What agents remember about the user, who can correct and forget it.

import { call, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { ask, iconButton, report } from "../lib/widgets.js";
import { t } from "./texts.js";

/** @typedef {{namespace: string[], key: string, value: {fact?: unknown}}} Item */

const PAGE = 100;

/**
 * An item of another shape shows as its JSON, as it does to the model.
 * @param {Item} item
 */
function textOf({ value }) {
  return typeof value.fact === "string" ? value.fact : pretty(value);
}

/** @param {AbortSignal} signal */
async function allFacts(signal) {
  /** @type {Item[]} */
  const all = [];
  for (;;) {
    const { items } = await post("store/items/search", { namespace_prefix: ["facts"], limit: PAGE, offset: all.length }, signal);
    all.push(...items);
    if (items.length < PAGE) return all;
  }
}

/**
 * Opens the list of facts.
 * @param {AbortSignal} signal
 */
export async function showFacts(signal) {
  const list = h("ul");
  const load = async () => {
    const items = await allFacts(signal);
    fill(list, items.length ? items.map(row) : h("li", { class: "empty" }, t("noFacts")));
  };

  /** @param {Item} item */
  async function correct(item) {
    const input = h("input", { class: "input", "aria-label": t("fact"), value: textOf(item), required: true, pattern: ".*\\S.*" });
    if (!(await ask({ title: t("correct"), confirm: t("save") }, input))) return;
    await call("PUT", "store/items", { namespace: item.namespace, key: item.key, value: { fact: input.value.trim() } });
    await load();
  }

  /** @param {Item} item */
  async function forget(item) {
    if (!(await ask({ title: t("forgetTitle"), confirm: t("forget"), danger: true }, h("p", null, textOf(item))))) return;
    await call("DELETE", "store/items", { namespace: item.namespace, key: item.key });
    await load();
  }

  /** @param {Item} item */
  function row(item) {
    return h("li", { class: "row" },
      h("span", { class: "grow plain" }, textOf(item)),
      iconButton("edit", t("correct"), () => correct(item).catch(report)),
      iconButton("trash", t("forget"), () => forget(item).catch(report)));
  }

  await load();
  const dialog = h("dialog", { class: "facts", "aria-label": t("facts"), onclose: () => dialog.remove() },
    h("div", { class: "stack" },
      h("h2", null, t("facts")),
      h("p", { class: "muted" }, t("factsText")),
      list,
      h("div", { class: "actions" }, h("button", { class: "btn", autofocus: true, onclick: () => dialog.close() }, t("close")))));
  signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}
