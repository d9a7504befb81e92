"""Files that released versions wrote, each set in the folder of its version. Never edit them.

Their images are generated, and `0.1.0/run` was stopped after 58 of its 60 steps.
"""

from pathlib import Path

FIRST = Path(__file__).with_name("0.1.0")
