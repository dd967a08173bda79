"""The tree builder. docs/architecture.md explains how its stages fit together."""
