"""Run the monitor in one thread, and read posts that are waiting together as one batch."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import TypeAlias, TypeVar

from earlyrisk.data.columns.posts import LONGEST_POST
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import MAX_POSTS, Answer, PostWithSubject, Refusal, RefusedAnswer

MAX_POSTS_WAITING = 5 * MAX_POSTS
#: Between two batches, the worker pauses this long and at most this often for more requests.
_PAUSE_SECONDS, _MAX_PAUSES = 0.003, 5
Result = TypeVar("Result")
_Posts: TypeAlias = Sequence[PostWithSubject]


class Worker:
    """The queue between the asynchronous routes and the monitor's thread."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[_Posts, asyncio.Future[list[Answer]]]] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def call(self, work: Callable[[], Result]) -> Result:
        """Run `work` in the thread after the waiting posts, so no deletion overtakes a post."""
        if self._waiting:
            await asyncio.wait([self._waiting[-1][1]])
        return await asyncio.wrap_future(self._thread.submit(_with_ordinary_errors, work))

    async def add(self, posts: _Posts) -> list[Answer]:
        """Check one request's posts, queue them, and return their answers."""
        if sum(len(post.text) for post in posts) > LONGEST_POST:
            raise Refusal(413, f"The text is over {LONGEST_POST:,} characters. Send less at once.")
        self.monitor.scorer.check(posts)
        if len(posts) + sum(len(waiting) for waiting, _ in self._waiting) > MAX_POSTS_WAITING:
            raise Refusal(429, "Too many posts are waiting. Send this again shortly.")
        answers: asyncio.Future[list[Answer]] = asyncio.get_running_loop().create_future()
        self._waiting.append((posts, answers))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        found = await asyncio.shield(answers)
        refused = [answer for answer in found if isinstance(answer, RefusedAnswer)]
        if refused and len(refused) == len(found):
            raise Refusal(410, refused[0].detail)
        return found

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        """Pass the waiting requests to the thread in groups, until none is left."""
        while self._waiting:
            group = [self._waiting.popleft()]
            while self._waiting and sum(len(posts) for posts, _ in group) < MAX_POSTS:
                group.append(self._waiting.popleft())
            work = self._thread.submit(self._add_all, [posts for posts, _ in group])
            for (_, answers), outcome in zip(group, await asyncio.wrap_future(work), strict=True):
                if isinstance(outcome, Exception):
                    answers.set_exception(outcome)
                else:
                    answers.set_result(outcome)
            await self._wait_for_more()

    async def _wait_for_more(self) -> None:
        """Pause for as long as the queue keeps growing, since a larger batch encodes faster."""
        previous = 0
        for _ in range(_MAX_PAUSES):
            if len(self._waiting) == previous:
                return
            previous = len(self._waiting)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _add_all(self, requests: Sequence[_Posts]) -> list[list[Answer] | Exception]:
        """Read the requests together or, on an error, in halves, so that only a bad one fails."""
        try:
            answers = iter(_with_ordinary_errors(partial(self.monitor.add, list(chain(*requests)))))
        except Exception as error:
            if half := len(requests) // 2:
                return self._add_all(requests[:half]) + self._add_all(requests[half:])
            return [error]
        return [list(islice(answers, len(posts))) for posts in requests]


def _with_ordinary_errors(work: Callable[[], Result]) -> Result:
    """Run `work`, and raise RuntimeError in place of an error that would leave a request hanging.

    Polars' panics do not derive from Exception, and asyncio's futures refuse StopIteration.
    """
    try:
        return work()
    except BaseException as error:
        if isinstance(error, Exception) and not isinstance(error, StopIteration):
            raise
        raise RuntimeError(type(error).__name__).with_traceback(error.__traceback__) from None
