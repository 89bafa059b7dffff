"""Masked sums: the coordinator learns the total over sites, and no site's part of it.

`digits` writes a reply as whole numbers, `pads` adds masks that cancel in the sum, and `member`
decides whether a site takes part in a roster. These are the pairwise masks of Bonawitz et al.
(2017), "Practical secure aggregation for privacy-preserving machine learning", without its
recovery of lost sites: nothing is ever unmasked.
"""
