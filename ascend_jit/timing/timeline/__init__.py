"""The timeline of a launch: its log, replayed on a chip's pipes.

`prices` says what each operation costs, `products` what the closed form makes of the `Matmul`s,
`units` which core runs what, and `jitted/` replays it all. `reading` makes a `Timeline` of that.
"""
