"""The reviewer reads a change, and the prover runs it. Code and a refuter check what they say."""
