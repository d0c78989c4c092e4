"""Running the gate. `gate` is one checkout, `pool` hands them out, `turns` and `window` say how many run at once."""
