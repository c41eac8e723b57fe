#!/usr/bin/env python3
"""Writes Weft's list of prices and limits from the newest public lists.

usage: scripts/refresh_prices.py [FILE]

Without FILE it rewrites the built-in list. With FILE it writes a list to name in
WEFT_PRICES. It needs Python 3.11 and pip, and installs only into a temporary folder.

Prices, with their tiers and announced changes, are from genai-prices. Limits,
efforts, retirements and the prices that genai-prices lacks are from the list in
LiteLLM's package, which is read and not run.
"""

import datetime as dt
import importlib
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CATALOG = Path(__file__).resolve().parent.parent / "llm/internal/catalog"

# Weft's name for a provider: its name in genai-prices, and a pattern for those in LiteLLM.
# OpenAI's models at Azure have OpenAI's lines.
PROVIDERS: dict[str, tuple[str, str]] = {
    "openai": ("openai", "openai"),
    "anthropic": ("anthropic", "anthropic"),
    "deepseek": ("deepseek", "deepseek"),
    "qwen": ("", "dashscope"),
    "kimi": ("moonshotai", "moonshot"),
    "groq": ("groq", "groq"),
    "mistral": ("mistral", "mistral"),
    "openrouter": ("openrouter", "openrouter"),
    "gemini": ("google", "gemini"),
    "zhipu": ("zhipuai", ""),
    "zai": ("zai", "zai"),
    "volcengine": ("", "volcengine"),
    "minimax": ("minimax", "minimax"),
    "xai": ("x-ai", "xai"),
    "azure": ("", "azure_ai"),
    "bedrock": ("aws", "bedrock_converse|bedrock_mantle"),
    "vertex": ("google", "vertex_ai.*"),
}

MODES = ("chat", "responses", "embedding")
# Models that neither chat nor embed, and names that are none at the provider.
LEFT_OUT = re.compile(
    r"tts|whisper|image|audio|realtime|transcribe|live|voice|ocr|moderation|orpheus|banana"
    r"|:(batch|free)$|^gemini:(?!gem)|^(bedrock|azure):.*/|\s"
)
# Only the Gemini API bills this model as its successor.
PRICE_FROM_LITELLM = {"vertex:gemini-2.5-pro"}
# LiteLLM gives these 8,192, far less than MiniMax does.
WRONG_LIMIT = re.compile(r"^minimax:minimax-m2")
# Providers that resell a model under its maker's name, with its maker's limit.
RESOLD = {
    "openrouter:openai/": "openai:",
    "openrouter:anthropic/": "anthropic:",
    "openrouter:google/": "gemini:",
    "zhipu:": "zai:",
}

GENAI_KEYS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}
LITELLM_KEYS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "thinking": "output_cost_per_reasoning_token",
}

Line = dict[str, str]
Record = dict[str, Any]


def dollars(value: Any) -> str:
    return f"{float(value):.6f}".rstrip("0").rstrip(".")


def tier(above: int, prices: dict[str, Any]) -> Line:
    line = {"above": str(above)} if above else {}
    line |= {key: dollars(value) for key, value in prices.items() if value or key in ("input", "output")}
    if line.get("thinking") == line["output"]:
        del line["thinking"]
    return line


def rate(price: Any, above: int) -> Any:
    """Returns one of genai-prices' rates for a call with more input than above."""
    reached = [t.price for t in getattr(price, "tiers", []) if t.start <= above]
    return reached[-1] if reached else getattr(price, "base", price) or 0


def genai_lines(model: Any, today: dt.date) -> list[Line]:
    """Returns today's price and those announced, each at its dearest hour."""
    conditions = model.prices if isinstance(model.prices, list) else []
    starts = {getattr(c.constraint, "start_date", today) for c in conditions}
    lines = []
    for day in sorted({today} | {start for start in starts if start > today}):
        hours = (model.get_prices(dt.datetime.combine(day, dt.time(h, 30), dt.UTC)) for h in range(24))
        price = max(hours, key=lambda p: rate(p.output_mtok, 0))
        if price.input_mtok is None or price.output_mtok is None and "embed" not in model.id:
            return []
        rates = {key: getattr(price, name) for key, name in GENAI_KEYS.items()}
        for above in sorted({0} | {t.start for r in rates.values() for t in getattr(r, "tiers", [])}):
            start = {"from": day.isoformat()} if day > today else {}
            lines.append(start | tier(above, {key: rate(r, above) for key, r in rates.items()}))
    return lines


def litellm_lines(record: Record) -> list[Line]:
    tiers = {int(t["range"][0]): t for t in record.get("tiered_pricing", []) if "range" in t} or {0: record}
    for key in record:
        if match := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            tiers[int(match[2]) * 1000] = {
                n: record.get(n + match[1], record.get(n)) for n in LITELLM_KEYS.values()
            }
    # There, a price of 0 often stands for one that is not known.
    embeds = record.get("mode") == "embedding"
    priced = all(
        t.get("input_cost_per_token") and (embeds or t.get("output_cost_per_token")) for t in tiers.values()
    )
    if 0 not in tiers or not priced:
        return []
    return [
        tier(above, {key: (t.get(name) or 0) * 1e6 for key, name in LITELLM_KEYS.items()})
        for above, t in sorted(tiers.items())
    ]


