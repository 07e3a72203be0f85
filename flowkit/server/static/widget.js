// flowkit's chat widget. Its manual is docs/widget.md.
"use strict";
(() => {
const options = document.currentScript.dataset;
const base = new URL(".", document.currentScript.src).href;
const anonymous = options.token === undefined && !options.tokenUrl;

// Words

const LANGUAGES = ["en", "es", "fr", "de"];
const WORDS = {
  title: ["Support", "Ayuda", "Assistance", "Support"],
  open: ["Open chat", "Abrir el chat", "Ouvrir le chat", "Chat öffnen"],
  close: ["Close chat", "Cerrar el chat", "Fermer le chat", "Chat schließen"],
  unread: ["unread: %", "sin leer: %", "non lus : %", "ungelesen: %"],
  log: ["Messages", "Mensajes", "Messages", "Nachrichten"],
  empty: ["How can we help?", "¿En qué podemos ayudar?", "Comment vous aider ?", "Wie können wir helfen?"],
  loading: ["Loading…", "Cargando…", "Chargement…", "Wird geladen…"],
  earlier: ["Earlier messages", "Mensajes anteriores", "Messages précédents", "Frühere Nachrichten"],
  write: ["Write a message", "Escribe un mensaje", "Écrivez un message", "Nachricht schreiben"],
  secret: ["Private answer", "Respuesta privada", "Réponse confidentielle", "Vertrauliche Antwort"],
  send: ["Send", "Enviar", "Envoyer", "Senden"],
  you: ["You", "Tú", "Vous", "Sie"],
  team: ["Our team", "Nuestro equipo", "Notre équipe", "Unser Team"],
  typing: ["Typing…", "Escribiendo…", "Réponse en cours…", "Schreibt…"],
  with: ["You’re talking to %", "Hablas con %", "Vous parlez avec %", "Sie sprechen mit %"],
  held: ["Waiting for a person", "Esperando a una persona", "En attente d’un conseiller", "Warten auf unser Team"],
  waiting: ["Waiting for our team to check", "En revisión", "Vérification en cours", "Unser Team prüft das"],
  queued: ["Waiting to send", "Pendiente de envío", "En attente d’envoi", "Wartet auf Versand"],
  stale: ["Not sent: the question has changed.", "No enviado: la pregunta ha cambiado.",
    "Non envoyé : la question a changé.", "Nicht gesendet: Die Frage hat sich geändert."],
  failed: ["Not sent.", "No enviado.", "Non envoyé.", "Nicht gesendet."],
  remove: ["Remove", "Quitar", "Retirer", "Entfernen"],
  long: ["Not sent: too long.", "No enviado: muy largo.", "Non envoyé : trop long.", "Nicht gesendet: zu lang."],
  offline: ["No connection. Trying again…", "Sin conexión. Reintentando…",
    "Pas de connexion. Nouvel essai…", "Keine Verbindung. Neuer Versuch…"],
  busy: ["One moment, please…", "Un momento…", "Un instant…", "Einen Moment bitte…"],
  expired: ["This chat has expired.", "Este chat ha caducado.", "Ce chat a expiré.", "Dieser Chat ist abgelaufen."],
  unavailable: ["Chat isn’t available right now.", "Chat no disponible.", "Chat indisponible.", "Chat nicht verfügbar."],
  retry: ["Try again", "Reintentar", "Réessayer", "Erneut versuchen"],
  reload: ["Reload", "Recargar", "Recharger", "Neu laden"],
  restart: ["New conversation", "Nueva conversación", "Nouvelle conversation", "Neue Unterhaltung"],
  leave: ["Leave this conversation for good?", "¿Dejar esta conversación para siempre?",
    "Quitter définitivement cette conversation ?", "Diese Unterhaltung endgültig verlassen?"],
  cancel: ["Cancel", "Cancelar", "Annuler", "Abbrechen"],
};

const [asked, ...subtags] = (options.language || document.documentElement.lang).toLowerCase().split(/[-_]/);
const language = LANGUAGES.includes(asked) ? asked : "en";
const region = subtags.find((part) => /^([a-z]{2}|\d{3})$/.test(part))?.toUpperCase();
const locale = language === asked ? [language, region].filter(Boolean).join("-") : undefined;
const word = (name, value) => WORDS[name][LANGUAGES.indexOf(language)].replace("%", () => value);

// Storage

/** localStorage, under this server's name. What it refuses, or must never hold, stays in memory. */
const store = {
  prefix: `flowkit ${base} `,
  memory: new Map(),
  get(key) {
    return this.memory.get(key) ?? quietly(() => JSON.parse(localStorage.getItem(this.prefix + key)));
  },
  set(key, value, inMemory) {
    this.memory.set(key, value);
    if (inMemory) return;
    quietly(() => {
      localStorage.setItem(this.prefix + key, JSON.stringify(value));
      this.memory.delete(key);
    });
  },
  remove(key) {
    this.memory.delete(key);
    quietly(() => localStorage.removeItem(this.prefix + key));
  },
  under(start) {
    const stored = (quietly(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(this.prefix));
    const keys = new Set([...stored.map((key) => key.slice(this.prefix.length)), ...this.memory.keys()]);
    return [...keys].filter((key) => key.startsWith(start)).map((key) => this.get(key)).filter(Boolean);
  },
};

function quietly(act) {
  try {
    return act();
  } catch {
    return undefined;
  }
}

// Requests

const SILENCE = 40_000; // The server writes to an idle stream every 15 seconds.
let notBefore = 0;

class Refusal extends Error {
  /** With a `state`, trying again by itself will not help. */
  constructor(status, state) {
    super(`refused with ${status}`);
    Object.assign(this, { status, state });
  }
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives the JSON, or hands each frame of a stream to `onFrame`. A connection that falls silent is given up. */
async function request(url, { signal, onOpen, onFrame, ...init }) {
  while (Date.now() < notBefore) await sleep(notBefore - Date.now());
  signal?.throwIfAborted();
  const control = new AbortController();
  const abort = () => control.abort();
  let timer = setTimeout(abort, SILENCE);
  signal?.addEventListener("abort", abort);
  try {
    const response = await fetch(url, { credentials: "omit", ...init, signal: control.signal });
    if (!response.ok) {
      notBefore = Math.max(notBefore, Date.now() + 1000 * (Number(response.headers.get("retry-after")) || 0));
      throw new Refusal(response.status);
    }
    if (!onFrame) return await response.json();
    onOpen?.();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = setTimeout(abort, SILENCE);
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) onFrame(JSON.parse(line.slice(5)));
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    abort();
  }
}

function conversationOf(token) {
  return quietly(() => {
    const bytes = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (c) => c.charCodeAt(0)))).conversation_id;
  });
}

