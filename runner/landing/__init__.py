"""Landing a change: `entries` is the queue's data, `plan` decides, `queue` carries that out, and `gates/` runs the gate."""