def limits(spec: str, record: Record) -> Line:
    line = {}
    most = record.get("max_output_tokens") or 0
    # A limit as large as the window is none, and is refused beside any input.
    if 0 < most < (record.get("max_input_tokens") or 0) and not WRONG_LIMIT.match(spec):
        line["max_output"] = str(int(most))
    if levels := record.get("reasoning_effort_levels"):
        line["efforts"] = ",".join(levels)
    if day := record.get("deprecation_date"):
        line["retires"] = day
    return line


def exact_names(clause: Any) -> Iterator[str]:
    if hasattr(clause, "equals"):
        yield clause.equals
    for option in getattr(clause, "or_", []):
        yield from exact_names(option)


def geographies(name: str) -> list[str]:
    """Spells out the prefix that genai-prices has for all of Bedrock's geographies."""
    if not name.startswith("regional."):
        return [name]
    return [place + name.removeprefix("regional") for place in ("us", "eu", "apac", "jp", "au")]


def gather(genai: list[Any], litellm: dict[str, Record], today: dt.date) -> dict[str, list[Line]]:
    prices: dict[str, list[Line]] = {}
    records: dict[str, Record] = {}
    for provider, (genai_name, litellm_names) in PROVIDERS.items():
        for model in (m for p in genai if p.id == genai_name for m in p.models):
            for name in [*geographies(model.id), *exact_names(model.match)]:
                prices.setdefault(f"{provider}:{name.lower()}", genai_lines(model, today))
        for key, record in litellm.items():
            source = record.get("litellm_provider", "")
            if record.get("mode") in MODES and re.fullmatch(litellm_names, source):
                name = re.sub(f"^({source}|vertex_ai)/", "", key).lower()
                records[f"{provider}:{name}"] = record
    models = {}
    for spec in sorted(prices | records):
        record = records.get(spec, {})
        retired = record.get("deprecation_date", "9999") < today.isoformat()
        if LEFT_OUT.search(spec) or retired and spec not in prices:
            continue
        lines = [] if spec in PRICE_FROM_LITELLM else prices.get(spec, [])
        lines = lines or litellm_lines(record) or [{}]
        first = lines[0] | limits(spec, record)
        for reseller, maker in RESOLD.items():
            if spec.startswith(reseller):
                name = maker + spec.removeprefix(reseller)
                made = limits(name, records.get(name) or records.get(name.replace(".", "-"), {}))
                first |= {key: made[key] for key in ("max_output", "efforts") if key in made}
        if first:
            models[spec] = [first, *lines[1:]]
    return models


def pip(*args: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", *args, "--quiet", "--only-binary=:all:"], check=True)


def main() -> None:
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        sys.exit(__doc__)
    today = dt.datetime.now(dt.UTC).date()
    with tempfile.TemporaryDirectory() as folder:
        pip("install", "genai-prices", "--no-warn-conflicts", "--target", folder)
        pip("download", "litellm", "--no-deps", "--dest", folder)
        sys.path.insert(0, folder)
        genai_version = importlib.import_module("genai_prices").__version__
        genai = importlib.import_module("genai_prices.data").providers
        wheel_path = next(Path(folder).glob("litellm-*.whl"))
        with zipfile.ZipFile(wheel_path) as wheel:
            litellm = json.loads(wheel.read("litellm/model_prices_and_context_window_backup.json"))
        models = gather(genai, litellm, today)
    for provider in PROVIDERS:
        if not any(spec.startswith(provider + ":") for spec in models):
            sys.exit(f"the lists have no model of {provider}; see whether they renamed it, and fix PROVIDERS")

    text = [
        f"# Written by scripts/refresh_prices.py on {today}. Prices are US dollars per million tokens.",
        f"# The figures are from genai-prices {genai_version} (github.com/pydantic/genai-prices, MIT)",
        f"# and LiteLLM {wheel_path.name.split('-')[1]} (github.com/BerriAI/litellm, MIT).",
    ]
    for spec, lines in models.items():
        text += [" ".join([spec, *(f"{key}={value}" for key, value in line.items())]) for line in lines]
    target = Path(sys.argv[1]) if len(sys.argv) == 2 else CATALOG / "prices.txt"
    target.write_text("\n".join(text) + "\n")
    if len(sys.argv) == 1:
        (CATALOG / "date.go").write_text(
            "// Code generated by scripts/refresh_prices.py. DO NOT EDIT.\n\npackage catalog\n\n"
            f'// Date is when the built-in list was written.\nconst Date = "{today}"\n'
        )
    print(f"{target}: {len(models)} models")


if __name__ == "__main__":
    main()