async function anonymousToken() {
  const obtain = async () => {
    if (!store.get("token")) {
      const { token } = await request(`${base}v1/tokens`, { method: "POST" });
      if (!store.get("token")) store.set("token", token);
    }
    return store.get("token");
  };
  // So that two tabs begin one conversation. Locks need a secure context, and storage that is not blocked.
  const shared = navigator.locks && quietly(() => localStorage);
  return shared ? navigator.locks.request(store.prefix, obtain) : obtain();
}

async function obtainToken() {
  try {
    if (anonymous) return await anonymousToken();
    if (!options.tokenUrl) return options.token;
    return (await request(options.tokenUrl, { credentials: "include", cache: "no-store" })).token;
  } catch (error) {
    if (error instanceof SyntaxError) error.state = "unavailable";
    if ([401, 403].includes(error.status)) error.state = anonymous ? "unavailable" : "expired";
    throw error;
  }
}

// The conversation

const UNBEGUN = { seq: 0, interrupts: [] };
const STATUS_OF = { too_large: 413, invalid_input: 422, unsupported_locale: 422, internal_error: 500 };

class Chat {
  life = new AbortController();
  messages = []; // Those that are stored, in order.
  parts = []; // Replies that are being written.
  view = UNBEGUN;
  floor = 0; // Every event above this and up to the cursor has been seen.
  cursor = 0;
  freeAt = 0; // The last turn that ended with no hold.
  loaded = false;
  trouble = null;
  sleepers = new Set();

  constructor(token) {
    this.id = conversationOf(token);
    this.token = this.id && token;
    this.loaded = anonymous && !this.id;
  }

  get halted() {
    return this.trouble === "expired" || this.trouble === "unavailable";
  }

  /** An anonymous customer's first message is written before there is a conversation. */
  get box() {
    return `out ${JSON.stringify(anonymous ? null : this.id ?? "")} `;
  }

  /** Each message has a key of its own in storage, so that tabs never overwrite each other's. */
  get outbox() {
    return store.under(this.box).sort((a, b) => a.at - b.at || a.key.localeCompare(b.key));
  }

  get question() {
    return this.view.question?.id ?? this.view.interrupts.map(({ id }) => id).join();
  }

  get secret() {
    const fields = Object.values(this.view.question?.response_schema?.properties ?? {});
    return this.view.status !== "held" && fields.some(({ format }) => format === "password");
  }

  get lastReply() {
    return this.messages.findLast(({ role }) => role !== "customer");
  }

  get operator() {
    const last = this.lastReply;
    const present = this.view.status === "held" && last?.role === "operator" && last.seq > this.freeAt;
    return present ? speaker(last) : null;
  }

  get wait() {
    const { status, interrupts } = this.view;
    if (status === "held") return this.operator ? null : "held";
    return status === "waiting" && !interrupts.length ? "waiting" : null;
  }

  /** Without those whose stored message has come, which may be by the other stream. */
  get unfinished() {
    return this.parts.filter(({ seq, text }) => text && seq >= (this.lastReply?.seq ?? 0));
  }

