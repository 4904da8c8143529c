"""Derives every constant in src/math/coefficients. Run it as `tools/dev coefficients`."""
