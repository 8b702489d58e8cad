"""Runs a pytest or unittest suite in one sandbox, and the code that it tests in another.

link/   what both sides share: the socket, values, and stand-ins for the other side's objects
code/   the code's side. It is not trusted, so nothing here protects anything
suite/  the suite's side: the runners, and every guard
"""
