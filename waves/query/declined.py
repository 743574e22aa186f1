class Declined(Exception):
    """The compiler cannot give Oxigraph's answer exactly. That is no mistake: the query takes the general path."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}" if self.line else self.cause
