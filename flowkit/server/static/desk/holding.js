// What an operator does with a hold: take it, pass it on, and hand it back.

import { flowsByName, pathOf, post, session } from "./api.js";
import { button, dialog, h, labelled, options, toast } from "./dom.js";
import { formFor } from "./forms.js";

export const holdOf = (conversation) => conversation.interrupts.find((item) => item.kind === "handoff");

/** The colleague who has it, if that is not this operator. */
export function rivalIn(conversation) {
  const assignee = holdOf(conversation)?.assignee;
  return assignee === session.name ? null : (assignee ?? null);
}

export function standing(conversation) {
  const hold = holdOf(conversation);
  if (!hold) return conversation.status === "waiting" ? "The bot is waiting for an answer" : "The bot has this conversation";
  if (rivalIn(conversation)) return `${hold.assignee} has this conversation`;
  if (hold.assignee) return hold.taken_at ? "You have this conversation" : "Assigned to you";
  return hold.queue ? `Waiting for a person in ${hold.queue}` : "Waiting for a person";
}

/** `act` runs a request, and shows its refusal or its effect. `current` gives the conversation as it is by then. */
export function holdActions({ current, queues, act }) {
  const conversation = current();
  const [path, hold, rival] = [pathOf(conversation.id), holdOf(conversation), rivalIn(conversation)];
  const takeOver = () => post(`${path}/take-over`);
  if (rival) {
    const seize = async () => (await post(`${path}/assign`, { to: session.name }), takeOver());
    const warning = h("p", {}, `${rival} will no longer be able to reply.`);
    return button(`Take from ${rival}…`, () => dialog(`Take this conversation from ${rival}?`, warning, "Take it", seize));
  }
  return [
    !hold?.taken_at && button("Take over", () => act(takeOver), hold ? "primary" : ""),
    hold && button("Pass on…", () => passOn(current, queues())),
    hold && button("Hand back…", () => handBack(current), hold.taken_at ? "primary" : ""),
  ];
}

/** A colleague may have come between while a dialog was open. */
function requireFree(conversation, hold) {
  if (rivalIn(conversation)) throw new Error(`${rivalIn(conversation)} has taken this conversation. What you typed is kept.`);
  if (holdOf(conversation)?.id === hold?.id) return;
  const again = holdOf(conversation) ? ", and it is now held for another reason" : "";
  throw new Error(`${conversation.resumedBy ?? "A colleague"} has already handed this back${again}. What you typed is kept.`);
}

function passOn(current, queues) {
  const queue = h("input", { type: "text", list: "queues" });
  const hold = holdOf(current());
  const names = [["", "Anybody"], ...session.staff.map((name) => [name, name])];
  const colleague = session.staff.length ? h("select", {}, options(names)) : h("input", { type: "text" });
  const fields = [
    labelled("Queue", queue),
    h("datalist", { id: "queues" }, options(queues.map((name) => [name, name]))),
    labelled("Colleague", colleague),
    h("p", { class: "muted" }, "With neither, it goes back into the inbox for anybody to take."),
  ];
  dialog("Pass this conversation on", fields, "Pass on", async () => {
    requireFree(current(), hold);
    const body = { queue: queue.value.trim() || null, to: colleague.value.trim() || null };
    const path = pathOf(current().id);
    await (body.queue || body.to ? post(`${path}/assign`, body) : post(`${path}/release`));
    toast("Passed on.");
  });
}

/** Without what is picked from a list of offers, which an edit could turn into something that was never offered. */
function correctable(flow) {
  const picked = flow.nodes.flatMap((node) => node.choices ?? []);
  const properties = Object.entries(flow.values.properties ?? {}).filter(([name]) => !picked.includes(name));
  return { ...flow.values, properties: Object.fromEntries(properties), required: [] };
}

async function handBack(current) {
  const conversation = current();
  const flow = holdOf(conversation)?.flow && (await flowsByName()).get(conversation.flow);
  const summary = h("textarea", { rows: 3, dir: "auto", placeholder: "What you did, and what is left" });
  const form = flow && formFor(correctable(flow), conversation.values);
  const values = form && h("div", { class: "indent", hidden: true }, form.element);
  const choice = (label, hint, checked) => {
    const onchange = () => (values.hidden = !going.checked);
    const input = h("input", { type: "radio", name: "how", checked, onchange });
    return [input, h("label", { class: "check choice" }, input, h("span", {}, label, h("small", {}, hint)))];
  };
  const [, clean] = choice("Start clean", "The bot waits for the customer's next message.", true);
  const [going, goOn] = choice(`Continue “${flow?.description || flow?.name}”`, "The bot goes on from where it stopped, with these values.", false);
  const how = flow && h("fieldset", { class: "plain" }, h("legend", {}, "What should the bot do?"), clean, goOn, values);
  dialog("Hand back to the bot", [labelled("Summary for the bot and your colleagues", summary), how], "Hand back", async () => {
    requireFree(current(), holdOf(conversation));
    const given = going.checked ? Object.entries(form.read()) : [];
    const changed = given.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(conversation.values[name]));
    const body = { summary: summary.value.trim() || null, continue_flow: going.checked, values: Object.fromEntries(changed) };
    await post(`${pathOf(conversation.id)}/resume`, body);
    toast("Handed back to the bot.");
  });
}
