// The form that starts a run, made from the graph's input schema.

import { composing, fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { isComposite, parse, pretty } from "../lib/json.js";
import { messageOf, notice } from "../lib/widgets.js";
import { t } from "./texts.js";

/** Parses what the user typed, and names the field if that fails. @param {string} field @param {string} text */
export function parseField(field, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(t("notJSON", { field, reason: messageOf(error) }));
  }
}

/** @param {any} schema @returns {string} */
function typeOf(schema) {
  const types = [schema?.type ?? []].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0] : "";
}

/** Returns a value of the schema's shape, to show what is expected. @param {any} schema @returns {unknown} */
function sample(schema, depth = 3) {
  const type = depth ? typeOf(schema) : "";
  if (type === "array") return [sample(schema.items, depth - 1)];
  if (type === "object") return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([name, inner]) => [name, sample(inner, depth - 1)]));
  return schema?.enum?.[0] ?? { string: "", integer: 0, number: 0, boolean: false }[type] ?? null;
}

/** Sends the form on Enter, unless that is for a new line or an input method. @param {KeyboardEvent} event */
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/** A field that is left empty is not written. @param {string} name @param {any} schema @param {boolean} conversation */
function field(name, schema, conversation) {
  const type = typeOf(schema);
  const choices = schema?.enum ?? (type === "boolean" ? [true, false] : null);
  const props = { class: "input", name };
  /** @type {(text: string) => unknown} */
  let read = (text) => parseField(name, text);
  let control;
  if (conversation || (type === "string" && !choices)) {
    control = h("textarea", { ...props, rows: conversation ? 2 : 1, placeholder: conversation ? t("message") : null, onkeydown: submitOnEnter });
    read = (text) => (conversation ? [{ role: "user", content: text }] : text);
  } else if (choices) {
    const option = (/** @type {unknown} */ choice) => h("option", { value: JSON.stringify(choice) }, typeof choice === "string" ? choice : JSON.stringify(choice));
    control = h("select", props, h("option", { value: "" }, t("unset")), choices.map(option));
  } else if (type === "integer" || type === "number") {
    control = h("input", { ...props, type: "number", step: type === "number" ? "any" : 1, min: schema.minimum, max: schema.maximum });
    read = (text) => (/^-?[1-9]\d*$/.test(text) ? parseField(name, text) : Number(text));
  } else {
    control = h("textarea", { ...props, class: "input mono", rows: 1, spellcheck: "false", placeholder: type ? JSON.stringify(sample(schema)) : "JSON" });
  }
  const element = h("label", { class: "field" },
    h("span", null, name, !conversation && h("span", { class: "type" }, type || "JSON")), control,
    !conversation && schema?.description && h("span", { class: "muted small" }, schema.description));
  return { name, conversation, control, element, read };
}

/**
 * @param {any} schema
 * @param {string[]} conversations the fields that hold messages
 * @param {(input: object, options: {step: boolean, title: string}) => Promise<unknown>} start
 */
export function inputForm(schema, conversations, start) {
  const fields = Object.entries(schema?.properties ?? {}).map(([name, inner]) => field(name, inner, conversations.includes(name)));
  const chats = fields.filter((f) => f.conversation);
  const others = h("div", { class: "fields" }, fields.filter((f) => !f.conversation).map((f) => f.element));
  const simple = h("div", { class: "stack" }, chats.map((f) => f.element),
    others.children.length > 0 && (chats.length ? h("details", null, h("summary", { class: "muted small" }, t("otherFields")), others) : others));
  const raw = h("textarea", { class: "input mono", rows: 5, spellcheck: "false", "aria-label": t("inputJSON"), hidden: true });
  const problem = h("div", { class: "problem" });
  const filled = () => fields.filter((f) => f.control.value.trim());
  const fromFields = () => Object.fromEntries(filled().map((f) => [f.name, f.read(f.control.value)]));

  /** @param {() => unknown} act */
  const attempt = async (act) => {
    fill(problem);
    try {
      await act();
    } catch (error) {
      fill(problem, notice("danger", messageOf(error)));
    }
  };
  /** What the JSON was when it was last made from the fields. Until it is edited, it follows them. */
  let made = "";
  const switchMode = () => attempt(() => {
    if (raw.hidden && raw.value === made) raw.value = made = pretty(fromFields());
    [raw.hidden, simple.hidden] = [!raw.hidden, Boolean(raw.hidden)];
    mode.textContent = raw.hidden ? "JSON" : t("form");
  });
  const mode = h("button", { type: "button", class: "btn ghost small", onclick: switchMode }, "JSON");
  const step = h("button", { class: "btn", title: t("stepHint") }, icon("step"), t("step"));
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    attempt(async () => {
      const input = raw.hidden ? fromFields() : parseField(t("input"), raw.value);
      if (!isComposite(input) || Array.isArray(input)) throw new Error(t("notObject"));
      const text = raw.hidden ? (chats[0]?.control.value || Object.values(input).find((value) => typeof value === "string")) : "";
      await start(input, { step: event.submitter === step, title: [...(text ?? "")].slice(0, 80).join("").replace(/\s+/g, " ") });
      for (const chat of chats) chat.control.value = "";
    });
  };
  return h("form", { class: "stack input-form", "aria-label": t("input"), onsubmit },
    simple, raw, problem,
    h("div", { class: "row" }, h("button", { class: "btn primary" }, icon("play"), t("run")), step, h("span", { class: "grow" }), mode));
}
