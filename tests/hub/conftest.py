from support.hub import hub  # noqa: F401
