// A card for each approval, question and failure. What is typed in one outlasts updates, and a colleague's answer.

import { get, post, session } from "./api.js";
import { button, h, labelled, once, put, toast, update } from "./dom.js";
import { KINDS, badge, relative, sentence, shown, when, words } from "./format.js";
import { formFor } from "./forms.js";
import { pastOf } from "./transcript.js";

const SETTLING = 700;

const isUnknown = (item) => item.kind === "failure" && item.unknown_outcome;

// A failure's verdicts: the button, and what it will do.
const FAILURE = {
  substitute: (item) => [isUnknown(item) ? "It went through…" : "Give the result…", "You enter the result. The tool is not run again, and the bot goes on as after a success."],
  retry: (item) => ["Run it again", isUnknown(item) ? "The tool runs again. If it did go through, it may now happen twice." : "The tool runs again with the same arguments."],
  skip: () => ["Skip it", "The bot goes on with no result, and may tell the customer that it is done."],
  end_stream: () => ["Keep what came", "The bot goes on with the part of the result that had arrived."],
  fail: () => ["Hand to a person", "Nothing more is run, and the conversation is held for a person."],
};

export class Decisions {
  #cards = new Map();
  #drawn = false;
  #settling;
  element = h("div", { class: "decisions", role: "group", "aria-label": "Decisions" });

  /** `refocus` takes the focus from a card that goes. */
  constructor(onchange, refocus) {
    Object.assign(this, { onchange, refocus });
    const guard = (event) => event.target.closest("button") && (event.detail > 1 || this.element.ariaDisabled) && event.stopPropagation();
    this.element.addEventListener("click", guard, { capture: true });
  }

  get any() {
    return this.element.children.length > 0;
  }