  start() {
    this.trouble = null;
    this.follow();
    this.flush();
    paint();
  }

  async authorize() {
    const token = await obtainToken();
    const id = conversationOf(token);
    this.life.signal.throwIfAborted();
    if (!id) throw new Refusal(0, "unavailable");
    if (this.id && id !== this.id) begin(token);
    this.life.signal.throwIfAborted();
    Object.assign(this, { id, token });
    this.follow();
  }

  async call(path, { headers, ...init } = {}, renewed = false) {
    if (!this.token) await (this.authorizing ??= this.authorize().finally(() => (this.authorizing = null)));
    const { token } = this;
    try {
      return await request(`${base}v1/conversations/${encodeURIComponent(this.id)}${path}`, {
        signal: this.life.signal,
        ...init,
        headers: { authorization: `Bearer ${token}`, ...(init.onFrame && { accept: "text/event-stream" }), ...headers },
      });
    } catch (error) {
      if (error.status !== 401 || error.state || !options.tokenUrl) throw error;
      if (this.token === token) this.token = null;
      if (renewed) throw error;
      return this.call(path, { headers, ...init }, true);
    }
  }

  /** Shows what went wrong, and waits for as long as suits it. */
  async recover(error, attempt) {
    if (this !== chat) return;
    const { status, state } = error;
    if (status === 401 && anonymous && !state && !this.loaded && !this.outbox.length) return restart();
    const lasting = status === 401 ? "expired" : [400, 403, 404, 405].includes(status) ? "unavailable" : null;
    this.trouble = state ?? lasting ?? (this.halted ? this.trouble : status ? "busy" : "offline");
    paint();
    if (this.halted) remark = null;
    else await this.pause(Math.min(500 * 2 ** attempt, 15_000) * (0.75 + Math.random() / 2));
  }

  pause(ms) {
    return new Promise((resolve) => {
      const wake = () => resolve(this.sleepers.delete(wake));
      this.sleepers.add(wake);
      setTimeout(wake, ms);
    });
  }

  wake() {
    for (const wake of this.sleepers) wake();
  }

  /** A hidden tab lets go of its stream, as a browser has six connections to a server for all its tabs. */
  async follow() {
    if (this.following || (anonymous && !this.id)) return;
    this.following = true;
    for (let attempt = 0; this === chat && !this.halted && !(document.hidden && this.loaded); ) {
      const { signal } = (this.stream = new AbortController());
      try {
        await this.sync();
        await this.call(`/events?after=${this.cursor}`, {
          signal,
          onOpen: () => {
            attempt = 0;
            this.recovered();
          },
          onFrame: (event) => {
            this.take(event);
            const changes = event.type === "done" || (event.type === "message" && !this.sending);
            if (changes) this.sync(event.seq).catch(() => this.stream.abort());
          },
        });
        await this.pause(1000);
      } catch (error) {
        await (signal.aborted ? this.pause(500) : this.recover(error, attempt++));
      }
    }
    this.following = false;
  }

  recovered() {
    if (!this.trouble || this.halted) return;
    this.trouble = null;
    this.wake();
    paint();
  }

  /** Brings the state, and then the transcript, up to now. One at a time, so that an old answer never wins. */
  sync(seq = Infinity) {
    const run = () => this.view.seq < seq && this.read();
    return (this.reading = (this.reading ?? Promise.resolve()).then(run, run));
  }

  async read() {
    const known = this.cursor;
    const view = await this.call("").catch((error) => {
      if (error.status !== 404 || !this.token) throw error;
      return UNBEGUN;
    });
    if (view.seq < known) begin(this.token); // It has been erased.
    this.life.signal.throwIfAborted();
    if (!this.loaded) {
      this.floor = this.cursor = view.seq;
      this.messages = [];
      await this.earlier();
      const key = `read ${this.id}`;
      store.set(key, Math.min(store.get(key) ?? Infinity, view.seq));
    }
    while (this.cursor < view.seq) {
      const { items, next } = await this.call(`/events?after=${this.cursor}&limit=1000`);
      for (const event of items) this.take(event);
      if (next === null) this.cursor = Math.max(this.cursor, view.seq);
    }
    Object.assign(this, { view, loaded: true });
    for (const item of this.outbox) {
      if (item.unsure < view.seq) this.keep({ ...item, unsure: undefined, secret: this.secret });
    }
    paint();
  }

  /** Staff's events take up numbers too, so a span of them may hold few messages. */
  async earlier() {
    for (let span = 200, found = 0; this.floor > 0 && found < 20; span = Math.min(span * 2, 1000)) {
      const after = Math.max(0, this.floor - span);
      const { items } = await this.call(`/events?after=${after}&limit=${span}`);
      const older = items.filter((event) => event.seq <= this.floor && this.note(event));
      this.messages.unshift(...older);
      this.floor = after;
      found += older.length;
    }
  }

