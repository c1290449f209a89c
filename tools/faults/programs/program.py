"""What a program offers to the step that replaces one of its own."""


class Program:
    def __init__(self, **declared):
        self.KNNCHECK = {"profile": self.profile, **self.claims(), **declared}
        self.memory = {}
        self.right = self
        """The program with no step replaced."""

    def claims(self):
        return {}

    def cached(self, key, compute):
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def cached_last(self, key, compute):
        """A cache of one entry, which is harder to catch."""
        if key not in self.memory:
            self.memory.clear()
        return self.cached(key, compute)
