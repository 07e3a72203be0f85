// The desk: signing in, the bar along the top, and which view the address asks for.

import { link, session, signIn, signOut } from "./api.js";
import { Conversation } from "./conversation.js";
import { button, empty, h, kept, labelled, once, put, toast } from "./dom.js";
import { Inbox } from "./inbox.js";
import { Overview } from "./overview.js";
import { Search } from "./search.js";

const root = document.getElementById("app");
const settings = kept("localStorage");
const logo = () => h("img", { src: new URL("icon.svg", import.meta.url), alt: "", width: 24, height: 24 });

let leave = () => {};

async function start(why) {
  leave();
  document.title = "Desk";
  session.name = null;
  try {
    await signIn();
    showDesk();
  } catch (error) {
    if (error.code === "unauthorized" || error.code === "forbidden") showSignIn(why);
    else put(root, h("main", {}, empty("The desk cannot reach the server", error.message, button("Try again", () => start(why)))));
  }
}

function showSignIn(why) {
  const key = h("input", { type: "password", autocomplete: "current-password", required: true });
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = once(async () => {
    try {
      if (!/^[!-~]+$/.test(key.value.trim())) throw Object.assign(new Error(), { code: "unauthorized" });
      await signIn(key.value.trim());
      showDesk();
    } catch (error) {
      put(problem, ["unauthorized", "forbidden"].includes(error.code) ? "That is not a staff key for this server." : error.message);
      key.select();
    }
  });
  const form = h(
    "form",
    { class: "panel", onsubmit: (event) => (event.preventDefault(), submit()) },
    h("h1", {}, logo(), "Sign in to the desk"),
    h("p", { class: why ? "notice" : "muted" }, why ?? "Whoever runs the server has a key for you."),
    labelled("Staff key", key),
    problem,
    h("button", { class: "primary" }, "Sign in"),
  );
  put(root, h("main", { class: "sign-in" }, form));
  key.focus();
}

function showDesk() {
  const closing = new AbortController();
  const { signal } = closing;
  const sound = h("input", { type: "checkbox", checked: settings.get("sound", false) });
  sound.onchange = () => (settings.set("sound", sound.checked), sound.checked && chime());
  const unread = h("span", { class: "count" });
  const inbox = new Inbox(signal, (number, arrived) => {
    document.title = number ? `(${number.toLocaleString()}) Desk` : "Desk";
    put(unread, number > 0 && [number.toLocaleString(), h("span", { class: "unseen" }, " unread")]);
    if (arrived && sound.checked) chime();
  });
  const views = { inbox, search: new Search(), overview: new Overview() };
  const links = [h("a", { href: "#inbox" }, "Inbox", unread), h("a", { href: "#search" }, "Search"), h("a", { href: "#overview" }, "Overview")];
  const out = () => signOut().then(() => start("You have signed out."), (error) => toast(error.message));
  const offline = h("div", { class: "offline", role: "alert" });
  const main = h("main", {});
  const you = h("div", { class: "you" }, h("label", { class: "check" }, sound, "Sound"), h("bdi", { class: "me" }, session.name), session.csrf && button("Sign out", out, "quiet"));
  put(root, h("header", { class: "bar" }, logo(), h("nav", { "aria-label": "Desk" }, links), you), offline, main);

  let view, conversation;
  const nothing = h("div", { class: "placeholder" }, empty("No conversation is open", "Choose one from the list."));

  function route() {
    const [name, id] = address(views);
    for (const item of links) item.ariaCurrent = item.hash === `#${name}` ? "page" : null;
    const left = conversation?.id;
    conversation?.close();
    conversation = id && name !== "overview" ? new Conversation(id, { back: `#${name}`, queues: () => inbox.queues }) : null;
    if (view !== views[name]) {
      view = views[name];
      put(main, view.element);
      view.load?.();
    }
    main.children[1]?.remove();
    if (name !== "overview") main.append(conversation?.element ?? nothing);
    main.className = name === "overview" ? "" : conversation ? "panes open" : "panes";
    inbox.select(conversation?.id ?? null);
    views.search.select(conversation?.id ?? null);
    if (conversation) conversation.title.focus();
    else if (left) main.querySelector(`a[href="#${name}/${encodeURIComponent(left)}"]`)?.focus();
  }

  addEventListener("hashchange", route, { signal });
  link.addEventListener("offline", () => offline.firstChild || put(offline, h("p", {}, "The connection is lost. The desk keeps trying, and what you see may be out of date.")), { signal });
  link.addEventListener("online", () => put(offline), { signal });
  link.addEventListener("signed-out", () => start("Your sign-in has ended. Your draft replies and notes are kept."), { signal });
  leave = () => {
    closing.abort();
    conversation?.close();
    document.querySelector("dialog")?.close();
  };
  route();
}

function address(views) {
  const [name, id] = location.hash.slice(1).split("/");
  try {
    return Object.hasOwn(views, name) ? [name, id && decodeURIComponent(id)] : ["inbox"];
  } catch {
    return [name];
  }
}

let audio;

function chime() {
  audio ??= new AudioContext();
  audio.resume();
  const [tone, volume, now] = [audio.createOscillator(), audio.createGain(), audio.currentTime];
  tone.frequency.setValueAtTime(660, now).setValueAtTime(880, now + 0.12);
  volume.gain.setValueAtTime(0.12, now).exponentialRampToValueAtTime(0.001, now + 0.5);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(now + 0.5);
}

start();
