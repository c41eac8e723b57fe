#!/usr/bin/env python3
"""Record or verify conformance scenarios against the installed langgraph package.

    record.py [FILE...]            fill in every operation's "expect"
    record.py --check [FILE...]    compare with what is stored; exit 1 on a difference

README.md describes the files. Each scenario is played through invoke() and through
stream(), which must agree, and all of that is repeated to prove it deterministic.
"""

# Any exception is an outcome to record, and LangGraph is only installed for recording.
# ruff: noqa: BLE001
# mypy: disable-error-code="import-not-found"

import argparse
import copy
import json
import logging
import operator
import os
import re
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage
from langgraph import errors
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt

FIELD_TYPES = {
    "last_value": Any,
    "append": Annotated[list, operator.add],
    "add": Annotated[int, operator.add],
    "merge": Annotated[dict, operator.or_],
    "messages": Annotated[list, add_messages],
}
GENERATED_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Transient(Exception):
    """Scripted failure that a retry policy accepts."""


class Fatal(Exception):
    """Scripted failure that a retry policy refuses."""


# Exception class, fragment of its text, error kind. The first match wins.
ERROR_KINDS = [
    ((Transient, Fatal), "", "node_failed"),
    (errors.GraphRecursionError, "", "recursion_limit"),
    (errors.EmptyInputError, "", "empty_input"),
    (errors.ParentCommand, "", "no_parent"),
    (errors.InvalidUpdateError, "only one", "conflict"),
    (errors.InvalidUpdateError, "Ambiguous", "ambiguous_update"),
    (errors.InvalidUpdateError, "does not exist", "unknown_node"),
    (errors.InvalidUpdateError, "END", "bad_route"),
    (KeyError, "no_such_label", "bad_route"),
    (RuntimeError, "multiple pending", "ambiguous_resume"),
    ((RuntimeError, ValueError), "checkpointer", "no_checkpointer"),
    (ValueError, "delete a message", "unknown_message"),
]


def error_kind(exc):
    for cls, fragment, kind in ERROR_KINDS:
        if isinstance(exc, cls) and fragment in str(exc):
            return kind
    raise exc


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def evaluate(expr, data=None, names=None):
    """Evaluate an expression; data is the input of the node or router."""
    names = names or {}

    def ev(e):
        return evaluate(e, data, names)

    if isinstance(expr, list):
        return [ev(e) for e in expr]
    if not isinstance(expr, dict):
        return expr
    if len(expr) != 1 or not next(iter(expr)).startswith("$"):
        return {k: ev(e) for k, e in expr.items()}
    ((op, arg),) = expr.items()
    match op:
        case "$input":
            return dict(data)
        case "$get":
            return data.get(arg)
        case "$var":
            return names[arg]
        case "$len":
            return len(ev(arg))
        case "$add":
            return ev(arg[0]) + ev(arg[1])
        case "$lt":
            return ev(arg[0]) < ev(arg[1])
        case "$eq":
            return canonical(ev(arg[0])) == canonical(ev(arg[1]))
        case "$if":
            return ev(arg[1] if ev(arg[0]) is True else arg[2])
        case "$send":
            return Send(arg[0], ev(arg[1]))
        case "$send_each":
            return [Send(arg[0], {"item": item}) for item in ev(arg[1])]
        case "$overwrite":
            return Overwrite(ev(arg))
        case "$message":
            m = ev(arg)
            cls = {"user": HumanMessage, "assistant": AIMessage}[m["role"]]
            return cls(m["content"], id=m.get("id"))
        case "$remove":
            return RemoveMessage(id=arg)
        case "$remove_all":
            return RemoveMessage(id=REMOVE_ALL_MESSAGES)
    raise SystemExit(f"unknown operator {op}")


def plain(value):
    """Turn a LangGraph value into the JSON that expectations hold."""
    if isinstance(value, RemoveMessage):
        everything = value.id == REMOVE_ALL_MESSAGES
        return {"$remove_all": True} if everything else {"$remove": value.id}
    if isinstance(value, BaseMessage):
        m = {"role": {"human": "user", "ai": "assistant"}[value.type], "content": value.content}
        if value.id and not GENERATED_ID.fullmatch(value.id):
            m["id"] = value.id
        return {"$message": m}
    if isinstance(value, Overwrite):
        return {"$overwrite": plain(value.value)}
    if isinstance(value, dict):
        return {k: plain(value[k]) for k in sorted(value)}
    if isinstance(value, (list, tuple)):
        return [plain(v) for v in value]
    return value


def interrupt_values(interrupts):
    return sorted((plain(i.value) for i in interrupts), key=canonical)