  /** Cards have moved, so a click that is on its way was aimed at another one. */
  #settle() {
    this.element.ariaDisabled = "true";
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => (this.element.ariaDisabled = null), SETTLING);
  }

  #remove = (card) => {
    if (card.contains(document.activeElement)) this.refocus();
    card.remove();
    this.#settle();
  };

  /** Gives the first card that is new, if any. */
  show(interrupts) {
    const open = interrupts.filter((item) => item.kind !== "handoff");
    const added = open.find((item) => !this.#cards.has(item.id));
    if (added && this.#drawn) this.#settle();
    this.#drawn = true;
    for (const item of open) {
      if (!this.#cards.has(item.id)) {
        this.#cards.set(item.id, new Card(item, this.onchange, this.#remove));
        this.element.append(this.#cards.get(item.id).element);
      }
      this.#cards.get(item.id).show(item);
    }
    for (const [id, card] of this.#cards) if (!open.some((item) => item.id === id)) card.close();
    return added && this.#cards.get(added.id).element;
  }
}

class Card {
  #form = null;
  #mine = false;
  #closed = false;

  constructor(item, onchange, remove) {
    Object.assign(this, { item, onchange, remove });
    this.facts = h("div", {});
    this.editor = h("div", {});
    this.actions = h("div", {});
    this.problem = h("div", { class: "problem", role: "alert" });
    this.note = h("input", { type: "text", dir: "auto" });
    // The reason for denying a model's call is that call's result.
    const noteLabel = item.kind === "approval" && !item.flow ? "Note (if you deny, the bot may tell the customer this)" : "Note for the record";
    const title = item.kind === "input" ? "A question for staff" : isUnknown(item) ? `Did ${item.tool} go through?` : (item.tool ?? "A message was not delivered");
    this.element = h(
      "section",
      { class: `card ${item.kind}`, "aria-label": `${KINDS[item.kind] ?? item.kind}: ${title}` },
      h("header", {}, badge(item.kind, KINDS[item.kind] ?? item.kind), h("h3", {}, title), item.expires_at && h("span", { class: "deadline" }, relative("deadline", item.expires_at))),
      this.facts,
      this.editor,
      item.audience === "staff" && labelled(noteLabel, this.note),
      this.problem,
      this.actions,
    );
    if (item.kind === "input") this.#edit(undefined);
  }

  show(item) {
    if (this.#closed) return;
    this.item = item;
    const editing = Boolean(this.#form);
    update(this.facts, [item, editing], () => this.#facts(item, editing));
    update(this.actions, [item.verdicts, editing], () => this.#actions(item, editing));
  }

  /** It is no longer open. Unless that was this operator's doing, it stays to say what happened. */
  async close() {
    if (this.#closed) return;
    const closed = await get(`interrupts/${this.item.id}`).catch(() => null);
    if (this.#closed || !closed || closed.status === "open") return;
    this.#closed = true;
    if (closed.audience === "customer" || (this.#mine && closed.answered_by === session.name)) return this.remove(this.element);
    const who = closed.answered_by ?? "A colleague";
    const what = { expired: "This expired before anybody answered.", withdrawn: "The customer has changed or cancelled this." }[closed.status];
    const draft = this.note.value || this.#form ? " What you typed is kept here, and was not used." : "";
    put(this.problem, h("p", { class: "notice" }, what ?? [h("b", {}, who), ` already ${pastOf(closed.verdict)} this, at `, when(closed.answered_at), "."], draft));
    for (const field of this.element.querySelectorAll("input, textarea")) field.readOnly = true;
    const [focused, dismiss] = [this.actions.contains(document.activeElement), button("Dismiss", () => this.remove(this.element))];
    put(this.actions, h("div", { class: "actions" }, dismiss));
    if (focused) dismiss.focus();
  }

  #facts(item, editing) {
    if (item.kind === "delivery") return [h("p", {}, item.message), h("blockquote", { dir: "auto" }, item.arguments?.text)];
    const lead = isUnknown(item)
      ? [h("p", {}, h("b", {}, "It may have happened, or it may not. "), "Find out before you choose."), h("p", { class: "muted" }, item.message)]
      : h("p", { dir: "auto" }, item.kind === "approval" ? (item.description ?? "This call needs an approval.") : item.message);
    const late = item.late_result;
    const parameters = Object.entries((item.kind === "approval" && item.response_schema?.properties) || {});
    const defaults = parameters.filter(([name, schema]) => "default" in schema && !(name in item.arguments));
    const given = { ...item.arguments, ...Object.fromEntries(defaults.map(([name, schema]) => [`${name} (default)`, schema.default])) };
    return [
      lead,
      item.running && h("p", { class: "notice" }, "It is still running. If it ends, its result will appear here."),
      late && h("div", { class: "notice" }, late.status === "ok" ? "It has since finished, and gave:" : "It has since ended with an error:", shown(late.text ?? late.result)),
      Object.keys(given).length > 0 && !(editing && item.kind === "approval") && shown(given),
    ];
  }

  #actions(item, editing) {
    if (item.audience === "customer") return h("p", { class: "muted" }, "Waiting for the customer to approve this.");
    const give = (label, verdict, kind) => item.verdicts.includes(verdict) && button(label, () => this.#give(verdict), kind);
    const send = (label, verdict) => button(label, () => this.#give(verdict, true), "primary");
    const row = (...buttons) => h("div", { class: "actions" }, buttons);
    const back = button("Back", () => this.#leaveEditor());
    if (item.kind === "input") return row(send("Send answer", "provide"), give("Can't answer", "cancel"));
    if (item.kind === "approval") {
      const editable = Object.keys(item.response_schema?.properties ?? {}).length > 0;
      if (editing) return row(send("Approve with edits", "approve"), back);
      return row(give("Approve", "approve", "primary"), editable && button("Edit…", () => this.#edit(item.arguments)), give("Deny", "deny", "danger"));
    }
    if (item.kind !== "failure") return row(item.verdicts.map((verdict) => give(sentence(words(verdict)), verdict)));
    if (editing) return row(send("Use this result", "substitute"), back);
    const verdicts = Object.keys(FAILURE).filter((verdict) => item.verdicts.includes(verdict));
    return h(
      "ul",
      { class: "verdicts" },
      verdicts.map((verdict) => {
        const [label, effect] = FAILURE[verdict](item);
        const control = verdict === "substitute" ? button(label, () => this.#edit(item.late_result?.result)) : give(label, verdict);
        control.setAttribute("aria-describedby", `${item.id}-${verdict}`);
        return h("li", {}, control, h("span", { id: `${item.id}-${verdict}` }, effect));
      }),
    );
  }

  #edit(value) {
    const nothing = { element: h("p", {}, "This tool has no result to enter."), read: () => null };
    this.#form = this.item.response_schema?.type === "null" ? nothing : formFor(this.item.response_schema, value, "Result");
    put(this.editor, this.#form.element);
    this.show(this.item);
    if (this.element.isConnected) (this.editor.querySelector("input, select, textarea") ?? this.actions.querySelector("button")).focus();
  }

  #leaveEditor() {
    this.#form = null;
    put(this.editor);
    this.show(this.item);
    this.actions.querySelector('[data-key$="…"]')?.focus();
  }

  #give = once(async (verdict, withValue = false) => {
    put(this.problem);
    try {
      const body = { verdict, value: withValue ? this.#form.read() : undefined, note: this.note.value.trim() || undefined };
      this.#mine = true;
      this.element.ariaBusy = "true";
      const turn = await post(`interrupts/${this.item.id}/answer`, body);
      // The same verdict from a colleague a moment earlier is no error, and has no events.
      if (turn.events.length) toast(`You ${pastOf(verdict)} it.`);
    } catch (error) {
      if (!this.#closed) put(this.problem, error.message);
    }
    this.element.ariaBusy = null;
    this.onchange();
  });
}
