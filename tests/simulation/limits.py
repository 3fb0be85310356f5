"""Where the product is known to miss its targets on the tests' traffic, and by how much at most."""

# Dollars under a wrong cause, as a share of the workload's bill. The target is none.
WRONG_CAUSES = {
    # Counts alone can match a miss to another prompt of nearly the same size.
    "beyond-lookback.counts": 0.035,
    "compacted.counts": 0.045,
    "expired-chat.counts": 0.015,
    "healthy-implicit-documents.counts": 0.04,
    "key-order.counts": 0.01,
    "model-switched.counts": 0.035,
    "sliding-window.counts": 0.02,
    "timestamp-release.counts": 0.02,
    "tool-order.counts": 0.02,
    # The call in which the time first appears is put down to an edit of the system prompt.
    "timestamp-release.bodies": 0.02,
}

# A what-if's error, as a share of the re-run. The target is 5%.
WHAT_IFS = {
    # What pings would keep warm is hard to tell where a fault already spoils the cache.
    ("5m-rerouted.bodies", "5m_keepalive"): 0.12,
    ("5m-rerouted.ids", "5m_keepalive"): 0.13,
    ("concurrent-cold.bodies", "5m_keepalive"): 0.19,
    ("key-order.bodies", "5m_keepalive"): 0.26,
    ("marked-after-question.bodies", "5m_keepalive"): 0.48,
    ("model-switched.bodies", "5m_keepalive"): 0.22,
    ("model-switched.ids", "5m_keepalive"): 0.2,
    ("not-enabled-documents.bodies", "5m_keepalive"): 0.09,
    ("too-short-at-first.bodies", "5m_keepalive"): 0.11,
    ("too-short.bodies", "5m_keepalive"): 0.08,
    ("too-short.ids", "5m_keepalive"): 0.08,
    # Without bodies the head is inferred from each day's reads, and a few reads may not show it.
    ("1h-head-chat.ids", "5m"): 0.18,
    ("expired-bedrock.ids", "1h"): 0.07,
    ("healthy-documents.ids", "1h_head_5m_tail"): 0.2,
    # The head that was read before the release is taken to be the same after it.
    ("timestamp-release.ids", "1h_head_5m_tail"): 0.26,
}
