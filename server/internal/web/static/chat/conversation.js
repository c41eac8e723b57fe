// An open thread: pages of its turns, and a stream that keeps the last one current.

import { ApiError, events, get, path, post } from "../lib/api.js";
import { arrange, fill, h, keyedList } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { steady } from "../lib/pointer.js";
import { describeWait } from "../lib/waits.js";
import { messageOf, notice, report } from "../lib/widgets.js";
import { approvalCard } from "./approval.js";
import { composer } from "./composer.js";
import { Scroller } from "./scroller.js";
import { DailyLimit, failureNotice, progressLines } from "./status.js";
import { t } from "./texts.js";
import { TurnView } from "./turn.js";

/** @typedef {import("./turn.js").Turn} Turn */
/** @typedef {import("./sidebar.js").Thread} Thread */
/** @typedef {{turns: Turn[], earlier: string, tip: string, newest: boolean, unfinished: boolean, interrupts: {id: string, value: any, changed?: boolean, text?: boolean}[], waits: Wait[], held: {text?: string}[]}} Page */
/** @typedef {import("../lib/waits.js").Wait} Wait */
/**
 * @typedef {object} Latest a thread's latest run
 * @property {string} run
 * @property {string} status
 * @property {boolean} paused
 * @property {import("../lib/problems.js").Problem | null} failure
 * @property {import("./status.js").Stall[]} [stalls]
 * @property {string} [limited_until]
 */
/** @typedef {Page & Latest & {keep: Record<string, number>}} View */

const PAGE = 20;
/** How long a thread stays hidden for its stream's first view, which would move it. */
const FIRST_VIEW_MS = 2000;
/** The limits that count a whole turn, so that going on with it would be refused. */
const BUDGETS = ["tokens", "cost", "time", "budget"];

/**
 * Returns the input of a run that says something.
 * @param {string} content
 * @param {string[]} [files]
 * @param {{url: string}[]} [images]
 */
export function saying(content, files, images) {
  return { input: { messages: [{ role: "user", content, files, images }] } };
}

