"""Dollars are worked out by hand here, from the makers' prices for a million tokens."""

import json
import random
import sys
from datetime import datetime

import genai_prices
import pytest

import curt
from curt.model.events import FORMAT, Header, Usage
from curt.model.prices import Cost, request_cost, session_cost
from curt.model.session import Session
from curt.model.summary import moment
from tests.helpers import bash, session_of

HAIKU = "claude-haiku-4-5"  # $1 in, $5 out, $0.10 to read the cache, and $1.25 or $2 to write it
MILLION = 10**6


def at(day):
    return int(datetime.fromisoformat(f"{day}T12:00Z").timestamp() * 1000)


def reply(id, day, model=HAIKU, **usage):
    message = {"id": id, "model": model, "usage": usage, "content": [{"type": "text", "text": id}]}
    return {"type": "assistant", "uuid": id, "timestamp": f"{day}T12:00:00Z", "message": message}


@pytest.fixture
def imported(cli, project):
    def imported(session, *lines):
        common = {"sessionId": session, "cwd": "/home/dev/shop"}
        path = project / f"{session}.jsonl"
        path.write_text("".join(json.dumps(common | line) + "\n" for line in lines))
        cli("import", path)

    return imported


def test_each_kind_of_token_has_its_price():
    usage = Usage(at("2026-01-05"), "r", HAIKU, 1000, 200, 30_000, 4000, 1000)
    by_hand = 1000 * 1 + 200 * 5 + 30_000 * 0.1 + 3000 * 1.25 + 1000 * 2
    assert request_cost(usage) == pytest.approx(by_hand / MILLION)


@pytest.mark.parametrize(
    ("day", "cached", "rate"),
    [("2026-03-01", 150_000, 0.5), ("2026-03-01", 250_000, 1), ("2026-04-01", 250_000, 0.5)],
)
def test_a_long_context_cost_more_until_the_price_changed(day, cached, rate):
    usage = Usage(at(day), "r", "claude-opus-4-6", cache_read_tokens=cached)
    assert request_cost(usage) == pytest.approx(cached * rate / MILLION)


@pytest.mark.parametrize(
    ("ts", "model", "tokens"),
    [(1, "home-made", 5), (1, None, 5), (1, HAIKU, -5), (10**18, HAIKU, 5)],
)
def test_what_cannot_be_priced_is_not_free(ts, model, tokens):
    assert request_cost(Usage(ts, "r", model, tokens)) is None


