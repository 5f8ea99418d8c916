"""Cases of secrets hold only a shape. The value is made here, so that none is committed."""

import base64
import json
import random
import string
from pathlib import Path

CASES = Path(__file__).parents[1] / "data" / "cases"
ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "base64": string.ascii_letters + string.digits + "+/",
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "digits": string.digits,
}
WORDS = ["otter", "lantern", "maple", "heron", "pebble", "cedar", "violet", "anchor", "mango"]
PRIVATE_KEY = "PRIVATE KEY"


def made_up(shape, chance):
    if shape == "words":
        return "-".join(chance.sample(WORDS, 4))
    if shape == "base64-of-pem":
        pem = f"-----BEGIN {PRIVATE_KEY}-----\n{made_up('base64:256', chance)}\n"
        return base64.b64encode(f"{pem}-----END {PRIVATE_KEY}-----\n".encode()).decode()
    alphabet, length = shape.split(":")
    return "".join(chance.choices(ALPHABETS[alphabet], k=int(length)))


def cases_in(path, seed=0):
    """Each text with the secret in it, or with None if it must stay as it is."""
    chance = random.Random(seed)
    for case in map(json.loads, path.read_text().splitlines()):
        secret = case["secret"] and made_up(case["secret"], chance)
        yield case["text"].replace("<PK>", PRIVATE_KEY).replace("<SECRET>", secret or ""), secret


def is_right(text, secret, redacted):
    """A secret counts as redacted if no eight characters in a row are left of it."""
    if secret is None:
        return redacted == text
    return not any(secret[at : at + 8] in redacted for at in range(max(len(secret) - 7, 1)))
