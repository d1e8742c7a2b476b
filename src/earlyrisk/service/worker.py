"""The one thread that uses the monitor. Posts that wait together are read together."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeAlias, TypeVar

from earlyrisk.data.columns.posts import LONGEST_POST
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import MOST_POSTS, Answer, Refusal, SubjectsPost, Unread

MOST_POSTS_WAITING = 5 * MOST_POSTS
_PAUSE, _MOST_PAUSES = 0.003, 5  # seconds, and how many
Result = TypeVar("Result")
_Posts: TypeAlias = Sequence[SubjectsPost]


class Worker:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[_Posts, asyncio.Future[list[Answer]]]] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def call(self, work: Callable[[], Result]) -> Result:
        """Do some work in the thread. It waits, so that no deletion overtakes a post."""
        if self._waiting:
            await asyncio.wait([self._waiting[-1][1]])
        return await asyncio.wrap_future(self._thread.submit(_tamed, work))

    async def add(self, posts: _Posts) -> list[Answer]:
        if sum(len(post.text) for post in posts) > LONGEST_POST:
            raise Refusal(413, f"The text is over {LONGEST_POST:,} characters. Send less at once.")
        self.monitor.reader.check(posts)
        if len(posts) + sum(len(some) for some, _ in self._waiting) > MOST_POSTS_WAITING:
            raise Refusal(429, "Too many posts are waiting. Send this again shortly.")
        answers: asyncio.Future[list[Answer]] = asyncio.get_running_loop().create_future()
        self._waiting.append((posts, answers))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        found = await asyncio.shield(answers)
        unread = [answer for answer in found if isinstance(answer, Unread)]
        if unread and len(unread) == len(found):
            raise Refusal(410, unread[0].detail)
        return found

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._waiting:
            group = [self._waiting.popleft()]
            while self._waiting and sum(len(posts) for posts, _ in group) < MOST_POSTS:
                group.append(self._waiting.popleft())
            work = self._thread.submit(self._add_all, [posts for posts, _ in group])
            for (_, answers), outcome in zip(group, await asyncio.wrap_future(work), strict=True):
                if isinstance(outcome, Exception):
                    answers.set_exception(outcome)
                else:
                    answers.set_result(outcome)
            await self._let_gather()

    async def _let_gather(self) -> None:
        """Under load, let those just answered join the next group, which then encodes faster."""
        seen = 0
        for _ in range(_MOST_PAUSES):
            if seen == (seen := len(self._waiting)):
                return
            await asyncio.sleep(_PAUSE)

    def _add_all(self, requests: Sequence[_Posts]) -> list[list[Answer] | Exception]:
        """Read the requests in one go or, if that fails, in halves, so that a fault is its own."""
        try:
            answers = iter(_tamed(partial(self.monitor.add, list(chain(*requests)))))
        except Exception as error:
            if half := len(requests) // 2:
                return self._add_all(requests[:half]) + self._add_all(requests[half:])
            return [error]
        return [list(islice(answers, len(posts))) for posts in requests]


def _tamed(work: Callable[[], Result]) -> Result:
    """Polars' panics are no Exception, and no future takes StopIteration: requests would hang."""
    try:
        return work()
    except BaseException as error:
        if isinstance(error, Exception) and not isinstance(error, StopIteration):
            raise
        raise RuntimeError(type(error).__name__).with_traceback(error.__traceback__) from None
