"""The native operators, their limits, and what differs between versions of torch."""
