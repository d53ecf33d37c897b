"""Data on its way to training: exports, datasets, and what `s2s_host.torch` offers.

Only `dataset` and `loss` need PyTorch. A dataset is built in these steps, each a module:

    takes (audit, and set the samples aside) → plan (place the windows) → card → tables, bids or lerobot
"""
