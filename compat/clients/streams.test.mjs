// The SDK's streams, on both protocols.
import { deepEqual as eq, match, ok, rejects } from "node:assert/strict";
import { agents, all, approve, chat, check, connect, eventually, fixtures, newThread, release, say, text } from "./harness.mjs";

const dataOf = (parts, event) => parts.filter((p) => p.event === event).map((p) => p.data);
const sum = ["human:calc 1+2", "ai:", "tool:3", "ai:Result: 3"];

function open(t, client, assistantId, threadId = crypto.randomUUID()) {
  const thread = client.threads.stream(threadId, { assistantId });
  t.after(() => thread.close());
  return thread;
}

check("classic: every mode reports a turn with a tool call", async () => {
  const streamMode = ["values", "updates", "messages-tuple", "tasks", "checkpoints", "debug", "tools", "events", "custom"];
  const parts = await all(agents.runs.stream(await newThread(agents), "assistant", { input: say("calc 1+2"), streamMode }));
  const final = dataOf(parts, "values").at(-1);
  eq(chat(final), sum);

  const pieces = dataOf(parts, "messages").map(([m]) => m);
  const [call] = final.messages[1].tool_calls;
  eq(pieces.map((m) => m.additional_kwargs.reasoning_content ?? "").join(""), "I need the calculator.");
  eq(JSON.parse(pieces.flatMap((m) => m.tool_call_chunks ?? []).map((c) => c.args).join("")), call.args);
  eq(pieces.map(text).join(""), "3Result: 3");

  const [start, end, ...rest] = dataOf(parts, "tools");
  eq(start, { event: "on_tool_start", toolCallId: call.id, name: "calculator", input: { expression: "1+2" } });
  eq([end.event, end.toolCallId, end.output.content, rest], ["on_tool_end", call.id, "3", []]);

  const events = dataOf(parts, "events");
  eq([events[0].event, events.at(-1).event, chat(events.at(-1).data.output)], ["on_chain_start", "on_chain_end", sum]);
  eq(events.filter((e) => e.event === "on_chat_model_stream").map((e) => e.data.chunk.content).join(""), "Result: 3");
  eq(new Set(dataOf(parts, "debug").map((d) => d.type)), new Set(["checkpoint", "task", "task_result"]));
});

check("classic: a call that is approved starts again in the run that ends it", async () => {
  const id = await newThread(agents);
  await agents.runs.wait(id, "assistant", { input: say("calc 100+1") });
  const tools = dataOf(await all(agents.runs.stream(id, "assistant", { command: { resume: approve }, streamMode: "tools" })), "tools");
  eq(tools.map((d) => [d.event, d.input ?? d.output.content]), [["on_tool_start", { expression: "100+1" }], ["on_tool_end", "101"]]);
});

check("classic: a team's worker streams under its namespace", async () => {
  const options = { input: say("What is a thread?"), streamMode: ["messages-tuple", "values"], streamSubgraphs: true };
  const parts = await all(agents.runs.stream(await newThread(agents), "team", options));
  const inner = parts.filter((p) => p.event.startsWith("messages|researcher:") && p.data[0].type !== "tool");
  eq(inner.map((p) => text(p.data[0])).join(""), "A thread is a log.");
  eq(chat(dataOf(parts, "values").at(-1)), ["human:What is a thread?", "ai:A thread is a log."]);
});

check("thread: messages and tool calls are assembled", async (t) => {
  const thread = open(t, agents, "assistant");
  const reading = Promise.all([all(thread.messages), all(thread.toolCalls)]);
  await thread.run.start({ input: say("calc 1+2") });
  const [[first, second, ...more], [call]] = await reading;
  eq([await first.reasoning, await second.text, more], ["I need the calculator.", "Result: 3", []]);
  eq((await first.output).tool_calls.map((c) => [c.id, c.name, c.args]), [[call.id, "calculator", { expression: "1+2" }]]);
  eq([call.name, call.input, await call.output], ["calculator", { expression: "1+2" }, "3"]);
  eq(chat(await thread.output), sum);
});