class Player:
    """One pass over a scenario, with fresh storage and counters."""

    def __init__(self, scenario, saver, streaming):
        self.streaming = streaming
        self.lock = threading.Lock()
        self.runs = Counter()
        self.reached = Counter()
        self.interrupt_ids = {}
        self.saver = saver if scenario.get("checkpointer", True) else None
        if "graph" in scenario:
            self.graph = self.build(scenario["graph"], "", self.saver)

    def build(self, spec, prefix, checkpointer):
        def schema(fields):
            if fields is None:
                return None
            return TypedDict("Fields", {f: FIELD_TYPES[spec["state"][f]] for f in fields})

        g = StateGraph(
            schema(spec["state"]), input_schema=schema(spec.get("input")), output_schema=schema(spec.get("output"))
        )
        for node in spec["nodes"]:
            path = prefix + node["name"]
            options = {"defer": node.get("defer", False), "input_schema": schema(node.get("reads"))}
            if "max_attempts" in node:
                options["retry_policy"] = RetryPolicy(
                    max_attempts=node["max_attempts"], initial_interval=0.001, jitter=False, retry_on=Transient
                )
            action = self.child(node["graph"], path) if "graph" in node else self.body(node, path)
            g.add_node(node["name"], action, **options)
        for source, target in spec.get("edges", []):
            g.add_edge(source, target)
        for join in spec.get("joins", []):
            g.add_edge(join["from"], join["to"])
        for i, branch in enumerate(spec.get("branches", [])):
            g.add_conditional_edges(branch["from"], self.router(branch["route"], i), branch.get("map"))
        return g.compile(
            checkpointer=checkpointer,
            interrupt_before=spec.get("interrupt_before"),
            interrupt_after=spec.get("interrupt_after"),
        )

    def child(self, spec, path):
        return self.build(spec, path + "/", True if spec.get("persistent") else None)

    @staticmethod
    def router(expr, index):
        def route(data):
            return evaluate(expr, data)

        route.__name__ = f"route{index}"
        return route

    def body(self, node, path):
        statements = node.get("do", [])
        callees = {i: self.child(s["call"], path) for i, s in enumerate(statements) if "call" in s}

        def run(data):
            with self.lock:
                self.runs[path] += 1
            names = {}
            for i, s in enumerate(statements):
                if "when" in s and evaluate(s["when"], data, names) is not True:
                    continue
                if "sleep_ms" in s:
                    time.sleep(s["sleep_ms"] / 1000)
                elif "fail" in s:
                    with self.lock:
                        self.reached[path, i] += 1
                        failing = self.reached[path, i] <= s["fail"]
                    if failing:
                        raise (Fatal if s.get("fatal") else Transient)(path)
                elif "interrupt" in s:
                    names[s["as"]] = interrupt(evaluate(s["interrupt"], data, names))
                elif "emit" in s:
                    get_stream_writer()(evaluate(s["emit"], data, names))
                else:
                    names[s["as"]] = callees[i].invoke(evaluate(s["input"], data, names))
            update = evaluate(node.get("update"), data, names)
            if "goto" not in node and not node.get("parent"):
                return update
            return Command(
                update=update,
                goto=evaluate(node.get("goto", []), data, names),
                graph=Command.PARENT if node.get("parent") else None,
            )

        return run

    def history(self, config):
        return list(self.graph.get_state_history(config))[::-1]

    def snapshot(self, snap, nested=False):
        out = {"values": plain(snap.values), "next": sorted(snap.next), "interrupts": interrupt_values(snap.interrupts)}
        if nested:
            out["subgraphs"] = {t.name: self.snapshot(t.state, True) for t in snap.tasks if t.state}
        return out

    def state(self, config, nested=False):
        try:
            return self.snapshot(self.graph.get_state(config, subgraphs=nested), nested)
        except Exception as exc:
            return {"error": error_kind(exc)}

    def run_input(self, op, thread):
        if op["op"] == "invoke":
            return evaluate(op["input"])
        args = {k: evaluate(op[k]) for k in ("update", "goto") if k in op}
        if "by_id" in op:
            args["resume"] = {self.interrupt_ids[thread, canonical(e["interrupt"])]: e["value"] for e in op["by_id"]}
        elif "value" in op:
            args["resume"] = op["value"]
        return Command(**args)

    def run(self, op, thread, config):
        if "recursion_limit" in op:
            config = {**config, "recursion_limit": op["recursion_limit"]}
        options = {"durability": op.get("durability", "sync")} if self.saver else {}
        given = self.run_input(op, thread)
        before = self.runs.copy()
        out, raised, steps, custom = {}, [], {}, []
        try:
            if self.streaming:
                modes = ["debug", "updates", "custom"]
                for ns, mode, chunk in self.graph.stream(given, config, stream_mode=modes, subgraphs=True, **options):
                    if mode == "custom":
                        custom.append(plain(chunk))
                    elif ns:
                        continue
                    elif mode == "debug":
                        if chunk["type"] == "task":
                            step = chunk["step"]
                    elif "__interrupt__" in chunk:
                        raised += chunk["__interrupt__"]
                    else:
                        mark = {"cached": True} if "__metadata__" in chunk else {}
                        for name in chunk.keys() - {"__metadata__"}:
                            steps.setdefault(step, []).append({"node": name, "update": plain(chunk[name]), **mark})
            else:
                result = self.graph.invoke(given, config, **options)
                raised = result.pop("__interrupt__", []) if result else []
                out["values"] = plain(result or {})
            out["interrupts"] = interrupt_values(raised)
        except Exception as exc:
            out["error"] = error_kind(exc)
        for i in raised:
            self.interrupt_ids[thread, canonical(plain(i.value))] = i.id
        if self.streaming:
            out["steps"] = [sorted(s, key=lambda u: (u["node"], canonical(u["update"]))) for s in steps.values()]
            if custom:
                out["custom"] = custom
        out["runs"] = dict(sorted((self.runs - before).items()))
        return out

    def play(self, op):
        kind = op["op"]
        if kind == "compile":
            try:
                self.build(op["graph"], "", None)
            except ValueError:
                return {"error": "invalid_graph"}
            return {}
        thread = op.get("thread", "main")
        latest = config = {"configurable": {"thread_id": thread}}
        if "at" in op:
            config = self.history(latest)[op["at"]].config
        if kind == "get_state":
            return {"state": self.state(config, op.get("subgraphs", False))}
        if kind == "get_history":
            snaps = self.history(latest)
            index = {s.config["configurable"]["checkpoint_id"]: i for i, s in enumerate(snaps)}
            return {
                "history": [
                    {
                        "step": s.metadata["step"],
                        "source": s.metadata["source"],
                        "parent": index[s.parent_config["configurable"]["checkpoint_id"]] if s.parent_config else None,
                        "next": sorted(s.next),
                        "values": plain(s.values),
                    }
                    for s in snaps
                ]
            }
        if kind == "update_state":
            out = {}
            if "inside" in op:
                tasks = self.graph.get_state(config, subgraphs=True).tasks
                config = next(t.state.config for t in tasks if t.name == op["inside"])
            try:
                self.graph.update_state(config, evaluate(op["values"]), as_node=op.get("as_node"))
            except Exception as exc:
                out["error"] = error_kind(exc)
        elif kind in ("invoke", "resume"):
            out = self.run(op, thread, config)
        else:
            raise SystemExit(f"unknown operation {kind}")
        if self.saver:
            out["state"] = self.state(latest)
        return out


