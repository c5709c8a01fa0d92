"""The one exception that stands for a user's mistake."""


class MedclsError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""
