"""Time and peak memory to load Telegram exports, beside a plain `json.load` loop."""

import json
import multiprocessing
import random
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from common import print_header, print_row

import earlyrisk as er
import earlyrisk.readers  # before the clock starts

#: Megabytes an export, and participants.
SIZES = ((20, 1), (200, 1), (20, 10))
CHATS, DONOR = 40, 1
WORDS = "no puedo dormir otra vez mañana today work tired maybe later 好 的 😶".split()  # noqa: SIM905


def message(number: int, chat: int, chance: random.Random) -> dict[str, Any]:
    seconds, sender = 1_600_000_000 + 60 * number, chance.choice([DONOR, 100 + chat, 200 + chat])
    text = " ".join(chance.choices(WORDS, k=chance.randint(1, 25)))
    entities = [{"type": "plain", "text": text}, {"type": "bold", "text": "!"}]
    is_formatted = chance.random() < 0.1
    return {
        "id": number,
        "type": "message",
        "date": f"{datetime.fromtimestamp(seconds + 3600, UTC):%Y-%m-%dT%H:%M:%S}",
        "date_unixtime": str(seconds),
        "from": f"Person {sender}",
        "from_id": f"user{sender}",
        **({"forwarded_from": "A channel"} if chance.random() < 0.03 else {}),
        "text": [text, entities[1]] if is_formatted else text,
        "text_entities": entities[: 1 + is_formatted],
    }


def write_study(folder: Path, megabytes: int, participants: int) -> None:
    chance, length = random.Random(0), megabytes * 2_220 // CHATS
    chats = [
        {
            "type": "private_group",
            "id": chat,
            "messages": [message(chat * length + row, chat, chance) for row in range(length)],
        }
        for chat in range(CHATS)
    ]
    account = {"personal_information": {"user_id": DONOR}, "chats": {"list": chats}}
    (folder / "p0").mkdir()
    (folder / "p0/result.json").write_text(
        json.dumps(account, indent=1, ensure_ascii=False), "utf-8"
    )
    for number in range(1, participants):
        shutil.copytree(folder / "p0", folder / f"p{number}")


def ours(folder: Path) -> int:
    return len(er.read(folder).posts)


def plain_loop(folder: Path) -> int:
    posts = []
    for file in folder.glob("*/result.json"):
        with file.open(encoding="utf-8") as opened:
            account = json.load(opened)
        donor = f"user{account['personal_information']['user_id']}"
        for chat in account["chats"]["list"]:
            for one in chat["messages"]:
                if one["type"] == "message" and one["from_id"] == donor:
                    if "forwarded_from" in one:
                        continue
                    parts = [one["text"]] if isinstance(one["text"], str) else one["text"]
                    text = "".join(p if isinstance(p, str) else p["text"] for p in parts)
                    sent = datetime.fromtimestamp(int(one["date_unixtime"]), UTC)
                    posts.append((file.parent.name, sent, text))
    return len(sorted(posts))


def measured(load: Callable[[Path], int], folder: Path) -> tuple[int, float, int]:
    start = time.perf_counter()
    posts = load(folder)
    seconds = time.perf_counter() - start
    return posts, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    print_header("Exports", "Posts", "earlyrisk, s", "Peak MB", "`json.load` loop, s", "Peak MB")
    for megabytes, participants in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            in_new_process(write_study, folder, megabytes, participants)
            size = (folder / "p0/result.json").stat().st_size / 1e6
            posts, *our_cost = in_new_process(measured, ours, folder)
            rivals_posts, *rivals_cost = in_new_process(measured, plain_loop, folder)
            assert posts == rivals_posts
            print_row([f"{participants} of {size:.0f} MB", f"{posts:,}", *our_cost, *rivals_cost])


if __name__ == "__main__":
    main()
