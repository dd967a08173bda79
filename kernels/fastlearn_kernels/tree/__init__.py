"""The tree builder. docs/kernels.md explains how its stages fit together."""