KEY_ORDER = ["error", "values", "interrupts", "steps", "custom", "runs", "state", "history"]


def observe(scenario):
    """Return one expectation per operation."""
    passes = []
    for streaming in (False, True):
        player = Player(scenario, InMemorySaver(), streaming)
        passes.append([player.play(copy.deepcopy(op)) for op in scenario["ops"]])
    merged = []
    for i, (invoked, streamed) in enumerate(zip(*passes)):
        for key in (invoked.keys() | streamed.keys()) - {"values", "steps", "custom"}:
            if canonical(invoked.get(key)) != canonical(streamed.get(key)):
                raise AssertionError(f"op {i}: invoke and stream disagree on {key}: {invoked} / {streamed}")
        both = invoked | streamed
        merged.append({k: both[k] for k in KEY_ORDER if k in both})
    return merged


def layout(value, indent=0, used=0):
    """JSON with short containers kept on one line."""
    flat = json.dumps(value)
    if indent + used + len(flat) <= 118 or not isinstance(value, (dict, list)):
        return flat
    pad = " " * (indent + 2)
    if isinstance(value, list):
        rows, ends = [pad + layout(v, indent + 2) for v in value], "[]"
    else:
        rows, ends = ([f"{pad}{json.dumps(k)}: {layout(v, indent + 2, len(k) + 4)}" for k, v in value.items()], "{}")
    return ends[0] + "\n" + ",\n".join(rows) + "\n" + " " * indent + ends[1]


def process(path, scenario, args):
    """Record or check one file; return its problems."""
    seen = observe(scenario)
    for _ in range(args.repeat - 1):
        if canonical(observe(scenario)) != canonical(seen):
            return ["not deterministic"]
    if not args.check:
        for op, expect in zip(scenario["ops"], seen):
            op["expect"] = expect
        path.write_text(layout(scenario) + "\n")
        return []
    problems = []
    for i, (op, got) in enumerate(zip(scenario["ops"], seen)):
        want = op.get("expect", {})
        for key in KEY_ORDER:
            if canonical(want.get(key)) != canonical(got.get(key)):
                problems.append(f"op {i} {key}: stored {canonical(want.get(key))}, got {canonical(got.get(key))}")
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="default: testdata/*.json beside this script")
    parser.add_argument("--check", action="store_true", help="verify instead of writing")
    parser.add_argument("--repeat", type=int, default=2, help="how many identical results to require")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    totals = Counter()
    for path in args.files or sorted((Path(__file__).parent / "testdata").glob("*.json")):
        scenario = json.loads(path.read_text())
        try:
            problems = process(path, scenario, args)
        except Exception as exc:
            problems = [f"{type(exc).__name__}: {exc}"]
        for problem in problems:
            print(f"{path.name}: {problem}")
        totals["failed" if problems else "ok"] += 1
    print(f"{totals['ok']} ok, {totals['failed']} failed")
    return 1 if totals["failed"] or not totals["ok"] else 0


if __name__ == "__main__":
    sys.exit(main())
