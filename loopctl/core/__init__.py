"""The values that every layer shares. Nothing here does I/O.

They are named tuples, not dataclasses, because `dataclasses` alone costs more to import than an
idle stop may add.
"""
