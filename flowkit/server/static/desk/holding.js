// What an operator does with a hold: take it, pass it on, and hand it back.

import { flowsByName, get, pathOf, post, session } from "./api.js";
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

/** Posts an action on the hold that `conversation` shows. If that hold has ended, the error says so in plain words. */
export async function postOnHold(conversation, action, body, key) {
  const hold = holdOf(conversation);
  try {
    return await post(`${pathOf(conversation.id)}/${action}`, { ...body, interrupt_id: hold?.id }, key);
  } catch (error) {
    const ended = hold && ["not_held", "conflict"].includes(error.code) && (await get(`interrupts/${hold.id}`).catch(() => null));
    if (!ended || ended.status === "open") throw error;
    const what = ended.status === "expired" ? "This hold has expired" : `${ended.answered_by ?? "A colleague"} has already handed this back`;
    const again = error.code === "conflict" ? ", and it is now held for another reason" : "";
    throw new Error(`${what}${again}. Nothing was sent or changed, and anything that you typed is kept.`);
  }
}

/** `act` runs a request, and shows its refusal or its effect. `current` gives the conversation as it is by then. */
export function holdActions({ current, queues, act, refresh }) {
  const conversation = current();
  const [hold, rival] = [holdOf(conversation), rivalIn(conversation)];
  const onHold = (action, body) => postOnHold(conversation, action, body).finally(refresh);
  const takeOver = () => onHold("take-over");
  if (rival) {
    const seize = async () => (await onHold("assign", { to: session.name }), takeOver());
    const warning = h("p", {}, `${rival} will no longer be able to reply.`);
    return button(`Take from ${rival}…`, () => dialog(`Take this conversation from ${rival}?`, warning, "Take it", seize));
  }
  return [
    !hold?.taken_at && button("Take over", () => act(takeOver), hold ? "primary" : ""),
    hold && button("Pass on…", () => passOn(current, onHold, queues())),
    hold && button("Hand back…", () => handBack(current, onHold), hold.taken_at && !hold.unknown_outcome ? "primary" : ""),
  ];
}

/** A colleague may have come between while a dialog was open. */
function requireFree(conversation) {
  if (rivalIn(conversation)) throw new Error(`${rivalIn(conversation)} has taken this conversation. What you typed is kept.`);
}

function passOn(current, onHold, queues) {
  const queue = h("input", { type: "text", list: "queues" });
  const names = [["", "Anybody"], ...session.staff.map((name) => [name, name])];
  const colleague = session.staff.length ? h("select", {}, options(names)) : h("input", { type: "text" });
  const fields = [
    labelled("Queue", queue),
    h("datalist", { id: "queues" }, options(queues.map((name) => [name, name]))),
    labelled("Colleague", colleague),
    h("p", { class: "muted" }, "With neither, it goes back into the inbox for anybody to take."),
  ];
  dialog("Pass this conversation on", fields, "Pass on", async () => {
    requireFree(current());
    const body = { queue: queue.value.trim() || null, to: colleague.value.trim() || null };
    await (body.queue || body.to ? onHold("assign", body) : onHold("release"));
    toast("Passed on.");
  });
}

/** Without what is picked from a list of offers, which an edit could turn into something that was never offered. */
function correctable(flow) {
  const picked = flow.nodes.flatMap((node) => node.choices ?? []);
  const properties = Object.entries(flow.values.properties ?? {}).filter(([name]) => !picked.includes(name));
  return { ...flow.values, properties: Object.fromEntries(properties), required: [] };
}

async function handBack(current, onHold) {
  const conversation = current();
  const hold = holdOf(conversation);
  const doubts = conversation.interrupts.filter((item) => item.unknown_outcome);
  const flow = hold.flow && !hold.unknown_outcome && (await flowsByName()).get(conversation.flow);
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
  const open = doubts.map((item) =>
    h("p", { class: "notice" }, h("b", {}, `Nobody has said whether ${item.tool} went through. `), "That question stays in the inbox, and the bot does not run the call again meanwhile."),
  );
  dialog("Hand back to the bot", [open, labelled("Summary for the bot and your colleagues", summary), how], "Hand back", async () => {
    requireFree(current());
    const given = going.checked ? Object.entries(form.read()) : [];
    const changed = given.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(conversation.values[name]));
    const body = { summary: summary.value.trim() || null, continue_flow: going.checked, values: Object.fromEntries(changed) };
    const turn = await onHold("resume", body).catch((error) => {
      if (!["invalid_value", "conflict"].includes(error.code)) throw error;
      throw new Error(`${error.message} The conversation is still held, and nothing was changed.`);
    });
    if (turn.status === "held") toast("The bot went on, and needs a person again.");
    else toast(`Handed back to the bot.${doubts.length ? " The question about the call stays in the inbox." : ""}`);
  });
}
