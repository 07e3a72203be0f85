// Drawing

let chat, remark, frame;
let rows = new Map();
let pinned = true; // Whether the reader is at the end, and so wants to stay there.
let top = 0;
let questionShown = ""; // The id of the last question on screen.
let draftQuestion = null; // What that was when the customer began the text in the field.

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
  fill(choices, offered && last, () => last.choices.map((text) => button("pill", text, () => choose(text, last.question_id ?? questionShown))));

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
    ...unfinished.map((part) => ({ id: part, role: "bot", text: part.text, question_id: part.question_id })),
    ...outbox.filter(({ key }) => key !== chat.sending).map(unsent),
  ];
  questionShown = lastQuestionIn(entries);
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
    if (!password.value) draftQuestion = null;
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
