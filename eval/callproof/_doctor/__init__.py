"""Tests of a server's tool calling, with the puppet as its model.

Read `checks` (cases to scripts), `patient` (one API of the server), `examine` (one check on it),
`visit` (all checks on all APIs), then `words`.
"""
