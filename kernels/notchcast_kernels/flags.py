"""The words that qualify a decision. A kernel returns them as bits."""


class Flags:
    """One stage's flags. `add` declares a flag's name, meaning and bit at once."""

    def __init__(self) -> None:
        self.meanings: dict[str, str] = {}
        self._names: dict[int, tuple[str, ...]] = {}

    def add(self, name: str, meaning: str) -> int:
        self.meanings[name] = meaning
        return 1 << len(self.meanings) - 1

    def names(self, bits: int) -> tuple[str, ...]:
        if bits not in self._names:
            self._names[bits] = tuple(n for i, n in enumerate(self.meanings) if bits >> i & 1)
        return self._names[bits]
