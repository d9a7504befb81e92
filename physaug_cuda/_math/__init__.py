"""Formulas in plain torch that no single effect owns: the twins of csrc/math."""
