"""What the searches by score, GES and BOSS, are made of.

A search never needs a score itself, only what it gains when x joins the parents Z of y: one
number for each query (x, y | Z), which sites add up. Each sample keeps parameters of its own, as
in IMaGES (Ramsey and others, 2010).
"""
