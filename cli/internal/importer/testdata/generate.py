"""Writes the fixtures with LangGraph's own savers, and notes what it reads from them.

    pip install langgraph langgraph-checkpoint-sqlite langgraph-checkpoint-postgres \
        'psycopg[binary]' numpy pycryptodome
    python generate.py postgres://USER@HOST/AN_EMPTY_DATABASE
"""

import dataclasses
import datetime as dt
import decimal
import enum
import fractions
import json
import operator
import pathlib
import re
import sqlite3
import subprocess
import sys
import uuid
from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

import numpy as np
import pydantic
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import _messages_delta_reducer, add_messages
from langgraph.store.base import BaseStore
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Overwrite, interrupt

HERE = pathlib.Path(__file__).parent


class State(TypedDict, total=False):
    messages: Annotated[list[Any], add_messages]
    notes: Annotated[list[str], operator.add]
    topic: str
    objects: Any


def extend(state: Any, writes: Sequence[Any]) -> Any:
    return [*state, *(item for write in writes for item in write)]


def merge(state: Any, writes: Sequence[Any]) -> Any:
    return {key: value for part in (state, *writes) for key, value in part.items()}


message_reducer: Any = _messages_delta_reducer


class Deltas(TypedDict, total=False):
    messages: Annotated[list[Any], DeltaChannel(message_reducer, snapshot_frequency=4)]
    notes: Annotated[list[str], DeltaChannel(extend)]
    files: Annotated[dict[str, str], DeltaChannel(merge)]


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: int
    colour: Colour


class Order(pydantic.BaseModel):
    placed: dt.date
    price: decimal.Decimal


OBJECTS = {
    "model": Order(placed=dt.date(2024, 2, 29), price=decimal.Decimal("19.90")),
    "dataclass": Point(-300, Colour.RED),
    "datetime": dt.datetime(2024, 5, 6, 7, 8, 9, tzinfo=dt.UTC),
    "time": dt.time(7, 8, tzinfo=dt.timezone(dt.timedelta(hours=8))),
    "timedelta": dt.timedelta(minutes=1.5),
    "uuid": uuid.UUID(int=1),
    "set": {7},
    "file": pathlib.Path("/a/b"),
    "pattern": re.compile("a+"),
    "bytes": b"\x00\xff",
    "big": 2**64 - 1,
    "floats": [float("nan"), float("-inf"), 0.1],
    "keys": {1: "a", (2, 3): "b"},
    "matrix": np.asfortranarray(np.array([[1, -2], [3, 4]], dtype=">i2")),
    "halves": np.array([0.5, -2], dtype="f2"),
    "words": np.array(["你好", "a"]),
    "secret": pydantic.SecretStr("hunter2"),
}

TOOL_TURN = [
    AIMessage(
        [
            {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"},
            {"type": "text", "text": "One moment."},
            {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}},
        ],
        tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Oslo"}}],
    ),
    ToolMessage("no sensor", tool_call_id="c1", name="weather", status="error", artifact={"code": 7}),
    AIMessage("Unknown.", additional_kwargs={"reasoning_content": "It failed."}),
]


def graph(saver: Any, *nodes: Any, schema: Any = State) -> Any:
    builder = StateGraph(schema)
    last = START
    for i, node in enumerate(nodes):
        builder.add_node(f"n{i}", node).add_edge(last, f"n{i}")
        last = f"n{i}"
    return builder.compile(checkpointer=saver)


def echo(state: Any) -> Any:
    text = state["messages"][-1].text
    return {"messages": [AIMessage(f"re: {text}", id=f"re-{text}")], "notes": [text]}


def say(text: str, **fields: Any) -> Any:
    return {"messages": [HumanMessage(text, id=text)], **fields}


def plain(values: dict[str, Any]) -> dict[str, Any]:
    messages = [[m.id, m.type, m.text] for m in values.get("messages", [])]
    return {k: v for k, v in {**values, "messages": messages}.items() if k != "objects" and v}