@pytest.mark.parametrize("model", [HAIKU, "claude-sonnet-4-5", "gpt-5", "gemini-2.5-pro"])
def test_remembered_rates_give_the_librarys_own_price(model):
    chance, ts = random.Random(model), at("2026-01-05")
    for _ in range(50):
        new, out, read, written = (chance.randrange(1, 120_000) for _ in range(4))
        tokens = genai_prices.Usage(
            input_tokens=new + read + written,
            output_tokens=out,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        price = genai_prices.calc_price(tokens, model, genai_request_timestamp=moment(ts))
        usage = Usage(ts, "r", model, new, out, read, written)
        assert request_cost(usage) == pytest.approx(float(price.total_price))


def test_a_session_is_priced_request_by_request():
    def cost(*events):
        return session_cost(Session(Header(1, FORMAT, "s"), list(events)))

    below_the_tier = [Usage(1, id, "claude-sonnet-4-5", 150_000) for id in "ab"]
    copied = Usage(1, "c", HAIKU, MILLION, inherited=True)
    unknown = Usage(1, "d", "home-made", 1)
    assert cost(*below_the_tier, copied, unknown) == Cost(0.9, ["home-made"])
    assert cost(unknown) == Cost(None, ["home-made"])
    assert cost() is None


def test_groups_and_what_they_leave_out(cli, imported):
    imported(
        "one",
        reply("a", "2026-01-06", input_tokens=MILLION),
        reply("b", "2026-01-07", "home-made", input_tokens=7),
        reply("c", "2026-01-12", output_tokens=MILLION),
    )
    session_of(bash("ls"), id="hooked")

    def costs(*words):
        found = cli.json("cost", *words)
        return [(*[*row.values()][:-7], row["cost_usd"], row["unpriced_models"]) for row in found]

    assert costs() == [(HAIKU, 6, []), ("home-made", None, ["home-made"])]
    assert costs("--by", "week", "--by", "session") == [
        ("2026-01-05", "one", 1, ["home-made"]),
        ("2026-01-12", "one", 5, []),
    ]
    assert costs("--by", "day", "--since", "2026-01-10") == [("2026-01-12", 5, [])]
    assert costs("one.jsonl", "--by", "project,repo,user", "--until", "2026-01-06") == [
        ("/home/dev/shop", None, None, 1, [])
    ]
    done = cli("cost")
    assert "no price" in done.stdout and "at least $6.00" in done.stdout
    assert "no price is known: home-made" in done.stderr
    assert "No usage is recorded for 1 of 2 sessions (hooked)" in done.stderr
    assert "did you mean `model`" in cli.error("cost", "--by", "modle")


def test_a_forks_history_counts_once(cli, imported):
    shared = reply("msg_0123456789abcdefghij", "2026-01-06", input_tokens=MILLION)
    imported("parent", shared)
    imported("fork", shared, reply("own", "2026-01-07", output_tokens=MILLION))
    assert cli.json("sql", "select sum(cost_usd) as usd from usage") == [{"usd": 6}]


def test_an_hour_in_the_cache_is_read_from_the_transcript(imported):
    split = {"ephemeral_1h_input_tokens": MILLION, "ephemeral_5m_input_tokens": MILLION}
    written = {"cache_creation_input_tokens": 2 * MILLION, "cache_creation": split}
    imported(
        "one", reply("a", "2026-01-06") | {"uuid": "first"}, reply("a", "2026-01-06", **written)
    )
    assert session_cost(curt.read("one")) == Cost(3.25, [])


def test_an_empty_store(cli):
    assert cli.json("cost") == []
    assert "no sessions" in cli("cost").stderr


def test_prices_are_loaded_only_when_they_are_new(imported, run):
    imported("one", reply("a", "2026-01-06", input_tokens=MILLION))

    def loads_prices(version):
        code = f"""if True:
            import sys, curt.model.prices, curt_cli.app
            curt.model.prices.table_version = lambda: {version!r}
            assert curt_cli.app.run_app(["cost"]) == 0
            print("genai_prices" in sys.modules)"""
        return run(sys.executable, "-c", code).endswith("True\n")

    assert [*map(loads_prices, "112")] == [True, False, True]


@pytest.mark.parametrize(
    ("model", "speed", "usd"),
    [
        ("claude-opus-4-6", None, 0.5),
        ("claude-opus-4-6", "fast", 3),
        ("claude-opus-5", "fast", 1),
        ("claude-opus-5-fast", None, 1),
        ("claude-opus-4.6-fast", None, 3),
        ("anthropic/claude-opus-4.6-fast", "fast", 3),
        ("claude-opus-5[1m]", None, 0.5),
        ("gpt-5", "fast", 0.25),
        (HAIKU, "fast", None),
        ("global.anthropic.claude-opus-4-6-v1", None, 0.5),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None, 0.33),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1",
            None,
            0.55,
        ),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2c3", None, None),
        ("bedrock/us.anthropic.claude-opus-4-6-v1", None, 0.55),
        ("claude-opus-4@20250514", None, 1.5),
        ("vertex_ai/claude-opus-4-6", None, 0.5),
        ("openrouter/anthropic/claude-sonnet-4.5", None, 0.3),
        ("our-gateway/openai/gpt-5", None, 0.125),
        ("our-gateway/our-model", None, None),
    ],
)
def test_speeds_and_spellings_have_their_own_prices(model, speed, usd):
    usage = Usage(at("2026-11-03"), "r", model, input_tokens=100_000, speed=speed)
    assert request_cost(usage) == pytest.approx(usd)


def test_fast_mode_is_read_from_the_transcript(cli, imported):
    speeds = ("standard", "fast")
    imported(
        "s1",
        *(reply(s, "2026-11-03", "claude-opus-5", output_tokens=1000, speed=s) for s in speeds),
    )
    rows = cli.json("sql", "select speed, cost_usd from usage order by cost_usd")
    assert rows == [{"speed": None, "cost_usd": 0.025}, {"speed": "fast", "cost_usd": 0.05}]


def test_a_speed_without_a_price_is_named(cli, imported):
    imported("s1", reply("r", "2026-11-03", output_tokens=1000, speed="fast"))
    assert cli.json("cost")[0]["unpriced_models"] == [f"{HAIKU} (fast)"]
    assert session_cost(curt.read("s1")) == Cost(None, [f"{HAIKU} (fast)"])