  /** Also says whether it is a message. */
  note({ type, seq, status, role, message_id }) {
    if (type === "done" && status !== "held") this.freeAt = Math.max(this.freeAt, seq);
    if (role === "customer" && message_id) this.drop(message_id);
    return type === "message";
  }

  take(event) {
    if (this !== chat || !(event.seq > this.cursor)) return;
    this.cursor = event.seq;
    if (this.note(event)) {
      this.messages.push(event);
      if (event.role !== "customer") announce(`${speaker(event)}: ${event.text}`);
    }
    paint();
  }

  keep(item) {
    store.set(this.box + item.key, item, item.secret || item.unsure !== undefined);
    paint();
  }

  drop(key) {
    store.remove(this.box + key);
    paint();
  }

  say(text, chosen = false) {
    const { outbox, secret, question } = this;
    const bytes = crypto.getRandomValues(new Uint8Array(16)); // randomUUID needs a secure context.
    const key = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const at = Math.max(Date.now(), (outbox.at(-1)?.at ?? 0) + 1);
    // A question can be on show before the state says that it asks for a secret.
    const ahead = this.unfinished.length || this.lastReply?.seq > this.view.seq;
    const unsure = ahead && !chosen && !secret ? this.view.seq : undefined;
    const behind = !chosen && Boolean(ahead || this.sending || outbox.some(({ stuck }) => !stuck));
    this.keep({ key, text, at, secret, question, unsure, behind });
    this.wake();
    this.flush();
  }

  /** Whether it would answer a question that its writer had not seen. Typing ahead may fill in a plain field. */
  stale(item) {
    if (item.question === this.question) return false;
    if (item.secret) return true;
    return Boolean(this.question) && !(item.behind && this.view.question?.kind === "collect" && !this.secret);
  }

  async flush() {
    if (this.flushing) return;
    this.flushing = true;
    const next = () => this.outbox.find(({ stuck }) => !stuck);
    for (let attempt = 0, faults = 0, item; this === chat && !this.halted && (item = next()); ) {
      try {
        await this.sync(); // Finds out what is being asked now, and whether an earlier try got through.
        if ((item = next())) await (this.stale(item) ? this.setAside(item, "stale") : this.post(item));
        this.recovered();
        attempt = faults = 0;
      } catch (error) {
        if (item && error.status === 500 && ++faults % 3 === 0) this.setAside(item, "failed");
        else await this.recover(error, attempt++);
      }
    }
    this.flushing = false;
  }

  setAside(item, stuck) {
    this.keep({ ...item, stuck });
    announce(word(stuck));
  }

  resend(item) {
    this.keep({ ...item, stuck: undefined, question: this.question });
    this.flush();
  }

  async post(item) {
    const timezone = item.zoneless ? undefined : Intl.DateTimeFormat().resolvedOptions().timeZone;
    let done;
    this.sending = item.key;
    paint();
    try {
      await this.call("/messages", {
        method: "POST",
        headers: { "content-type": "application/json", "idempotency-key": item.key },
        body: JSON.stringify({ text: item.text, locale, timezone }),
        onOpen: () => this.recovered(),
        onFrame: (event) => {
          const { type, seq, text } = event;
          if (type === "aborted") throw new Refusal(STATUS_OF[event.error.code] ?? 503);
          if (type === "done") done = event;
          if (type === "text_start") this.parts.push({ seq, text: "" });
          if (type === "text_delta" && this.parts.length) this.parts.at(-1).text += text;
          if (type === "text_end" && event.discarded) this.parts.pop();
          paint();
        },
      });
      if (!done) throw new Error("the turn was cut off");
      await this.sync(done.seq).finally(() => this.drop(item.key));
    } catch (error) {
      if (error.status !== 413 && error.status !== 422) throw error;
      // The browser may know a time zone that the server does not.
      if (error.status === 422 && timezone) return this.keep({ ...item, zoneless: true });
      this.drop(item.key);
      giveBack(item, error.status === 413 ? "long" : "failed");
    } finally {
      Object.assign(this, { sending: null, parts: [] });
      paint();
    }
  }
}

function speaker({ role, by }) {
  if (role === "operator") return by && by !== "staff" ? by : word("team");
  return role === "customer" ? word("you") : "Bot";
}

// Styles. A rem is the page's to change, so sizes are in pixels.