check("thread: a new stream on a used thread has its own run's output", async (t) => {
  const id = await newThread(agents);
  await agents.runs.wait(id, "assistant", { input: say("one") });
  for (const words of ["two", "hold"]) {
    const thread = open(t, agents, "assistant", id);
    const messages = thread.messages[Symbol.asyncIterator]();
    await thread.run.start({ input: say(words) });
    const { value: reply } = await messages.next();
    await release();
    const want = words === "hold" ? "One moment please" : "You said: two";
    eq([await reply.text, chat(await thread.output).at(-1)], [want, `ai:${want}`]);
  }
});

check("thread: a tool's error rejects its output", async (t) => {
  const thread = open(t, agents, "assistant");
  await thread.run.start({ input: say("calc 1+") });
  const [call] = await all(thread.toolCalls);
  await rejects(call.output, /./);
});

check("thread: a team's worker is discovered, with its messages and calls", async (t) => {
  const thread = open(t, agents, "team");
  const found = all(thread.subgraphs);
  await thread.run.start({ input: say("What is a thread?") });
  const worker = (await found).find((s) => s.name === "researcher");
  const [messages, calls] = [worker.messages, worker.toolCalls].map((p) => p[Symbol.asyncIterator]());
  eq((await calls.next()).value.name, "search_docs");
  await messages.next();
  eq(await (await messages.next()).value.text, "A thread is a log.");
});

check("thread: an interrupt in a subgraph is answered in its namespace", async (t) => {
  const thread = open(t, fixtures, "nested");
  await thread.run.start({ input: { trail: "s" } });
  await eventually(() => ok(thread.interrupted));
  const [{ interruptId, namespace, payload }, ...more] = thread.interrupts;
  eq([payload, more], [{ question: "name?" }, []]);
  match(String(namespace), /^child:/);
  eq((await thread.state.get({ namespace })).values, { trail: "s>before>work" });
  await thread.input.respond({ namespace, interrupt_id: interruptId, response: "bob" });
  await eventually(async () => eq((await thread.state.get({ namespace: [] })).values, { trail: "s>before>work>bob>after" }));
});

check("thread: checkpoints are listed and forked", async (t) => {
  const thread = open(t, fixtures, "echo");
  await thread.run.start({ input: say("hi") });
  await thread.output;
  const { checkpoints } = await thread.state.listCheckpoints({});
  eq(checkpoints.map((c) => c.step), [1, 0, -1]);
  const fork = await thread.state.fork({ checkpoint_id: checkpoints[1].id, config: { configurable: { prefix: "again:" } } });
  eq(chat(await fixtures.runs.join(fork.thread_id, fork.run_id)), ["human:hi", "ai:again: hi"]);
  eq((await thread.state.get({ namespace: [], keys: [] })).values, {});
});

check("thread: a run that is rolled back ends for its readers", async (t) => {
  const thread = open(t, agents, "assistant");
  const { run_id } = await thread.run.start({ input: say("hold") });
  await thread.messages[Symbol.asyncIterator]().next();
  await agents.runs.cancel(thread.threadId, run_id, true, "rollback");
  await eventually(() => ok(thread.interrupted));
});

check("thread: a cut connection loses and repeats nothing", async (t) => {
  const cuts = [];
  async function cuttable(url, init) {
    const response = await fetch(url, init);
    if (!String(url).endsWith("/stream/events")) return response;
    const pipe = new TransformStream({ start: (controller) => void cuts.push(() => controller.error(new TypeError("terminated"))) });
    return new Response(response.body.pipeThrough(pipe), response);
  }
  const thread = connect("AGENTS_URL", "USER_TOKEN").threads.stream({ assistantId: "assistant", fetch: cuttable, reconnectDelayMs: () => 10 });
  t.after(() => thread.close());
  const messages = thread.messages[Symbol.asyncIterator]();
  await thread.run.start({ input: say("hold") });
  const { value: message } = await messages.next();
  for (const cut of cuts.splice(0)) cut();
  await release();
  eq(await message.text, "One moment please");
  eq(chat(await thread.output), ["human:hold", "ai:One moment please"]);
  ok(cuts.length > 0, "it did not reconnect");
});
