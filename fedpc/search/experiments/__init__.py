"""Arrows from experiments on one system: what stays the same tells cause from effect.

A variable shares one regression on its parents over all experiments, except for those in which its
mechanism has shifted. The true causal order needs the fewest shifts (Peters, Bühlmann and
Meinshausen 2016; Squires, Wang and Uhler 2020). Each site is one experiment, and sends its moments
once. The search itself then asks nothing more.
"""
