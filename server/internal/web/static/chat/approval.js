// The cards that ask a person to decide.

import { fill, h } from "../lib/dom.js";
import { formatTime } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { isComposite, parseOrText, pretty } from "../lib/json.js";
import { refuseStrayClick } from "../lib/pointer.js";
import { messageOf, notice } from "../lib/widgets.js";
import { field, planList } from "./items.js";
import { t } from "./texts.js";

/** The English words that package agent puts around a description. The card's title says the same in the user's language. */
const STOCK_WORDS = /^The agent wants to run \S+\.$|^The plan for: |^The result of (?=.*, before the model sees it\.$)|, before the model sees it\.$/gs;

/** @param {unknown} value */
function show(value) {
  return typeof value === "string" ? value : pretty(value);
}

/**
 * Returns a form that shows why it could not be sent.
 * @param {() => Promise<unknown>} send
 * @param {...import("../lib/dom.js").Child} children
 */
function form(send, ...children) {
  const problem = h("div", { hidden: true });
  const controls = h("fieldset", { class: "stack" }, ...children, problem);
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const focused = document.activeElement;
    problem.hidden = controls.disabled = true;
    try {
      await send();
    } catch (error) {
      fill(problem, notice("danger", messageOf(error)));
      problem.hidden = false;
    }
    controls.disabled = false;
    // A control that is disabled loses the focus.
    if (document.activeElement === document.body && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  };
  return h("form", { onsubmit }, controls);
}

/**
 * @param {string} title
 * @param {...import("../lib/dom.js").Child} children
 */
function card(title, ...children) {
  const section = h("section", { class: "approval card stack", "aria-label": title }, h("h2", { class: "row" }, icon("shield"), title), ...children);
  section.addEventListener("click", refuseStrayClick, { capture: true });
  return section;
}

/**
 * Returns the form for an answer, which is read as JSON unless it must be a string.
 * @param {(answer: unknown) => Promise<unknown>} answer
 * @param {boolean} [wantsText]
 */
function answerForm(answer, wantsText) {
  const label = t(wantsText ? "textAnswer" : "answer");
  const text = h("input", { class: "input grow", required: true, "aria-label": label, placeholder: label });
  return form(() => answer(wantsText ? text.value : parseOrText(text.value)),
    h("div", { class: "row" }, text, h("button", { class: "btn primary" }, t("send"))));
}

/**
 * Returns the card of any interrupt. Without answer, that is not this user's to give. The card opens on draft if that is an edit.
 * @param {any} request the interrupt's value
 * @param {{answer?: (answer: unknown) => Promise<unknown>, wantsText?: boolean, draft?: {edited_action?: {args: any}}}} options
 * @param {...import("../lib/dom.js").Child} notes
 */
export function approvalCard(request, { answer, wantsText, draft }, ...notes) {
  // A card must show all that it approves, so several actions at once are shown as they are.
  const action = request?.action_requests?.length === 1 && request.action_requests[0];
  if (!action) return card(t("question"), h("div", { class: typeof request === "string" ? "plain" : "code" }, show(request)), ...notes, answer && answerForm(answer, wantsText));
  const { name, args } = action;
  const description = String(action.description ?? "").replace(STOCK_WORDS, "");
  const review = request.stage === "review";
  const concealed = review && args?.result === undefined; // from its owner, as a role reviews it
  const plan = request.stage === "plan" && Array.isArray(args?.subtasks);
  const allowed = request.review_configs?.[0]?.allowed_decisions ?? ["approve", "edit", "reject"];
  const decide = async (/** @type {object} */ decision) => answer?.({ decisions: [decision] });
  const controls = h("div");

  /**
   * @param {string} label
   * @param {HTMLInputElement | HTMLTextAreaElement} input
   * @param {string} confirm
   * @param {() => object} decision
   */
  const prompt = (label, input, confirm, decision) => {
    fill(controls, form(() => decide(decision()), h("label", { class: "field" }, h("span", null, label), input),
      h("div", { class: "actions" }, h("button", { type: "button", class: "btn", onclick: cancel }, t("cancel")), h("button", { class: "btn primary" }, confirm))));
    input.focus();
  };
  const edit = (from = args) => {
    const text = h("textarea", { class: "input mono", rows: 6, spellcheck: "false", value: show(review ? from?.result : from) });
    prompt(t("changes"), text, t("approveEdit"), () => {
      const edited = review ? { result: text.value } : parseOrText(text.value);
      if (!isComposite(edited) || Array.isArray(edited)) throw new Error(t("badJSON"));
      return { type: "edit", edited_action: { name, args: edited } };
    });
  };
  const reject = () => {
    const text = h("input", { class: "input" });
    prompt(t("why"), text, t("reject"), () => ({ type: "reject", message: text.value }));
  };
  const choose = () => fill(controls, form(() => decide({ type: "approve" }), h("div", { class: "actions" },
    allowed.includes("reject") && h("button", { type: "button", class: "btn danger", onclick: reject }, t("reject")),
    allowed.includes("edit") && h("button", { type: "button", class: "btn", onclick: () => edit() }, t("edit")),
    allowed.includes("approve") && h("button", { class: "btn primary" }, t("approve")))));
  const cancel = () => {
    choose();
    controls.querySelector("button")?.focus();
  };
  if (draft?.edited_action) edit(draft.edited_action.args);
  else choose();

  return card(plan ? t("reviewPlan") : t(review ? "review" : "confirm", { name }),
    description && h("p", { class: "plain muted" }, description),
    plan ? planList(args.subtasks) : !concealed && field(t(review ? "result" : "args"), show(review ? args?.result : args)),
    Date.parse(request.expires_at) > 0 && h("p", { class: "muted small" }, t("expires", { time: formatTime(request.expires_at) })),
    ...notes,
    answer && controls);
}