def write_threads(saver: Any) -> dict[str, Any]:
    """Returns each thread's history, oldest first."""
    apps = {}

    def start(thread: str, app: Any, first: Any, durability: str = "sync", **labels: Any) -> Any:
        config = {"configurable": {"thread_id": thread, **labels}}
        app.invoke(first, config, durability=durability)
        apps[thread] = app
        return config

    chat = graph(saver, echo)
    config = start("chat", chat, say("你好", topic="tea"), user_id="alice", openai_api_key="sk-secret")
    fork = chat.get_state(config).config
    chat.invoke(say("lost"), config)
    chat.update_state(fork, {"messages": [RemoveMessage("你好"), AIMessage("edited", id="re-你好")]})
    chat.invoke(say("再见"), config)

    blocks: Any = [
        {"type": "text", "text": "Weather here?"},
        {"type": "image", "base64": "AAAA", "mime_type": "image/jpeg"},
        {"type": "audio", "base64": "BBBB", "mime_type": "audio/wav"},
    ]
    tools = graph(saver, lambda _: {"messages": TOOL_TURN})
    start("tools", tools, {"messages": [HumanMessage(blocks)]}, "exit", user_id=42)
    start("objects", graph(saver, lambda _: {"objects": OBJECTS}), say("keep"), "exit")
    start("paused", graph(saver, echo, lambda _: interrupt("Sure?")), say("delete"), user_id="bob")
    start("nested", graph(saver, graph(None, echo)), say("inside"))

    deltas = graph(saver, echo, schema=Deltas)
    config = start("deltas", deltas, say("a", files={"x": "1"}), "exit")
    deltas.invoke(say("b", files={"y": "2"}), config)
    deltas.invoke(say("c", notes=Overwrite(["fresh"])), config)
    deltas.update_state(config, {"messages": [RemoveMessage("b")]})

    read = {}
    for thread, app in apps.items():
        history = list(app.get_state_history({"configurable": {"thread_id": thread}}))[::-1]
        numbers = {str(s.config["configurable"]["checkpoint_id"]): i + 1 for i, s in enumerate(history)}
        read[thread] = [
            {
                "parent": numbers[s.parent_config["configurable"]["checkpoint_id"]] if s.parent_config else 0,
                "step": s.metadata["step"],
                "source": s.metadata.get("source", "loop"),
                "time": s.created_at,
                "next": s.next,
                "values": plain(s.values),
            }
            for s in history
        ]

    start("bad\nid", chat, say("hi"), "exit")
    saver.serde = JsonPlusSerializer(pickle_fallback=True)
    start("pickled", graph(saver, lambda _: {"objects": fractions.Fraction(1, 3)}, echo), say("third"))
    saver.serde = EncryptedSerializer.from_pycryptodome_aes(key=b"0123456789abcdef")
    start("encrypted", graph(saver, lambda _: {}), say("hidden"), "exit")
    return read


def write_items(store: BaseStore) -> None:
    store.put(("memories", "alice"), "drink", {"likes": "绿茶"})
    store.put(("bob",), "later", {"n": 1}, ttl=50 * 365 * 24 * 60)
    store.put(("shared",), "motto", {"text": "be brief"})
    store.put(("bob",), "expired", {"n": 2}, ttl=0.01)


def save_expected(name: str, read: dict[str, Any]) -> None:
    threads = (
        f'"{thread}": [\n' + ",\n".join(json.dumps(c, ensure_ascii=False) for c in history) + "\n]"
        for thread, history in read.items()
    )
    (HERE / name).write_text("{" + ",\n".join(threads) + "}\n", encoding="utf-8")


def main(url: str) -> None:
    file = HERE / "sqlite.db"
    file.unlink(missing_ok=True)
    with SqliteSaver.from_conn_string(str(file)) as lite:
        lite.conn.execute("PRAGMA page_size = 1024")
        save_expected("sqlite.json", write_threads(lite))
    with SqliteStore.from_conn_string(str(file)) as lite_store:
        lite_store.setup()
        write_items(lite_store)
    connection = sqlite3.connect(file)
    connection.execute("VACUUM")
    connection.close()

    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        save_expected("postgres.json", write_threads(saver))
    with PostgresStore.from_conn_string(url) as store:
        store.setup()
        write_items(store)
    flags = ["--inserts", "--no-owner", "--exclude-table=*_migrations"]
    dump = subprocess.check_output(["pg_dump", *flags, url], encoding="utf-8")
    # What is left loads into any schema.
    dump = re.sub(r"(?m)^(--.*|SET .*|SELECT pg_catalog.*|\\.*|)\n", "", dump).replace("public.", "")
    (HERE / "postgres.sql").write_text(dump, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
