"""What a run learns about its mirrors, and what the Hugging Face Hub asks of its clients."""

import re
from collections import Counter
from collections.abc import Mapping
from threading import Lock
from urllib.parse import urlsplit

# A mirror and a kind of file: one may have the bare models and no archives.
Supply = tuple[str, str]

# More than one file's attempts, so that a single bad file does not rule a mirror out.
_FAILURES_TO_GIVE_UP = 6
_FIRST_NEW_TRY = 4


class MirrorHealth:
    """Counts failed requests since a mirror last delivered. Safe for several threads."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._failures: Counter[Supply] = Counter()
        self._passed_over: Counter[Supply] = Counter()

    def failed(self, supply: Supply) -> None:
        with self._lock:
            self._failures[supply] += 1

    def delivered(self, supply: Supply) -> None:
        with self._lock:
            del self._failures[supply], self._passed_over[supply]

    def has_stopped(self, supply: Supply) -> bool:
        return self._failures[supply] >= _FAILURES_TO_GIVE_UP

    def is_worth_asking(self, supply: Supply) -> bool:
        """One that has stopped is asked for the 4th, 8th, 16th… file, in case it is back."""
        with self._lock:
            if not self.has_stopped(supply):
                return True
            self._passed_over[supply] += 1
            count = self._passed_over[supply]
            return count >= _FIRST_NEW_TRY and count.bit_count() == 1


def requested_wait(headers: Mapping[str, str]) -> float:
    """The seconds in Retry-After, or until a RateLimit with no requests left is renewed."""
    waits = re.findall(r"^\d+$", headers.get("Retry-After", ""))
    for limit in headers.get("RateLimit", "").split(","):
        if re.search(r";\s*r=0\b", limit):
            waits += re.findall(r";\s*t=(\d+)", limit)
    return max(map(float, waits), default=0)


def hub_authorization(url: str) -> dict[str, str]:
    """The user's token as a header, if `url` is on the Hub that the token is for."""
    # Imported late: most runs download nothing.
    from huggingface_hub import constants, get_token

    is_the_hub = urlsplit(url.lower())[:2] == urlsplit(constants.ENDPOINT.lower())[:2]
    token = get_token() if is_the_hub and not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else None
    return {"Authorization": f"Bearer {token}"} if token else {}
