// The whole state at a checkpoint, and the editor that forks from it.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { pretty } from "../lib/json.js";
import { copyButton, messageOf, notice, report } from "../lib/widgets.js";
import { parseField } from "./form.js";
import { t } from "./texts.js";
import { valueView } from "./values.js";

/**
 * Returns the write that turns a conversation into its edited form. It leaves the
 * untouched messages alone, as the page lacks what a provider keeps in them.
 * @param {any[]} before
 * @param {any[]} after
 */
function conversationWrite(before, after) {
  const old = new Map(before.map((message) => [message.id, JSON.stringify(message)]));
  const ids = new Set(after.map((message) => message?.id));
  const inPlace = before.filter(({ id }) => ids.has(id)).every(({ id }, i) => after[i]?.id === id);
  if (!inPlace) return { __overwrite__: after };
  return [
    ...before.filter(({ id }) => !ids.has(id)).map(({ id }) => ({ type: "remove", id })),
    ...after.filter((message) => old.get(message?.id) !== JSON.stringify(message)),
  ];
}

/** @param {import("./workbench.js").Bench} bench @param {string} checkpoint @param {Record<string, any>} values */
function editor({ thread, drawing, stateFields, go, link }, checkpoint, values) {
  const fields = [...new Set([...Object.keys(values), ...stateFields])].map((name) => {
    const value = values[name];
    const text = Object.hasOwn(values, name) ? pretty(value) : "";
    const rows = Math.min(text.split("\n", 16).length + Math.floor(text.length / 300), 16);
    return { name, value, text, control: h("textarea", { class: "input mono", name, rows, spellcheck: "false", placeholder: t("unset"), value: text }) };
  });
  const asNode = h("select", { class: "input" }, h("option", { value: "" }, t("lastNode")), drawing.nodes.map((node) => h("option", { value: node }, node)));
  const problem = h("div", { class: "problem" });
  const andRun = h("button", { class: "btn primary" }, icon("play"), t("forkAndRun"));
  const writes = () => Object.fromEntries(fields.flatMap(({ name, value, text, control }) => {
    if (control.value === text) return [];
    const edited = parseField(name, control.value);
    if (pretty(edited) === text) return [];
    return [[name, drawing.conversations.includes(name) && Array.isArray(edited) ? conversationWrite(value ?? [], edited) : { __overwrite__: edited }]];
  }));
  let busy = false;
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await thread.edit(checkpoint, writes(), asNode.value);
      go({ tab: "", at: "", edit: "" });
      if (event.submitter === andRun && thread.pending.length) thread.start({}).catch(report);
    } catch (error) {
      fill(problem, notice("danger", messageOf(error)));
    }
    busy = false;
  };
  return h("form", { class: "stack editor", "aria-label": t("editAndFork"), onsubmit },
    h("p", { class: "muted" }, t("editHint")),
    fields.map(({ name, control }) => h("label", { class: "field" }, h("span", null, name), control)),
    h("label", { class: "field" }, h("span", null, t("asNode")), asNode),
    problem,
    h("div", { class: "actions" }, h("a", { class: "btn ghost", href: link({ edit: "" }) }, t("cancel")), h("button", { class: "btn" }, icon("branch"), t("fork")), andRun));
}

/** @param {import("./workbench.js").Bench} bench */
export function stateView(bench) {
  const { thread, place, link } = bench;
  const element = h("div", { class: "stack padded" });
  let shown = "";
  return {
    element,
    async update() {
      const id = place.at || thread.head;
      const editing = Boolean(place.edit);
      const wanted = JSON.stringify([id, editing, !editing && [thread.status, thread.head]]);
      if (wanted === shown) return;
      shown = wanted;
      try {
        const { values, metadata } = await get(thread.url + (id === thread.head ? "/state" : path`/state/${id}`), thread.signal);
        if (wanted !== shown) return;
        fill(element,
          h("div", { class: "row wrap" },
            h("h2", null, t("stateAt", { step: metadata.step })),
            id === thread.head && h("span", { class: "badge accent" }, t("head")),
            h("span", { class: "grow" }),
            !editing && [
              id !== thread.head && h("a", { class: "btn ghost small", href: link({ at: "" }) }, t("toLatest")),
              copyButton(() => pretty(values)),
              !thread.running && h("a", { class: "btn small", href: link({ at: id, edit: "1" }) }, icon("edit"), t("editAndFork")),
            ]),
          editing ? editor(bench, id, values) : h("div", { class: "value state" }, valueView(values, 3)));
        if (editing) element.querySelector("textarea")?.focus();
      } catch (error) {
        if (wanted === shown) fill(element, notice("danger", messageOf(error)));
      }
    },
  };
}
