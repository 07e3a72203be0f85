// How the bot is doing. Each chart has its figures beside it as text.

import { flowsByName, get } from "./api.js";
import { button, empty, h, labelled, loading, options, put } from "./dom.js";
import { count, duration, words } from "./format.js";

const CAUSES = {
  customer: "The customer asked",
  not_understood: "Not understood",
  error: "An error",
  node: "Flow",
  tool: "Tool",
  guard: "Guard",
  model: "The model's choice",
  operator: "An operator took over",
  other: "Other",
};
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);
const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
const panel = (title, about, ...content) => h("section", { class: "panel" }, h("h2", {}, title), h("p", { class: "muted" }, about), content);
const none = (text) => h("p", { class: "none" }, text);

export class Overview {
  constructor() {
    this.days = h("select", { onchange: () => this.load() }, options([[1, "Today"], [7, "7 days"], [30, "30 days"], [90, "90 days"]]));
    this.days.value = 7;
    this.body = h("div", { class: "panels" });
    const header = h("header", {}, h("h1", {}, "Overview"), h("div", { class: "bare" }, labelled("Period", this.days)));
    this.element = h("div", { class: "overview scroll", tabindex: "0", role: "region", "aria-label": "Overview" }, header, this.body);
  }

  async load() {
    const days = this.days.value;
    put(this.body, loading());
    try {
      const [data, flows] = await Promise.all([get("overview", { days }), flowsByName()]);
      const quiet = !sum(data.days, "conversations") && !data.handoffs.length && !data.questions.length;
      if (days === this.days.value) put(this.body, quiet ? empty("Nothing yet", "Figures appear once customers have written.") : panels(data, flows));
    } catch (error) {
      put(this.body, empty("The overview did not load", error.message, button("Try again", () => this.load())));
    }
  }
}

function panels({ days, handoffs, first_reply: replies, questions }, flows) {
  const all = sum(days, "conversations");
  const figure = (value, label) => h("p", { class: "figure" }, h("b", {}, value), label);
  const spans = replies.counts.map((number, at) => [at < replies.bounds.length ? `Up to ${duration(replies.bounds[at])}` : "Longer", number]);
  const causes = handoffs.slice(0, 10).map((one) => [[CAUSES[one.cause] ?? one.cause, one.detail.replace(".", " › ")].filter(Boolean).join(": "), one.count]);
  return [
    h(
      "div",
      { class: "figures" },
      figure(all.toLocaleString(), all === 1 ? "conversation" : "conversations"),
      figure(share(sum(days, "resolved"), all), "resolved without a person"),
      figure(share(sum(days, "handed_off"), all), "went to a person"),
      figure(replies.count ? duration(replies.mean_seconds) : "–", "mean wait for a first reply"),
    ),
    h("div", { class: "wide" }, panel("Conversations", "By the day on which they began, in UTC. Resolved means that a flow finished or the help pages had the answer.", columns(days))),
    panel("Handoffs by reason", count(sum(handoffs, "count"), "hold"), causes.length ? bars(causes) : none("Nobody has needed a person.")),
    panel("Time to first human reply", count(replies.count, "hold answered", "holds answered"), replies.count ? bars(spans) : none("No hold has had a reply yet.")),
    [...Map.groupBy(questions.toSorted((a, b) => b.asked - a.asked), (one) => one.flow)].map(([name, asked]) => h("div", { class: "wide" }, funnel(flows.get(name) ?? { name, nodes: [] }, asked))),
  ];
}

function sized(kind, side, part, whole) {
  const element = h("span", { class: `fill ${kind}` });
  element.style[side] = `${whole ? (100 * part) / whole : 0}%`;
  return element;
}

const track = (kind, part, whole) => h("span", { class: "track", "aria-hidden": "true" }, sized(kind, "width", part, whole));

function bars(rows) {
  const most = Math.max(...rows.map(([, number]) => number));
  return h("ul", { class: "bars" }, rows.map(([label, number]) => h("li", {}, h("span", {}, label), track("accent", number, most), h("b", {}, number.toLocaleString()))));
}

function columns(days) {
  const most = Math.max(1, ...days.map((day) => day.conversations));
  const every = Math.ceil(days.length / (innerWidth < 600 ? 4 : 7));
  const column = (day, at) => {
    const [name, rest] = [DAY.format(new Date(day.day)), day.conversations - day.resolved - day.handed_off];
    const label = `${name}: ${day.resolved} resolved, ${day.handed_off} to a person, ${rest} open or left`;
    const parts = [["good", day.resolved], ["warn", day.handed_off], ["rest", rest]];
    const stack = h("span", { class: "stack", role: "img", "aria-label": label, title: label }, parts.map(([kind, part]) => sized(kind, "height", part, most)));
    return h("li", {}, stack, h("small", { "aria-hidden": "true" }, (days.length - 1 - at) % every === 0 && name));
  };
  const key = (kind, label) => h("span", {}, h("i", { class: `fill ${kind}` }), label);
  return [
    h("p", { class: "legend" }, key("good", "Resolved"), key("warn", "Went to a person"), key("rest", "Open or left"), h("span", { class: "muted" }, `Busiest day: ${most.toLocaleString()}`)),
    h("ol", { class: "columns" }, days.map(column)),
  ];
}

function funnel(flow, asked) {
  const order = flow.nodes.flatMap((node) => node.fields ?? [node.name]);
  const row = (one) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, flow.values?.properties[one.question]?.title ?? words(one.question)),
      h("td", {}, one.asked.toLocaleString()),
      h("td", {}, h("span", { class: "rate" }, track("warn", Math.min(one.asked_again, one.asked), one.asked), one.asked_again.toLocaleString())),
      h("td", {}, h("span", { class: "rate" }, track("bad", one.unanswered, one.asked), `${one.unanswered.toLocaleString()} (${share(one.unanswered, one.asked)})`)),
    );
  const head = h("tr", {}, ["Question", "Asked", "Asked again", "Dropped out"].map((name) => h("th", { scope: "col" }, name)));
  const rows = asked.toSorted((a, b) => order.indexOf(a.question) - order.indexOf(b.question)).map(row);
  const about = "Dropped out: the customer left, cancelled or turned to a person here, or has yet to answer.";
  return panel(flow.description || words(flow.name), about, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}
