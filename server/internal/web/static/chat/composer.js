// The box that the user writes in.

import { composing, h } from "../lib/dom.js";
import { iconButton } from "../lib/widgets.js";
import { t } from "./texts.js";

/**
 * @param {(text: string) => Promise<boolean>} send resolves to whether the text was taken
 * @param {() => unknown} [stop]
 */
export function composer(send, stop = () => {}) {
  let busy = false;
  let sending = false;
  const resize = () => {
    text.style.height = "auto";
    text.style.height = `${text.scrollHeight}px`;
    sendButton.disabled = !text.value.trim();
  };
  const submit = async () => {
    const message = text.value;
    if (busy || sending || !message.trim()) return;
    sending = true;
    text.value = "";
    if (!(await send(message))) text.value = message + text.value;
    sending = false;
    resize();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
    event.preventDefault();
    submit();
  };
  const text = h("textarea", { rows: 1, placeholder: t("placeholder"), "aria-label": t("message"), enterkeyhint: "send", oninput: resize, onkeydown });
  const sendButton = iconButton("send", t("send"), submit, { class: "btn primary square", disabled: true });
  const stopButton = iconButton("stop", t("stop"), stop, { class: "btn square", hidden: true });
  return {
    element: h("div", { class: "composer" }, text, sendButton, stopButton),
    /** Takes the focus, unless that would bring up a phone's keyboard. */
    focus: () => matchMedia("(pointer: coarse)").matches || text.focus(),
    /** @param {boolean} running */
    setBusy(running) {
      busy = sendButton.hidden = running;
      stopButton.hidden = !running;
    },
  };
}