const PHONE = "(max-width: 480px), (max-height: 480px)";
const STYLES = `
:host { all: initial !important; display: contents !important }
:host::before, :host::after, [hidden] { display: none !important }
* { box-sizing: border-box }
.root {
  --back: var(--flowkit-background, light-dark(#fff, #191b20));
  --text: var(--flowkit-text, light-dark(#1b1d22, #ecedf0));
  --muted: var(--flowkit-muted, light-dark(#5d6370, #a4a9b5));
  --soft: var(--flowkit-bubble, light-dark(#f1f2f5, #292c34));
  --line: var(--flowkit-border, light-dark(#dfe1e7, #3a3e48));
  --radius: var(--flowkit-radius, 18px); --gap: var(--flowkit-offset, 20px);
  display: contents; direction: ltr; color-scheme: var(--flowkit-scheme, light dark); color: var(--text);
  font: 15px/1.45 var(--flowkit-font, system-ui, sans-serif);
}
button, textarea, input { font: inherit; color: inherit; background: none; border: 0; margin: 0; padding: 0 }
button { cursor: pointer }
:focus-visible { outline: 2px solid var(--text); outline-offset: 2px }
svg { width: 20px; height: 20px; flex: none; fill: none; stroke: currentColor; stroke-width: 2;
  stroke-linecap: round; stroke-linejoin: round }
.launcher, dialog { position: fixed; z-index: var(--flowkit-z-index, 2147483000) }
.launcher, .round, .avatar { display: grid; place-items: center; flex: none; border-radius: 50% }
.launcher, .avatar, .send, .customer .bubble { background: var(--accent); color: var(--on-accent) }
.launcher { inset: auto var(--gap) var(--gap) auto; width: 56px; height: 56px; box-shadow: 0 4px 16px #0004 }
.launcher svg { width: 26px; height: 26px }
.badge { position: absolute; top: -4px; right: -4px; min-width: 22px; padding: 0 6px; border-radius: 11px;
  background: #c5221f; color: #fff; font-size: 12px; font-weight: 600; line-height: 22px }
.panel { display: flex; flex-direction: column; overflow: hidden; background: var(--back); color: inherit }
section.panel { position: relative; width: 100%; height: 100%; min-height: 280px }
dialog.panel { inset: auto var(--gap) calc(var(--gap) + 72px) auto; margin: 0; padding: 0; width: 390px;
  height: min(660px, 100dvh - var(--gap) - 92px); border: 1px solid var(--line); border-radius: var(--radius);
  box-shadow: 0 12px 48px #0003; animation: rise .18s ease-out }
dialog.panel:not([open]) { display: none }
@media ${PHONE} {
  dialog.panel { inset: 0; width: 100%; height: 100dvh; max-width: none; max-height: none; border: 0; border-radius: 0 }
}
header { display: flex; align-items: center; gap: 4px; padding: 12px 10px 12px 16px; border-bottom: 1px solid var(--line) }
.avatar, .round { width: 38px; height: 38px }
header .round { color: var(--muted) }
header .round:hover, .pill:hover { background: var(--soft) }
.heading { flex: 1; min-width: 0; margin-left: 8px }
.heading > * { margin: 0; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; text-align: left }
h2 { font-size: 16px; font-weight: 600 }
.heading p { font-size: 13px; color: var(--muted) }
.log { position: relative; flex: 1; display: flex; flex-direction: column; padding: 8px 16px 12px; overflow: hidden auto;
  overscroll-behavior: contain; overflow-anchor: none; scrollbar-width: thin; outline-offset: -2px }
.row { position: relative; display: flex; flex-direction: column; align-items: flex-start; margin-top: 4px }
.row.first { margin-top: 14px }
.customer { align-items: flex-end }
.who, .remark { max-width: 100%; margin: 2px 4px; font-size: 12px; color: var(--muted); overflow-wrap: anywhere }
.operator .who { color: var(--text); font-weight: 600 }
.bubble { max-width: 86%; padding: 9px 14px; border: 1px solid transparent; border-radius: var(--radius);
  background: var(--soft); white-space: pre-wrap; overflow-wrap: anywhere; overflow: hidden }
.operator .bubble { background: color-mix(in srgb, var(--accent) 10%, var(--back));
  border-color: color-mix(in srgb, var(--accent) 45%, var(--line)) }
.unsent .bubble { background: none; color: var(--text); border: 1px dashed var(--muted) }
.remark { text-align: right }
.link { padding: 4px 6px; color: var(--text); font-weight: 600; text-decoration: underline }
.choices { display: flex; flex-wrap: wrap; gap: 8px; margin-top: 10px }
.pill { max-width: 100%; padding: 8px 15px; border: 1px solid var(--line); border-radius: 20px; overflow-wrap: anywhere }
.choices .pill { border-color: color-mix(in srgb, var(--accent) 60%, var(--muted)); font-weight: 500 }
.earlier { align-self: center; margin-top: 6px; font-size: 13px }
.blank { margin: auto; padding: 24px; color: var(--muted); text-align: center }
.dots { display: flex; gap: 4px; align-self: flex-start; flex: none; margin-top: 14px; padding: 16px 14px }
.dots i, .wait::before { width: 7px; height: 7px; flex: none; border-radius: 50%; background: var(--muted);
  animation: pulse 1.4s infinite }
.dots i:nth-child(2) { animation-delay: .2s }
.dots i:nth-child(3) { animation-delay: .4s }
.wait, .notice { display: flex; align-items: center; justify-content: center; gap: 2px 8px; font-size: 13px }
.wait { padding: 6px 16px 10px; color: var(--muted) }
.wait::before { content: ""; background: #d98a00 }
.notice { flex-wrap: wrap; margin: 0 12px 8px; padding: 8px 12px; border-radius: 10px; background: var(--soft);
  text-align: center }
.notice.bad { color: light-dark(#b3261e, #ffb4ab) }
.composer { display: flex; align-items: flex-end; gap: 4px; margin: 0 12px 12px; padding: 4px 4px 4px 16px;
  border: 1px solid var(--line); border-radius: 24px }
.composer:focus-within { border-color: var(--muted) }
textarea, input { flex: 1; min-width: 0; padding: 8px 0; font-size: 16px; line-height: 22px; resize: none;
  outline: none !important; scrollbar-width: thin }
::placeholder { color: var(--muted); opacity: 1 }
.send:disabled { background: var(--soft); color: var(--muted); cursor: default }
.spoken, .customer .who, .row:not(.first) .who { position: absolute; width: 1px; height: 1px; margin: 0;
  overflow: hidden; clip-path: inset(50%); white-space: nowrap }
@keyframes rise { from { transform: translateY(10px) } }
@keyframes pulse { 50% { opacity: .3 } }
@media (prefers-reduced-motion: reduce) { *, ::before { animation: none !important } }
@media (forced-colors: active) { .launcher, .send { border: 1px solid } }`;

