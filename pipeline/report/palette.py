"""One meaning per colour, in every chart and in the e-mail.

The hues are Okabe and Ito's, which colour-blind readers tell apart, at a lightness that shows on
both a light and a dark page.
"""

READ = "#2b83c4"  # tokens read from the cache, hits, and what they saved
WRITE = "#e6a117"  # tokens written to the cache, and their premium
PLAIN = "#9aa1a9"  # uncached tokens, and totals
LOST = "#d55e00"  # misses and what they cost
POSSIBLE = "#009e73"  # what a change would save

INK = "#1c2127"
MUTED = "#5c6570"
RULE = "#e3e5e8"
