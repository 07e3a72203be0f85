// The list of what waits on a person. It holds only the pages that have been asked for, however long the inbox is.

import { flowsByName, follow, get, session } from "./api.js";
import { button, coalesced, empty, h, kept, labelled, loading, options, put, update } from "./dom.js";
import { KINDS, badge, count, kindOf, relative, sentence } from "./format.js";
import { questionOf } from "./unknown.js";

const PAGE = 50;
const MOST = 1000;
const MOST_REMEMBERED = 2000;
const stored = kept("localStorage");

export class Inbox {
  #page = null;
  #limit = PAGE;
  #selected = null;
  #failure = null;
  #queues = new Set();
  #seen = new Map(stored.get(`seen ${session.name}`, []));

  /** `onunread` gets the count, and whether anything has arrived. */
  constructor(signal, onunread) {
    this.onunread = onunread;
    const onchange = () => {
      this.#limit = PAGE;
      this.#page = null;
      this.refresh();
    };
    this.kind = h("select", { onchange }, options([["", "All kinds"], ...Object.entries({ ...KINDS, failure: "Call to review" })]));
    this.queue = h("select", { onchange }, options([["", "All queues"]]));
    this.mine = h("input", { type: "checkbox", onchange });
    this.total = h("span", { class: "muted" });
    this.list = h("div", { class: "scroll" }, loading());
    this.element = h(
      "section",
      { class: "list", "aria-label": "Inbox" },
      h("header", {}, h("h1", {}, "Inbox"), this.total, h("label", { class: "check" }, this.mine, "Mine")),
      h("div", { class: "filters bare" }, labelled("Kind", this.kind), labelled("Queue", this.queue)),
      this.list,
    );
    follow("inbox", { onframes: this.refresh, signal });
    flowsByName().then((flows) => this.#learn([...flows.values()].flatMap((flow) => flow.nodes)));
    document.addEventListener("visibilitychange", () => this.#draw(), { signal });
  }

  get queues() {
    return [...this.#queues].sort();
  }

  select(conversationId) {
    this.#selected = conversationId;
    this.#draw();
  }

  refresh = coalesced(async () => {
    const filters = this.#filters();
    try {
      const page = await get("inbox", { ...filters, limit: this.#limit });
      if (JSON.stringify(filters) !== JSON.stringify(this.#filters())) return;
      const before = this.#page && this.#unread();
      const grown = this.#page && page.total > this.#page.total;
      [this.#page, this.#failure] = [page, null];
      this.#learn(page.items);
      this.#draw(grown || (before !== null && this.#unread() > before));
    } catch (error) {
      this.#failure = error.message;
      this.#draw();
    }
  });

  #filters() {
    return { kind: this.kind.value, queue: this.queue.value, assignee: this.mine.checked ? session.name : "" };
  }

  #learn(holders) {
    for (const { queue } of holders) {
      if (queue && !this.#queues.has(queue)) {
        this.#queues.add(queue);
        this.queue.append(h("option", { value: queue }, queue));
      }
    }
  }

  /** Not yet opened here, or written to since. What a colleague has is theirs to read. */
  #isUnread(item) {
    if (item.assignee && item.assignee !== session.name) return false;
    const [replied, unanswered] = this.#seen.get(item.id) ?? [];
    return unanswered === undefined || item.unanswered > (replied === item.replied_at ? unanswered : 0);
  }

  #unread() {
    return this.#page.total - this.#page.items.filter((item) => !this.#isUnread(item)).length;
  }

  #draw(arrived = false) {
    if (!this.#page) {
      const failed = () => empty("The inbox did not load", this.#failure, button("Try again", this.refresh));
      update(this.list, this.#failure ?? "loading", this.#failure ? failed : loading);
      return;
    }
    const { items, total } = this.#page;
    const open = document.hidden ? [] : items.filter((item) => item.conversation_id === this.#selected);
    for (const item of open) this.#seen.set(item.id, [item.replied_at, item.unanswered]);
    if (open.length) stored.set(`seen ${session.name}`, [...this.#seen].slice(-MOST_REMEMBERED));
    put(this.total, total ? `${total.toLocaleString()} open` : "");
    const state = [this.#selected, total, this.#filters(), items.map((item) => [item, this.#isUnread(item)])];
    update(this.list, state, () => (items.length ? [h("ul", {}, items.map((item) => this.#row(item))), this.#more()] : this.#nothing()));
    this.onunread(this.#unread(), arrived);
  }

  #nothing() {
    return Object.values(this.#filters()).some(Boolean)
      ? empty("Nothing matches", "Change the filters to see the rest of the inbox.")
      : empty("All clear", "Holds, approvals and failures appear here as they happen.");
  }

  #more() {
    const left = this.#page.total - this.#page.items.length;
    if (left <= 0) return null;
    const more = () => {
      this.#limit += PAGE;
      this.refresh();
    };
    return h("p", { class: "more" }, h("span", { class: "muted" }, `${left.toLocaleString()} more`), this.#limit < MOST && button("Show more", more));
  }

  #row(item) {
    const unread = this.#isUnread(item);
    const facts = [
      item.unknown_outcome && item.kind === "handoff" && h("span", {}, "Held for a person"),
      item.running && h("span", {}, "May still be running"),
      item.queue && h("span", {}, `Queue: ${item.queue}`),
      item.assignee && h("span", {}, item.assignee === session.name ? "With you" : `With ${item.assignee}`),
      item.expires_at && h("span", { class: "deadline" }, relative("deadline", item.expires_at)),
      item.unanswered > 0 && h("span", {}, count(item.unanswered, "unanswered message")),
      item.withheld.length > 0 && h("span", { class: "deadline" }, "The customer has not been told yet"),
    ];
    const href = `#inbox/${encodeURIComponent(item.conversation_id)}`;
    return h(
      "li",
      {},
      h(
        "a",
        { href, class: unread ? "row unread" : "row", "data-key": item.id, "aria-current": item.conversation_id === this.#selected && "true" },
        h(
          "span",
          { class: "top" },
          badge(...kindOf(item)),
          h("bdi", { class: "name" }, item.conversation_id),
          unread && h("span", { class: "unseen" }, "Unread."),
          relative("waited", item.created_at),
        ),
        h("span", { class: "why", dir: "auto" }, item.unknown_outcome ? questionOf(item) : item.kind === "handoff" ? sentence(item.message) : item.message),
        facts.some(Boolean) && h("span", { class: "facts" }, facts),
      ),
    );
  }
}
