"""A child's output, kept within a fixed size."""

HEAD_BYTES = 512 * 1024
TAIL_BYTES = 128 * 1024


class CappedOutput:
    """Keeps the start, where the first error is, and the end, where a crash is."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(0, len(self._tail) - TAIL_BYTES)
        del self._tail[:excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")
