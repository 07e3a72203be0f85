// Runs AG-UI's own client. Each line of input is a run, and each line of output is what the client made of it.
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";

const agents = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const { url, token, threadId, text, resume } = JSON.parse(line);
  if (!agents.has(threadId)) {
    agents.set(threadId, new HttpAgent({ url, threadId, headers: { Authorization: `Bearer ${token}` } }));
  }
  const agent = agents.get(threadId);
  if (text) agent.addMessage({ id: crypto.randomUUID(), role: "user", content: text });
  const events = [];
  let thrown = null;
  try {
    await agent.runAgent(resume ? { resume } : {}, { onEvent: ({ event }) => void events.push(event) });
  } catch (error) {
    thrown = String(error);
  }
  const { messages, state, pendingInterrupts } = agent;
  console.log(JSON.stringify({ events, thrown, messages, state, pending: pendingInterrupts }));
}