export class Conversation {
  #turns = h("div", { class: "turns" });
  #notes = h("div", { class: "stack" });
  #cards = h("div", { class: "stack" });
  #tail = h("div", { class: "tail stack" }, this.#notes, this.#cards);
  #drawNotes = keyedList(this.#notes);
  #drawCards = keyedList(this.#cards);
  #earlier = h("button", { class: "btn ghost small", hidden: true, onclick: () => this.#loadEarlier().catch(report) }, t("earlier"));
  #column = h("div", { class: "column loading" }, this.#earlier, this.#turns, this.#tail);
  #limit = new DailyLimit(() => this.#draw([]));
  #offline = h("div", { hidden: true }, notice("warn", t("reconnecting")));
  #announcer = h("div", { class: "sr-only", role: "status" });
  #dock = h("div", { class: "dock stack" }, this.#offline, this.#limit.element);
  element = h("div", { class: "conversation" }, this.#dock, this.#announcer);

  /** The branch on show. @type {Page} */
  #page = { turns: [], earlier: "", tip: "", newest: true, unfinished: false, interrupts: [], waits: [], held: [] };
  /** The stream's last view. @type {View | undefined} */
  #live;
  /** @type {Map<string, TurnView>} */
  #views = new Map();
  /** The run that this window has asked for, until the stream shows it. @type {{run: string, text?: string, posted: Promise<any>} | undefined} */
  #asked;
  #wasBusy = false;
  /** Whether a run was under way when the page was read. It counts until the stream's first view. */
  #openedBusy = false;
  #id;
  #agent;
  #signal;
  #hooks;
  #composer;
  #scroller;

  /**
   * @param {string} id
   * @param {string} agent answers if the thread has none of its own
   * @param {AbortSignal} signal
   * @param {{onThread: (thread: Thread) => void, onChange: () => void}} hooks
   */
  constructor(id, agent, signal, hooks) {
    this.#id = id;
    this.#agent = agent;
    this.#signal = signal;
    this.#hooks = hooks;
    this.#composer = composer(id, (text, files) => this.#say(text, files), async () => id, () => this.#stop().catch(report));
    this.#scroller = new Scroller(this.#column, signal);
    this.element.prepend(this.#scroller.element);
    this.#dock.append(this.#scroller.endButton, this.#composer.element);
    signal.addEventListener("abort", this.#composer.discard);
    this.#composer.takeDrops(this.element);
    this.#open().catch((error) => {
      const gone = error instanceof ApiError && error.status === 404;
      if (!signal.aborted) fill(this.element, h("div", { class: "empty" }, gone ? t("gone") : notice("danger", messageOf(error))));
    });
  }

  /** A browser has few connections to a host, so a hidden tab gives up its own. */
  async #open() {
    await this.#load("");
    this.#composer.focus();
    const reveal = () => this.#column.classList.remove("loading");
    setTimeout(reveal, FIRST_VIEW_MS);
    while (!this.#signal.aborted) {
      const shown = new AbortController();
      const signal = AbortSignal.any([this.#signal, shown.signal]);
      document.addEventListener("visibilitychange", () => shown.abort(), { signal });
      if (document.hidden) await new Promise((resolve) => signal.addEventListener("abort", resolve));
      const onConnection = (/** @type {boolean} */ up) => {
        this.#offline.hidden = up;
      };
      for await (const { event, data } of events(path`ui/threads/${this.#id}/live`, { signal, onConnection })) {
        if (event === "deleted") throw new ApiError(404);
        await this.#receive(data).catch(report);
        reveal();
      }
      shown.abort();
    }
  }

  /** @param {string} at */
  #fetch(at) {
    return get(path`ui/threads/${this.#id}/turns?limit=${PAGE}&at=${at}`, this.#signal);
  }

  /**
   * Shows the branch that ends at a checkpoint.
   * @param {string} at
   */
  async #load(at) {
    this.#draw(this.#take(await this.#fetch(at)));
  }

  /**
   * Makes a page the one on show, after the earlier turns that are loaded, and returns its turns.
   * @param {Page & {thread: Thread}} page
   */
  #take(page) {
    const joint = this.#page.turns.findIndex(({ key }) => key === page.turns[0]?.key);
    if (joint > 0) Object.assign(page, { earlier: this.#page.earlier, turns: [...this.#page.turns.slice(0, joint), ...page.turns] });
    this.#page = page;
    this.#agent = page.thread.agent || this.#agent;
    this.#openedBusy = page.thread.status === "busy";
    this.#hooks.onThread(page.thread);
    return page.turns;
  }

  async #loadEarlier() {
    const page = this.#page;
    const at = page.earlier;
    /** @type {Page} */
    const { turns, earlier } = await this.#fetch(at);
    if (this.#page !== page || page.earlier !== at) return;
    Object.assign(page, { earlier, turns: [...turns, ...page.turns] });
    this.#scroller.prepend(() => this.#draw(turns));
  }

  /** @param {View} view */
  async #receive(view) {
    const before = new Map(this.#live?.turns[0]?.items.map((item) => [item.key, item]));
    const [turn] = view.turns;
    if (turn) {
      turn.items = turn.items.map((item) => {
        const old = before.get(item.key);
        if (!old) return item;
        return item.kind ? { ...item, blocks: [...(old.blocks ?? []).slice(0, view.keep[item.key]), ...(item.blocks ?? [])] } : old;
      });
    }
    const another = this.#live && view.run !== this.#live.run;
    const follows = this.#page.newest || another;
    const isNew = turn?.key !== this.#page.turns.at(-1)?.key;
    // Nothing changes until the page has come. Else the end of a turn could be
    // drawn before the turn, and its buttons would then move under the pointer.
    const page = follows && (isNew || !this.#page.newest) ? await this.#fetch("").catch(report) : undefined;
    await steady(".transcript");
    this.#live = view;
    this.#limit.show(view.limited_until);
    if (page && isNew && this.#asked) this.#asked.text = undefined;
    const changed = page ? this.#take(page) : [];
    if (follows && turn && turn.key === this.#page.turns.at(-1)?.key) {
      this.#page.turns.splice(-1, 1, turn);
      Object.assign(this.#page, { tip: view.tip, unfinished: view.unfinished, interrupts: view.interrupts, waits: view.waits, held: view.held });
      return this.#draw([...changed, turn]);
    }
    this.#draw(changed);
  }

  get #running() {
    return this.#live ? this.#live.status === "pending" || this.#live.status === "running" : this.#openedBusy;
  }

  /** @param {Turn[]} changed */
  #draw(changed) {
    /** @type {import("./turn.js").Actions} */
    const actions = {
      branch: (text, from, { files, images }) =>
        this.#start({ ...saying(text, files?.map(({ name }) => name), images), checkpoint_id: from }).then(() => true, (error) => this.#refused(error)),
      show: (tip) => this.#load(tip).catch(report),
    };
    this.#views = new Map(this.#page.turns.map(({ key }) => [key, this.#views.get(key) ?? new TurnView(this.#id, actions)]));
    for (const turn of changed) this.#views.get(turn.key)?.update(turn);
    arrange(this.#turns, [...this.#views.values()].map(({ element }) => element));
    this.#earlier.hidden = !this.#page.earlier;

    if (this.#asked?.run && this.#asked.run === this.#live?.run && (!this.#running || !this.#asked.text)) this.#asked = undefined;
    const busy = this.#running || Boolean(this.#asked);
    this.#composer.setBusy(busy);
    this.element.classList.toggle("busy", busy);
    this.#drawTail(busy);
    if (busy !== this.#wasBusy) {
      this.#announcer.textContent = t(busy ? "working" : this.#page.waits.length ? "waiting" : this.#live?.failure ? "error" : "answered");
      this.#hooks.onChange();
    }
    this.#wasBusy = busy;
    this.#scroller.keepUp();
  }

  /** @param {boolean} busy */
  #drawTail(busy) {
    /** @type {[string, () => HTMLElement][]} */
    const notes = [];
    const { waits, held, newest } = this.#page;
    const others = newest ? waits.filter((wait) => wait.for !== "answer") : [];
    if (others.length) notes.push([JSON.stringify([others, busy]), () => this.#waits(others, busy)]);
    for (const [i, { text }] of held.entries()) {
      notes.push([`held ${i} ${text}`, () => h("div", { class: "said held" }, h("div", { class: "bubble plain" }, text), h("div", { class: "muted small" }, t("held")))]);
    }
    const text = this.#asked?.text;
    if (text) notes.push([`said ${text}`, () => h("div", { class: "said" }, h("div", { class: "bubble plain" }, text))]);
    for (const line of busy ? progressLines(this.#live) : []) {
      notes.push([`busy ${line}`, () => h("div", { class: "progress row muted", role: "status" }, h("span", { class: "spinner" }), line)]);
    }
    const live = this.#live;
    const ending = !busy && live && this.#page.newest && this.#ending(live);
    if (ending) notes.push([`end ${live.run} ${this.#limit.reached}`, () => ending]);
    this.#drawNotes(notes);
    // Cards are only hidden during a run, so that what was typed outlasts a refused answer, or the answer to another.
    this.#cards.hidden = busy;
    if (!busy) this.#drawCards(this.#page.interrupts.map((interrupt) => [JSON.stringify(interrupt), () => this.#card(interrupt)]));
  }

  /**
   * @param {Wait[]} waits
   * @param {boolean} busy
   */
  #waits(waits, busy) {
    const withdraw = h("button", { class: "btn small", disabled: busy, onclick: () => this.#goOn(true) }, t("withdraw"));
    const lines = [...new Set(waits.map(describeWait))].map((line) => h("div", null, line));
    return h("div", { class: "waits" }, notice("info", h("div", { class: "row" }, h("div", { class: "grow" }, lines), withdraw)));
  }

  /** @param {Page["interrupts"][number]} interrupt */
  #card({ id, value, changed, text }) {
    const role = value?.action_requests && value.role;
    if (role) return approvalCard(value, {});
    const answer = (/** @type {unknown} */ given) => this.#start({ command: { resume: { [id]: given } }, ...this.#place() });
    return approvalCard(value, { answer, wantsText: text }, changed && notice("warn", t("changed")));
  }

  /**
   * Says why the last run gave no whole answer. To go on pays only for what is missing.
   * @param {View} live
   */
  #ending({ failure, status, paused, unfinished, waits }) {
    const resumable = unfinished && !waits.length;
    const resume = resumable && !this.#limit.reached && h("button", { class: "btn small", onclick: () => this.#goOn(false) }, icon(failure ? "retry" : "play"), t(failure ? "retry" : "resume"));
    const row = (/** @type {import("../lib/dom.js").Child} */ text) => h("div", { class: "row" }, h("div", { class: "grow" }, text), resume);
    if (failure) return failureNotice(failure, resume);
    if (!resumable) return false;
    if (paused) return notice("", row(t("paused")));
    if (status === "interrupted") {
      const told = this.#page.turns.at(-1)?.items.at(-1)?.cut === "stopped";
      return told ? resume && h("div", { class: "muted" }, row(t("canGoOn"))) : notice("", row(t("stopped")));
    }
    // The run came to its end, so what is left is optional: an agent's way on from a limit.
    const limit = this.#page.turns.at(-1)?.items.findLast(({ kind, aside }) => kind === "reply" && !aside)?.limit;
    if (this.#limit.reached) return false;
    return limit && h("div", { class: "muted" }, BUDGETS.includes(limit) ? t("budgetSpent") : row(t("canGoOn")));
  }

  /** @param {unknown} error */
  #refused(error) {
    if (this.#limit.explains(error)) this.#draw([]);
    else report(error);
  }

  /** Where a run starts, if that is not the thread's newest checkpoint. */
  #place() {
    return this.#page.newest ? {} : { checkpoint_id: this.#page.tip };
  }

  /**
   * @param {string} text
   * @param {string[]} files
   */
  #say(text, files) {
    return this.#start({ ...saying(text, files), ...this.#place() }, text || files.join(", ")).then(() => true, (error) => {
      this.#refused(error);
      return false;
    });
  }

  /**
   * @param {object} body
   * @param {string} [text] shows until the server has it
   */
  #start(body, text) {
    return this.#expect(post(path`threads/${this.#id}/runs`, { assistant_id: this.#agent, multitask_strategy: "reject", ...body }), text);
  }

  /**
   * Goes on from the run that is on show, and from no other that the thread has had since.
   * @param {boolean} withdraw
   */
  #goOn(withdraw) {
    this.#expect(post(path`ui/threads/${this.#id}/go-on`, { seen: this.#live?.run, withdraw })).catch((error) => this.#refused(error));
  }

  /**
   * Shows the thread as busy with a run that has been asked for.
   * @param {Promise<any>} posted
   * @param {string} [text]
   */
  async #expect(posted, text) {
    const asked = { run: "", text, posted };
    this.#asked = asked;
    this.#draw([]);
    this.#scroller.follow();
    try {
      asked.run = (await asked.posted).run_id;
      this.#composer.focus();
    } catch (error) {
      this.#asked = undefined;
      throw error;
    } finally {
      this.#draw([]);
    }
  }

  async #stop() {
    const run = (await this.#asked?.posted.catch(() => null))?.run_id ?? (this.#running && this.#live?.run);
    if (run) await post(path`threads/${this.#id}/runs/${run}/cancel`);
  }
}