/** Painting it is the one way to read any CSS colour as numbers. */
function accentStyles() {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  for (const color of ["#2f54d4", options.color]) {
    pen.fillStyle = color;
    pen.fillRect(0, 0, 1, 1);
  }
  const rgb = [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
  const [r, g, b] = rgb.map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
  const light = 0.2126 * r + 0.7152 * g + 0.0722 * b > 0.179; // Where black and white contrast equally.
  return `.root { --accent: rgb(${rgb}); --on-accent: ${light ? "#000" : "#fff"} }`;
}

// Elements

const ICONS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4z",
  close: "M6 6l12 12M18 6 6 18",
  send: "M12 19V5M6 11l6-6 6 6",
  restart: "M11 5H5v14h14v-6M10 14l1-4 7-7 3 3-7 7z",
};

function element(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes ?? {})) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

function button(kind, content, onclick, label) {
  const attributes = { type: "button", ...(label ? { "aria-label": label, title: label } : { dir: "auto" }) };
  return Object.assign(element(`button.${kind}`, attributes, content), { onclick });
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

/** Rebuilds only when the key changes, so that focus and selections survive a repaint. */
function fill(node, key, build) {
  if (node.filledFor !== key) node.replaceChildren(...(key ? build() : []));
  Object.assign(node, { filledFor: key, hidden: !key });
}

const inline = Boolean(options.target);
const title = options.title || word("title");
const phone = matchMedia(PHONE);
const touch = matchMedia("(pointer: coarse)");
const field = (name) => ({ "aria-label": word(name), placeholder: word(name), dir: "auto", enterkeyhint: "send" });
const textarea = element("textarea", { ...field("write"), rows: 1 });
const password = element("input", { ...field("secret"), type: "password", autocomplete: "off", hidden: "" });
const send = button("round.send", icon("send"), submit, word("send"));
const subtitle = element("p");
const restarter = button("round", icon("restart"), () => notify("leave"), word("restart"));
const closer = button("round", icon("close"), () => toggle(false), word("close"));
const earlier = button("pill.earlier", word("earlier"), loadEarlier);
const blank = element("p.blank");
const list = element("div");
const choices = element("div.choices");
const dots = element("div.bubble.dots", { role: "img", "aria-label": word("typing") });
dots.append(element("i"), element("i"), element("i"));
const log = element("div.log", { role: "group", "aria-label": word("log"), tabindex: 0 });
log.append(earlier, list, blank, choices, dots);
const wait = element("div.wait");
const notice = element("div.notice");
const live = element("div.spoken", { "aria-live": "polite" });
const badge = element("span.badge", { "aria-hidden": true });
const launcher = button("launcher", icon("chat"), () => toggle(!panel.open), word("open"));
const heading = element("div.heading", {}, element("h2", { dir: "auto" }, title), subtitle);
const header = element("header", { role: "none" }, element("div.avatar", {}, icon("chat")), heading, restarter, closer);
const composer = element("div.composer", {}, textarea, password, send);
const panel = element(`${inline ? "section" : "dialog"}.panel`, { "aria-label": title });
panel.append(header, log, wait, notice, composer);
const root = element("div.root", { lang: language }, panel, ...(inline ? [] : [launcher]), live);
const host = element("flowkit-chat");
const shadow = host.attachShadow({ mode: "open" });

// Drawing

let chat, remark, frame;
let rows = new Map();
let pinned = true; // Whether the reader is at the end, and so wants to stay there.
let top = 0;

const input = () => (password.hidden ? textarea : password);

function paint() {
  frame ??= requestAnimationFrame(draw);
}

function announce(text) {
  live.append(element("p", {}, text));
  if (live.children.length > 10) live.firstChild.remove();
}

function draw() {
  frame = null;
  const focused = shadow.activeElement;
  const { outbox, loaded, halted, operator, unfinished } = chat;
  const empty = !chat.messages.length && !outbox.length;
  drawRows(outbox, unfinished, empty && loaded && options.greeting);
  write(blank, !empty || halted ? "" : !loaded ? word("loading") : options.greeting ? "" : word("empty"));
  write(subtitle, operator ? word("with", operator) : "");
  write(wait, chat.wait && !halted ? word(chat.wait) : "");
  earlier.hidden = !loaded || !chat.floor;
  restarter.hidden = !anonymous || empty;
  dots.hidden = !chat.sending || chat.view.status === "held" || unfinished.length > 0 || Boolean(chat.trouble);

  const last = chat.messages.at(-1);
  const idle = !halted && !chat.sending && outbox.every(({ stuck }) => stuck) && chat.view.status !== "held";
  const offered = idle && last?.choices?.length && last.seq <= chat.view.seq;
  fill(choices, offered && last, () => last.choices.map((text) => button("pill", text, () => choose(text))));

  drawNotice();
  drawComposer();
  if (!inline) drawLauncher();
  if (pinned) log.scrollTop = log.scrollHeight;
  top = log.scrollTop;
  if (focused && (inline || panel.open) && (focused.disabled || !focused.getClientRects().length)) {
    // A tap on a button should not bring up the keyboard.
    const typing = [textarea, password, send].includes(focused) || !touch.matches;
    (typing && !halted ? input() : log).focus({ preventScroll: true });
  }
}

function drawRows(outbox, unfinished, greeting) {
  const unsent = (item) => ({ id: item.key, role: "customer", text: item.secret ? "**********" : item.text, item });
  const entries = [
    ...(greeting ? [{ id: "greeting", role: "bot", text: greeting }] : []),
    ...chat.messages,
    ...outbox.filter(({ key }) => key === chat.sending).map(unsent),
    ...unfinished.map((part) => ({ id: part, role: "bot", text: part.text })),
    ...outbox.filter(({ key }) => key !== chat.sending).map(unsent),
  ];
  const before = rows;
  rows = new Map(entries.map((entry) => [entry.id ?? entry, before.get(entry.id ?? entry) ?? makeRow(entry)]));
  for (const [id, row] of before) if (!rows.has(id)) row.remove();
  let place = list.firstChild;
  entries.forEach((entry, index) => {
    const { item, role, by } = entry;
    const row = rows.get(entry.id ?? entry);
    const [, bubble, note] = row.children;
    if (row === place) place = row.nextSibling;
    else list.insertBefore(row, place);
    row.classList.toggle("first", role !== entries[index - 1]?.role || by !== entries[index - 1].by);
    if (entry.id) write(bubble, entry.text);
    if (!item) return;
    const state = item.stuck ?? (chat.halted ? "failed" : chat.trouble && "queued");
    row.classList.toggle("unsent", Boolean(state));
    fill(note, state && `${state} ${item.stuck}`, () => [
      element("div", {}, word(state)),
      ...(item.stuck && !item.secret ? [button("link", word("send"), () => chat.resend(item))] : []),
      ...(item.stuck ? [button("link", word("remove"), () => chat.drop(item.key))] : []),
    ]);
  });
}

function makeRow(entry) {
  const kind = ["customer", "operator"].includes(entry.role) ? entry.role : "bot";
  const who = element("div.who", { dir: "auto" }, speaker(entry));
  const bubble = element("div.bubble", { dir: "auto" }, entry.text);
  return element(`div.row.${kind}`, {}, who, bubble, ...(entry.item ? [element("div.remark")] : []));
}

function drawNotice() {
  const name = remark ?? chat.trouble;
  const retry = () => chat.start();
  const renewal = anonymous ? { restart } : options.tokenUrl ? { retry } : { reload: () => location.reload() };
  const actions = { expired: renewal, unavailable: { retry }, leave: { restart, cancel: () => notify(null) } };
  notice.classList.toggle("bad", name === "long" || name === "failed");
  fill(notice, name, () => {
    announce(word(name));
    const links = Object.entries(actions[name] ?? {}).map(([label, act]) => button("link", word(label), act));
    return [element("span", {}, word(name)), element("span", {}, ...links)];
  });
}

function drawComposer() {
  const { secret, halted } = chat;
  if (secret === password.hidden) {
    // What was being typed as the question came may be the secret. What was typed as a secret is never revealed.
    password.value = secret ? textarea.value : "";
    textarea.value = "";
    [password.hidden, textarea.hidden] = [!secret, secret];
  }
  composer.hidden = halted;
  send.disabled = !ready();
  textarea.rows = 1;
  textarea.rows = textarea.value ? Math.min(6, Math.max(1, Math.round((textarea.scrollHeight - 16) / 22))) : 1;
}

function drawLauncher() {
  const key = `read ${chat.id}`;
  const latest = chat.messages.at(-1)?.seq;
  let read = store.get(key) ?? 0;
  if (panel.open && latest > read) store.set(key, (read = latest));
  const unread = chat.messages.filter(({ seq, role }) => seq > read && role !== "customer").length;
  const label = word("open") + (unread ? `, ${word("unread", unread)}` : "");
  write(badge, unread > 9 ? "9+" : String(unread || ""));
  launcher.title = launcher.ariaLabel = label;
  launcher.ariaExpanded = panel.open;
}

// What the customer does

/** Until the conversation has been read, nobody knows whether it asks for a secret. */
function ready() {
  return chat.loaded && !chat.halted && input().value.trim() !== "";
}

function submit() {
  if (!ready()) return;
  const { value } = input();
  input().value = "";
  // The question may have changed since the last frame, and a secret must not go out as anything else.
  if (password.hidden || chat.secret) say(chat.secret ? value : value.trim());
}

function choose(text) {
  fill(choices, null); // At once, or a double click would answer twice.
  if (!touch.matches) input().focus();
  say(text, true);
}

function say(text, chosen) {
  pinned = true;
  notify(null);
  chat.say(text, chosen);
}

function notify(name) {
  remark = name;
  paint();
}

function giveBack({ text, secret }, reason) {
  if (secret === !password.hidden) input().value = [text, input().value].filter(Boolean).join("\n");
  if (reason) notify(reason);
}

async function loadEarlier() {
  if (earlier.ariaBusy === "true") return;
  earlier.ariaBusy = true;
  await chat.earlier().catch(() => chat.stream?.abort());
  earlier.ariaBusy = false;
  const fromEnd = log.scrollHeight - log.scrollTop;
  pinned = false;
  draw();
  log.scrollTop = log.scrollHeight - fromEnd;
}

function restart() {
  const { outbox, id } = chat;
  for (const item of outbox.reverse()) {
    chat.drop(item.key);
    if (!item.secret) giveBack(item);
  }
  store.remove(`read ${id}`);
  if (conversationOf(store.get("token")) === id) store.remove("token");
  begin(store.get("token"));
}

function begin(token) {
  chat?.life.abort();
  chat?.stream?.abort();
  chat = new Chat(token);
  remark = null;
  pinned = true;
  live.replaceChildren();
  chat.start();
}

/** Modal where it fills the screen, to keep the focus out of the page behind. */
function toggle(open) {
  panel.close();
  if (open && phone.matches) panel.showModal();
  else panel.open = open;
  (open ? panel : root).append(live);
  pinned = true;
  draw();
  (!open ? launcher : chat.halted ? log : input()).focus();
}

function listen() {
  composer.oninput = paint;
  textarea.onkeydown = password.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
    event.preventDefault();
    submit();
  };
  root.onkeydown = (event) => {
    if (event.key !== "Escape" || composing(event) || !panel.open) return;
    event.preventDefault();
    toggle(false);
  };
  panel.oncancel = () => toggle(false);
  // The page cannot see that a field has the focus, and would take typing for its shortcuts.
  for (const type of ["keydown", "keypress", "keyup"]) root.addEventListener(type, (event) => event.stopPropagation());
  log.onscroll = () => {
    if (log.scrollHeight - log.scrollTop - log.clientHeight < 24) pinned = true;
    else if (log.scrollTop < top) pinned = false;
    top = log.scrollTop;
  };
  new ResizeObserver(paint).observe(log);
  phone.onchange = () => panel.open && toggle(true);
  addEventListener("online", () => chat.wake());
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return chat.stream?.abort();
    chat.wake();
    chat.follow();
    paint();
  });
  addEventListener("storage", ({ key }) => {
    if (!key?.startsWith(store.prefix)) return;
    if (anonymous && conversationOf(store.get("token")) !== chat.id) begin(store.get("token"));
    // The tab that wrote a message sends it, unless it is closed first.
    if (key.startsWith(`${store.prefix}out `)) setTimeout(() => chat.flush(), 3000);
    paint();
  });
}

/** Safari ends a composition before the key that ended it arrives, and marks that key with 229. */
const composing = (event) => event.isComposing || event.keyCode === 229;

function mount() {
  const parent = inline ? document.querySelector(options.target) : document.body;
  if (!parent) return console.error(`flowkit: no element matches data-target="${options.target}".`);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLES + accentStyles());
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(root);
  launcher.append(badge);
  closer.hidden = inline;
  parent.append(host);
  listen();
  begin(anonymous ? store.get("token") : options.tokenUrl ? null : options.token);
  draw();
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
else mount();
})();
