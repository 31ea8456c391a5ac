"""The kinds of refusal, named as the fixtures' manifest names them."""


class Refusal(Exception):
    """The archive cannot be read."""


class Damaged(Refusal):
    """The bytes break the specification."""


class Unsupported(Refusal):
    """The archive needs a later reader."""


class Key(Refusal):
    """No key slot opens."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise Damaged(f"broken rule: {rule}")
