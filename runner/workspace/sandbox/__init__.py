"""The sandbox: one policy, as data, and a small back end for each way to enforce it."""
